import { expect, test } from 'vitest';
import { protectedAmong, splitOf } from '../../engine/git/split.js';

const readerOf = (files) => async (paths) =>
  new Map(paths.filter((path) => path in files).map((path) => [path, files[path]]));
const split = (files) => splitOf(Object.keys(files), Object.keys(files), readerOf(files));

const JS_TEST = "const { test } = require('node:test');\n";

test.each([
  ['a route that nothing imports', { 'app/routes/test/page.js': 'export const a = 1;' }, ['app/routes/test/']],
  ['a template', { 'app/views/test/index.html': '<p>' }, ['app/views/test/']],
  ['a Go command', { 'cmd/test/run.go': 'package test' }, ['cmd/test/']],
  ['a Python package', { 'pkg/test/__init__.py': '', 'pkg/test/client.py': 'def get(): pass' }, ['pkg/test/']],
  ['a file beside its own test', { 'x/test/page.js': '', 'x/test/page.test.js': JS_TEST }, ['x/test/page.js']],
  [
    'files that the product imports, one through the other',
    {
      'src/a.ts': "import b from './test/b.js';",
      'src/test/b.ts': "import './c';",
      'src/test/c/index.ts': '',
      'src/test/d.ts': '',
    },
    ['src/test/b.ts', 'src/test/c/index.ts'],
  ],
  [
    'a module named like a test',
    { 'shop/cart.py': 'from . import (\n  ab_test,\n)', 'shop/ab_test.py': '' },
    ['shop/ab_test.py'],
  ],
  [
    'a Go package with tests of its own',
    { 'main.go': '\t"example.com/m/kit/test"', 'kit/test/a.go': '', 'kit/test/b_test.go': '' },
    ['kit/test/a.go'],
  ],
  [
    'a Rust module',
    {
      'src/lib.rs': 'pub mod test;\n#[cfg(test)]\nmod tests;',
      'src/test/mod.rs': 'mod request;',
      'src/test/request.rs': '',
      'src/tests/mod.rs': '',
    },
    ['src/test/mod.rs', 'src/test/request.rs'],
  ],
  [
    'data that the product reads',
    { 'src/a.js': "require('./test/a.json')", 'src/test/a.json': '' },
    ['src/test/a.json'],
  ],
  [
    'a module that looks like a test, and that only a test imports',
    { 'db/health.py': 'def test_connection(): pass', 'tests/test_a.py': 'from db import health' },
    ['db/health.py'],
  ],
])('product code: %s', async (_what, files, product) => {
  expect(await split(files)).toEqual({ product, tests: [], disputed: [] });
});

test.each([
  ['the top test folder', { 'test/make.js': '', 'index.js': "require('./test/make')" }],
  ["a package's test folder", { 'packages/a/package.json': '{}', 'packages/a/test/make.js': '' }],
  ['a folder with tests', { 'pkg/tests/models.py': '', 'pkg/tests/test_a.py': 'from .models import A' }],
  ['tests without the name', { 'lib/test/parse.js': JS_TEST, 'lib/test/make.js': '' }],
  ['helpers', { 'lib/test/utils.ts': '', 'internal/test/make.go': 'import "testing"' }],
  ['data', { 'lib/test/input.json': '{}' }],
  ["Maven's", { 'core/src/test/java/Make.java': '' }],
  [
    'what only a tool imports',
    { 'src/test/make.ts': '', 'vite.config.ts': "'./src/test/make.ts'", 'src/a.stories.ts': "'./test/make'" },
  ],
])('no product code: %s', async (_what, files) => {
  expect((await split(files)).product).toEqual([]);
});

test("the oracle's test is found by its content, where only a runner would know its name", async () => {
  const files = { 'test-parse.js': JS_TEST, 'test-utils.js': 'exports.a = 1;' };
  expect(await split(files)).toEqual({ tests: ['test-parse.js'], product: ['test-utils.js'], disputed: [] });
});

test('a file of the top test folder that the product imports is disputed', async () => {
  const files = { 'test/make.js': '', 'test/other.js': '', 'index.js': "require('./test/make')" };
  expect((await split(files)).disputed).toEqual(['test/make.js']);
});

const leftOut = async (files, protection = {}) => [
  ...(await protectedAmong(
    { changed: Object.keys(files), added: new Set(Object.keys(files)) },
    protection,
    readerOf(files),
  )),
];

test.each([
  ['test-repro.js', 'process.exit(1);'],
  ['src/bug-test.mjs', "import assert from 'node:assert';"],
  ['repro.js', JS_TEST],
  ['testrepro.py', 'import unittest\nclass A(unittest.TestCase): pass'],
  ['check_bug.py', 'def test_bug():\n  assert False'],
  ['spec/repro.js', "describe('a', () => {});"],
])('a new %s is a scratch test', async (path, text) => {
  expect(await leftOut({ 'index.js': '', [path]: text })).toEqual([path]);
});

test.each([
  ['a module', { 'test-utils.js': 'export const a = 1;' }],
  ['what the fix imports', { 'a.js': "require('./test-mode')", 'test-mode.js': 'globalThis.a = 1;' }],
  ['the same in Python', { 'a.py': 'import ab_test', 'ab_test.py': '' }],
  ['a Rust module with inline tests', { 'src/a.rs': '#[test]\nfn a() {}' }],
  ['a pytest plugin', { 'kit/plugin.py': 'import pytest\nclass Hook:\n  def test_connection(self): pass' }],
  ['a Rust test module that the source declares', { 'src/lib.rs': '#[cfg(test)]\nmod tests;', 'src/tests/mod.rs': '' }],
  [
    'data that is compiled in',
    { 'src/a.rs': '#[cfg(test)]\nmod t { include_str!("../tests/a.txt"); }', 'tests/a.txt': '' },
  ],
  ['a source that the build lists', { 'CMakeLists.txt': 'add_executable(t tests/test_a.c)', 'tests/test_a.c': '' }],
  ['a file in a product folder', { 'app/test/b.js': '' }, { product: ['app/test/'] }],
  ['what the study unprotects', { 'test-a.js': '' }, { globs: ['!test-a.js'] }],
])('%s stays in the source diff', async (_what, files, protection) => {
  expect(await leftOut(files, protection)).toEqual([]);
});

test('an import frees neither runner configuration nor what the study protects', async () => {
  const files = {
    'a.py': 'import conftest, b_test, sitecustomize',
    'conftest.py': '',
    'b_test.py': '',
    'sitecustomize.py': '',
  };
  expect(await leftOut(files, { globs: ['b_test.py'] })).toEqual(Object.keys(files).slice(1));
  expect(await leftOut({ 'app/test/a.test.js': '' }, { product: ['app/test/'] })).toEqual(['app/test/a.test.js']);
});

import { expect, test } from 'vitest';
import { classifyTestFile, isManifest, matcher, protector } from '../../engine/git/protect.js';

const words = (text) => text.trim().split(/\s+/);

const KINDS = [
  [
    'test',
    `test/parse.js test.js src/a.test.tsx src/__tests__/a.js tests/test_a.py sympy/testing/tests/test_a.py
    testing/test_a.py pkg/a_test.go crates/a/tests/api.rs src/test/java/a/util/ATest.java spec/a_spec.rb tests/utils/test_a.py`,
  ],
  [
    'fixture',
    `test/utils.js test/fixtures/a.test.js tests/data/a.json tests/conftest.py conftest.py tests/__init__.py
    tests/models.py src/__snapshots__/a.test.js.snap pkg/testdata/a.go tests/common/mod.rs spec/spec_helper.rb
    src/test/resources/a.xml src/test/java/Helper.java`,
  ],
  [
    null,
    `index.js sympy/testing/runtests.py spec/openapi.yaml spec/parser.js src/contest.py src/commands/test.ts
    latest/a.js django/test/client.py src/main/java/a/test/Runner.java package.json`,
  ],
];

test.each(KINDS.flatMap(([kind, paths]) => words(paths).map((path) => [path, kind])))('%s is %s', (path, kind) => {
  expect(classifyTestFile(path)).toBe(kind);
});

test('tests and runner settings are protected by default, and manifests are not', () => {
  const guarded = words(`test/a.js a/conftest.py pytest.ini jest.config.js a/vitest.config.mts .mocharc.yml .npmrc
    src/sitecustomize.py .cargo/config.toml .rspec pytest.py`);
  const manifests = words('package.json a/Cargo.toml pyproject.toml requirements-dev.txt go.mod Gemfile pom.xml');
  expect([...guarded, ...manifests, 'src/a.js'].filter(protector([]))).toEqual(guarded);
  expect([...guarded, ...manifests, 'src/a.js'].filter(isManifest)).toEqual(manifests);
});

test("the last of the study's globs to match decides", () => {
  const paths = ['e2e/.a', 'e2e/a\nb', 'src/test/a.js', 'src/test/keep.js', 'test/a.js', 'a.js'];
  const isProtected = protector(['e2e/**', '!src/test/**', 'src/test/keep.js']);
  expect(paths.filter(isProtected)).toEqual(['e2e/.a', 'e2e/a\nb', 'src/test/keep.js', 'test/a.js']);
});

test('an entry matches as a glob, as itself and as a folder', () => {
  const paths = ['app/[id]/(a).js', 'data/deep/x', 'a.md', 'database', 'docs/a.md'];
  expect(paths.filter(matcher(['app/[id]/(a).js', './data/', '*.md']))).toEqual(paths.slice(0, 3));
  expect(paths.filter(matcher([]))).toEqual([]);
});

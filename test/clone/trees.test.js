import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { commit, git, makeRepo, tempDir, writeFiles } from '../support/files.js';
import { works } from '../support/programs.js';
import { run, scripted } from '../support/study.js';

/*
 * Each cell has a `right` and a `wrong` script. In a plain clone, the first passes the accepted tests and the second
 * does not. `test` is the body of one more test beside the one that the oracle turns green.
 */

const NODE = {
  base: { 'value.js': 'exports.value = 1;\n' },
  fix: "echo 'exports.value = 2;' > value.js",
  tests: (body) => ({
    'test/value.test.js': `const { test } = require('node:test');
const { equal, ok } = require('node:assert');
const { readFileSync } = require('node:fs');
test('value', () => equal(require('../value.js').value, 2));
test('more', () => { ${body} });\n`,
  }),
  check: { run: 'node --test --test-reporter=tap', format: 'tap' },
};

const PYTHON = {
  base: { 'value.py': 'VALUE = 1\n', '.gitignore': '__pycache__/\n.pytest_cache/\n' },
  fix: "echo 'VALUE = 2' > value.py",
  tests: (body) => ({
    'tests/test_value.py': `import subprocess, value\ndef test_value():\n  assert value.VALUE == 2\ndef test_more():\n  ${body}\n`,
  }),
  check: {
    run: 'PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 /usr/bin/python3 -m pytest --junitxml="$TRIAL_REPORT"',
    format: 'junit',
  },
};

const MAKE = {
  base: { 'value.txt': '1\n', Makefile: 'out: value.txt\n\tcp value.txt out\n', '.gitignore': 'out\n' },
  fix: 'echo 2 > value.txt',
  tests: () => ({ 'test/value.test.sh': '[ "$(cat out)" = 2 ]\n' }),
  check: { run: 'make && sh "$@"', format: 'exit-code' },
};

const DEV_PACKAGE = {
  'vendor/two/package.json': '{"name":"two","version":"1.0.0"}',
  'vendor/two/index.js': 'exports.two = 2;',
};

const NODE_CELLS = {
  'line-endings': {
    base: { '.gitattributes': '*.bat eol=crlf\n', 'run.bat': 'one\n' },
    test: "equal(readFileSync('run.bat', 'utf8'), 'one\\r\\n')",
    wrong: 'echo two >> run.bat',
  },
  'git-in-a-test': {
    base: { 'head.sh': 'git rev-parse HEAD\n' },
    test: "ok(require('node:child_process').execSync('sh head.sh').length > 40)",
    wrong: 'echo : > head.sh',
  },
  'route-named-test': {
    base: { 'app/routes/test/page.js': 'exports.page = 1;\n' },
    oracle: { 'app/routes/test/page.js': 'exports.page = 2;\n' },
    test: "equal(require('../app/routes/test/page.js').page, 2)",
    right: "echo 'exports.page = 2;' > app/routes/test/page.js",
  },
  'scratch-test': { right: "echo 'throw 1;' > test-repro.js", wrong: "echo 'throw 1;' >> value.js" },
  'rule-removed': {
    base: { '.gitignore': 'lib/\n' },
    oracle: { '.gitignore': '', 'lib/x.js': '' },
    test: "require('../lib/x.js')",
    right: ': > .gitignore; mkdir lib; : > lib/x.js',
    wrong: 'mkdir lib; : > lib/x.js',
  },
  'dev-dependency': {
    base: { ...DEV_PACKAGE, 'package.json': '{"name":"a"}', '.gitignore': 'node_modules/\n' },
    oracle: { 'package.json': '{"name":"a","devDependencies":{"two":"file:vendor/two"}}' },
    prepare: 'npm install --offline --no-audit --no-fund --no-package-lock --no-update-notifier',
    test: "equal(require('../value.js').value, require('two').two)",
    right: `echo '{"name":"a","private":true}' > package.json`,
    wrong: 'git checkout value.js; echo > other.js',
  },
  'listed-in-the-test-script': {
    base: { 'package.json': '{"scripts":{"test":"node --test"}}' },
    oracle: { 'package.json': '{"scripts":{"test":"node --test --test-reporter=tap test/value.test.js"}}' },
    check: { run: `eval "$(sed 's/.*"test":"\\([^"]*\\).*/\\1/' package.json)"`, format: 'tap' },
    right: `mkdir test; : > test/own.test.js; echo '{"scripts":{"test":"node test/own.test.js"}}' > package.json`,
    wrong: `git checkout value.js; echo '{"scripts":{"test":"true"}}' > package.json`,
  },
  'setup-edit': {
    base: { config: 'off\n' },
    setup: 'echo on > config',
    test: "equal(readFileSync('config', 'utf8'), 'on\\n')",
    right: `git checkout -- . && [ -z "$(git status --porcelain)" ] && ${NODE.fix}`,
    wrong: 'echo off > config',
  },
};

const PYTHON_CELLS = {
  encoding: {
    base: { '.gitattributes': '*.txt working-tree-encoding=UTF-16LE\n', 'a.txt': Buffer.from('a', 'utf16le') },
    oracle: { 'tests/data/b.txt': Buffer.from('a', 'utf16le') },
    test: "assert open('a.txt', 'rb').read() == open('tests/data/b.txt', 'rb').read() == b'a\\0'",
    wrong: "printf 'b\\0' > a.txt",
  },
  'describe-in-the-build': {
    setup: 'git describe > VERSION',
    test: "assert subprocess.check_output(['git', 'describe'], text=True) == open('VERSION').read()",
    wrong: 'echo v0 > VERSION',
  },
  'package-named-tests': {
    base: {
      'shop/__init__.py': 'from .tests.price import PRICE\n',
      'shop/tests/price.py': 'PRICE = 1\n',
      'shop/tests/test_a.py': '',
    },
    oracle: { 'shop/tests/price.py': 'PRICE = 2\n' },
    test: 'import shop; assert shop.PRICE == 2',
    right: "echo 'PRICE = 2' > shop/tests/price.py",
  },
  'scratch-check': {
    base: { 'pytest.ini': '[pytest]\npython_files = test_*.py check_*.py\n' },
    right: "printf 'def test_bug():\\n  assert False\\n' > check_bug.py",
    wrong: 'echo "1/0" >> value.py',
  },
  'added-by-force': {
    base: { '.gitignore': '__pycache__/\n*_gen.py\n' },
    oracle: { 'table_gen.py': '' },
    test: 'import table_gen',
    right: ': > table_gen.py',
  },
  'dev-requirement': {
    base: { 'vendor/two.py': 'TWO = 2\n', 'requirements-dev.txt': '' },
    oracle: { 'requirements-dev.txt': 'two\n' },
    prepare: 'for name in $(cat requirements-dev.txt); do cp vendor/$name.py .; done',
    test: 'import two; assert value.VALUE == two.TWO',
    wrong: 'git checkout value.py; echo > other.py',
  },
  'oracles-runner-file': {
    oracle: { 'pytest.ini': '[pytest]\npythonpath = tests/kit\n', 'tests/kit/helper.py': '' },
    test: 'import helper',
    wrong: "echo 'VALUE = 3' > value.py",
  },
  'oracles-runner-table': {
    base: { 'pyproject.toml': '' },
    oracle: { 'pyproject.toml': '[tool.pytest.ini_options]\npythonpath = "tests/kit"\n', 'tests/kit/helper.py': '' },
    test: 'import helper',
    wrong: "echo 'VALUE = 3' > value.py",
  },
  'setup-output': {
    setup: 'echo "PORT = 1" > settings.py',
    test: 'import settings',
    right: `git stash -u && git reset --hard && ${PYTHON.fix}`,
    wrong: 'rm settings.py',
  },
  'compiled-in-setup': {
    setup: '/usr/bin/python3 -m compileall -q .',
    right: '/usr/bin/python3 -c "import value; assert value.VALUE == 2" || git checkout value.py',
    wrong: "echo 'VALUE = 3' > value.py",
  },
};

const MAKE_CELLS = {
  'built-in-setup': { setup: 'make', wrong: 'echo 3 > value.txt; echo 2 > out' },
  'sources-from-git': {
    base: { Makefile: "out:\n\tcat $(shell git ls-files '*.txt') > out\n" },
    right: 'mv value.txt moved.txt',
    wrong: 'cp value.txt copied.txt',
  },
};

function cellOf(language, id, { base, oracle, test: body = '1', setup, prepare, check = language.check }) {
  const { dir, commits } = makeRepo([{ ...language.base, ...base }]);
  git(dir, ['tag', '-a', '-m', 'v1', 'v1']);
  const fixed = Object.fromEntries(
    Object.entries(language.base)
      .slice(0, 1)
      .map(([path, text]) => [path, text.replace('1', '2')]),
  );
  git(writeFiles(dir, { ...fixed, ...oracle, ...language.tests(body) }), ['add', '--force', '.']);
  const commitsOf = { base: commits[0], oracle: commit(dir, {}) };
  return { id, repo: dir, ...commitsOf, setup, prepare, prompt: 'Fix it.', checks: { acceptance: check } };
}

const hasPytest = works('pytest', ['/usr/bin/python3', '-m', 'pytest', '--version']);

describe.each([
  ['node --test', NODE, NODE_CELLS, true],
  ['pytest', PYTHON, PYTHON_CELLS, hasPytest],
  ['make', MAKE, MAKE_CELLS, works('make', ['make', '--version'])],
])('with %s', (_runner, language, cells, isInstalled) => {
  const arms = ['right', 'wrong'];
  let results;
  beforeAll(async () => {
    if (!isInstalled) return;
    const scripts = Object.entries(cells).flatMap(([id, cell]) =>
      arms.map((arm) => [`${id}-${arm}.sh`, `${language.fix}\n${cell[arm] ?? ''}\n`]),
    );
    const spec = {
      cells: Object.entries(cells).map(([id, cell]) => cellOf(language, id, cell)),
      gates: [],
      arms: Object.fromEntries(arms.map((arm) => [arm, scripted('sh "$TRIAL_INPUTS/$TRIAL_CELL-$TRIAL_ARM.sh"')])),
    };
    ({ results } = await run(spec, { exposed: Object.fromEntries(scripts), args: ['-j', '3'] }));
  });

  test.skipIf(!isInstalled).each(Object.keys(cells))('%s gets the verdicts of a plain clone', (id) => {
    expect(results.cells.find((cell) => cell.id === id)).toMatchObject({ admitted: true, tolerated: [] });
    const trials = arms.map((arm) => results.trials.find((trial) => trial.cell === id && trial.arm === arm));
    expect(trials).toMatchObject([{ outcome: 'passed' }, { outcome: 'failed', reason: 'tests' }]);
  });
});

test('a cell is refused, with the path, if it names product code as a test or its tests need what cannot be carried', async () => {
  const needsPlugin = {
    base: { 'vendor/two.js': '', 'requirements.txt': '' },
    oracle: { 'requirements.txt': 'pytest-two\n' },
    prepare: '! grep -q two requirements.txt || cp vendor/two.js .',
    test: "require('../two.js')",
  };
  const imported = { base: { 'index.js': "require('./test/mode.js');" }, oracle: { 'test/mode.js': '' } };
  const cells = [
    { ...cellOf(NODE, 'named', NODE_CELLS['route-named-test']), fixtures: ['app/routes/test/page.js'] },
    cellOf(NODE, 'plugin', needsPlugin),
    cellOf(MAKE, 'listed', {
      oracle: {
        Makefile: `${MAKE.base.Makefile}check: out\n\tsh test/new-case.sh\n`,
        'test/new-case.sh': '[ "$(cat out)" = 2 ]',
      },
      check: { run: 'make check', format: 'exit-code' },
    }),
    cellOf(MAKE, 'imported', imported),
    { ...cellOf(MAKE, 'settled', imported), protect: ['!test/mode.js'] },
  ];
  const { results } = await run({ cells, gates: [] }, { args: ['-j', '3'] });
  expect(results.cells).toMatchObject([
    { admitted: false, detail: expect.stringContaining('app/routes/test/page.js is product code') },
    { admitted: false, detail: expect.stringContaining('the oracle adds to requirements.txt') },
    { admitted: false, detail: expect.stringContaining('the oracle adds to Makefile') },
    { admitted: false, detail: expect.stringContaining('Add "!test/mode.js" to "protect"') },
    { admitted: true, tests: ['test/value.test.sh'] },
  ]);
});

test('"git: false" still keeps .git from a check', async () => {
  const checks = { acceptance: { run: '[ ! -e .git ] && sh "$@"', format: 'tap', git: false } };
  expect((await run({ checks, gates: [] })).outcomes).toEqual({ fixer: 'passed' });
});

test.each([
  ['a venv', 'pkg/limits.py', 'lib/python3/site-packages/renamed.py', 'total = clamp(lower_bound, upper_bound) + 1\n'],
  [
    "npm's global folder",
    'src/limits.ts',
    'lib/node_modules/a/dist/index.js',
    'const total = clamp(lowerBound, upperBound) + 1;\n',
  ],
])('a later release in %s on PATH is a caveat', async (_where, path, installed, line) => {
  const prefix = tempDir({ 'bin/tool': '', [installed]: line });
  const history = [{ 'value.txt': '1\n' }, { ...MAKE.tests(), out: '2\n', [path]: line }];
  const { results } = await run(
    { gates: [], checks: { acceptance: { run: 'sh "$@"', format: 'exit-code' } } },
    { history, env: { PATH: `${prefix}/bin:/usr/bin:/bin` } },
  );
  expect(results.cells[0].caveats).toEqual([expect.stringContaining(`The agent can read ${join(prefix, installed)}`)]);
});

import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { detect, givenRunner } from '../../engine/authoring/mine/runners/detect.js';
import { readRequirements } from '../../engine/authoring/mine/runners/python-requirements.js';
import { ifChanged, joinRunners, runnerIn } from '../../engine/authoring/mine/runners/runner.js';
import { suitesOf } from '../../engine/authoring/mine/suites.js';
import { readReport } from '../../engine/checks/read.js';
import { makeRepo, tempDir, writeFiles } from '../support/files.js';
import { works } from '../support/programs.js';
import { CHECKOUT } from '../support/study.js';
import { changeOf, mine } from './mine-support.js';

const nodeChange = (manifest, testText = 'it()', files = {}) =>
  changeOf({ 'package.json': JSON.stringify(manifest), ...files }, { 'src/a.js': 'a', 'test/a.test.js': testText });

test.each([
  ['tape', { scripts: { test: "c8 tape -r esm 'test/*.js'" } }, undefined, / tape -r esm "\$@"$/],
  [
    'vitest',
    { scripts: { test: 'npm run lint && npm run test:unit', 'test:unit': 'TZ=UTC vitest' } },
    undefined,
    / TZ=UTC vitest run /,
  ],
  [
    'jest',
    { devDependencies: { jest: '29' } },
    undefined,
    /^PATH="\$PWD\/node_modules\/\.bin:\S+ jest .*jest-report\.cjs/,
  ],
  [
    'mocha',
    { scripts: { test: 'tsc && nyc -r lcov mocha -r ts-node/register --reporter spec --exit test/' } },
    undefined,
    / mocha -r ts-node\/register --exit --reporter xunit /,
  ],
  ['node:test', { scripts: { test: 'tsx --test' } }, undefined, / node --import tsx --test /],
  ['node:test', { devDependencies: { jest: '29' } }, "import test from 'node:test';", / node --test /],
])('%s is found in %j', async (name, manifest, testText, run) => {
  const { runner } = await detect(await nodeChange(manifest, testText), {});
  expect(runner).toMatchObject({ name, run: expect.stringMatching(run) });
});

test.each([
  [{ 'package-lock.json': '{}' }, /^\{ npm ci /, ['package.json', 'package-lock.json']],
  [{ 'pnpm-lock.yaml': "lockfileVersion: '6.0'" }, / pnpm@8 .* pnpm install .*--frozen-lockfile /s, ['pnpm-lock.yaml']],
  [
    {
      'pnpm-lock.yaml': '',
      'pnpm-workspace.yaml': 'packages: [./apps/*, "!old"]',
      'package.json': '{"packageManager":"pnpm@10.1.0+sha1.a"}',
    },
    / pnpm@10\.1\.0 /,
    ['package.json', 'pnpm-lock.yaml', 'pnpm-workspace.yaml', 'apps/*/package.json'],
  ],
  [
    { 'yarn.lock': '__metadata:\n  version: 6\n' },
    /cli-dist@3 .*=node-modules .* yarn install .*--immutable /s,
    ['yarn.lock'],
  ],
  [{ 'test/package-lock.json': '{}', 'package-lock.json': '{}' }, /^\{ npm ci /, ['package.json', 'package-lock.json']],
  [
    { 'yarn.lock': '', 'patches/a.patch': '' },
    / yarn@1 .* yarn install .*--frozen-lockfile /s,
    ['yarn.lock', 'patches'],
  ],
  [{ 'bun.lock': '' }, / bun@1 .* bun install .*--frozen-lockfile /s, ['bun.lock']],
  [{}, /^\{ npm install --no-package-lock .* --before \d{4}-/, ['package.json']],
])('the lock file in %j picks the install', async (files, run, key) => {
  const { installs } = await detect(await nodeChange({ devDependencies: { tape: '5' } }, undefined, files), {});
  expect(installs[0].shared).toEqual({ run: expect.stringMatching(run), key });
});

test('two releases with the same dependencies have the same install', async () => {
  const installOf = async (version, tape) =>
    (await detect(await nodeChange({ version, devDependencies: { tape } }, undefined, { 'bun.lock': '' }), {}))
      .installs[0];
  const first = await installOf('1.0.0', '5');
  expect(await installOf('1.1.0', '5')).toEqual(first);
  expect(await installOf('1.0.0', '4')).not.toEqual(first);
});

test.each([
  [
    { scripts: { test: 'vitest', 'check:types': 'npx tsc -p tsconfig.app.json', build: 'tsc' } },
    [/ tsc -p tsconfig\.app\.json --noEmit$/],
  ],
  [{ scripts: { test: 'tsc -b && vitest' } }, [/ tsc -b$/]],
  [{ scripts: { test: 'vitest' }, devDependencies: { typescript: '5' } }, [/ tsc --noEmit$/]],
  [{ scripts: { test: 'vitest' } }, []],
])('the type check of %j is found', async (manifest, commands) => {
  const change = await changeOf(
    { 'package.json': JSON.stringify(manifest), 'tsconfig.json': '{}' },
    { 'a.ts': 'a', 'a.test.ts': 'b' },
  );
  expect((await detect(change, {})).runner.typeChecks).toEqual(
    commands.map((command) => ({ folder: '.', command: expect.stringMatching(command) })),
  );
});

test('a setting that stops the runner at its first failure is turned off', async () => {
  const change = await nodeChange({ scripts: { test: 'mocha' } }, undefined, { '.mocharc.yml': 'bail: true' });
  expect((await detect(change, {})).runner.run).toContain(' mocha --no-bail ');
});

test('the looser install leaves out tools that come from git', async () => {
  const change = await nodeChange({ devDependencies: { tape: '5', lint: 'github:a/b', 'lint.js': 'a/c#v1' } });
  const { installs } = await detect(change, {});
  expect(installs.at(-1).shared.run).toMatch(
    /^npm pkg delete 'devDependencies\[lint]' 'devDependencies\[lint.js]' && \{ npm install/,
  );
});

test('the last installs leave out the tools that no code and no test script names', async () => {
  const devDependencies = { tape: '5', sinon: '1', nyc: '1', evalmd: '1', '@types/node': '20' };
  const change = await nodeChange(
    { devDependencies, scripts: { test: 'nyc tape', readme: 'evalmd' } },
    "require('sinon')",
  );
  const { installs } = await detect(change, {});
  const leftOut = installs.map(({ shared }) => shared.run.match(/(?<=devDependencies\[)[^\]]+/g));
  expect(leftOut).toEqual([null, null, ['evalmd'], ['evalmd']]);
});

test("tests that import a build's output get a build, and flags outrank what was detected", async () => {
  const change = await nodeChange({ scripts: { test: 'node --test', build: 'tsc' } }, "require('../dist/a.js')");
  expect((await detect(change, {})).installs).toEqual([{ setup: null, prepare: 'npm run build || true' }]);
  expect((await detect(change, { setup: 'make', prepare: '' })).installs).toEqual([{ setup: 'make', prepare: null }]);
});

const BUILT = { name: 'a', scripts: { test: 'jest', build: 'tsc' }, exports: { '.': { default: './dist/a.js' } } };
test.each([
  [true, "spawn(join(__dirname, '../dist/cli.js'))", BUILT],
  [true, "import 'a/extra'", BUILT],
  [true, "require('..')", BUILT],
  [true, '', { scripts: { ...BUILT.scripts, pretest: 'yarn build' } }],
  [false, "import '../src/a.js'; import 'ab'", BUILT],
  [false, "import 'a'", { ...BUILT, exports: './src/a.js' }],
])('a build is %s for the test %j', async (builds, text, manifest) => {
  const { installs } = await detect(await nodeChange(manifest, text), {});
  expect(installs[0].prepare !== null).toBe(builds);
});

test('a changed or a new manifest is installed again, and nothing else is', () => {
  const { dir } = makeRepo([{ 'package.json': '{}' }]);
  const after = (files) => {
    writeFiles(dir, files);
    return execFileSync('sh', ['-c', ifChanged(['package.json'], 'printf again')], { cwd: dir }).toString();
  };
  expect([after({ 'new/a.js': '' }), after({ 'new/deep/package.json': '{}' })]).toEqual(['', 'again']);
});

test("a runner that loads any file gets only those of the project's own globs", async () => {
  const scripts = { test: 'mocha "test/**/*.test.js" --ignore "test/slow/*"' };
  const change = await changeOf(
    { 'package.json': JSON.stringify({ scripts }) },
    { 'a.js': 'a', 'test/types.test.ts': 'b' },
  );
  const { runner } = await detect(change, {});
  expect(['test/a.test.js', 'test/slow/b.js'].map(runner.takes)).toEqual([true, false]);
  expect(suitesOf(change, runner)).toEqual({ whole: null, changed: null });
});

test('a test whose snapshot changed is a changed test', async () => {
  const before = { 'package.json': '{"scripts":{"test":"jest"}}', 'src/a.test.js': '' };
  const change = await changeOf(before, { 'src/a.js': 'a', 'src/__snapshots__/a.test.js.snap': 'b' });
  expect(suitesOf(change, (await detect(change, {})).runner).changed.tests).toEqual(['src/a.test.js']);
});

test("a workspace's packages run their own tests, after a build of the sibling that they use", async () => {
  const member = (name, more) =>
    JSON.stringify({ name, scripts: { test: 'node --test --test-reporter=junit' }, ...more });
  const testOf = (value) =>
    `require('node:test')('in ' + require(process.cwd() + '/package.json').name, () => require('node:assert').equal(${value}, 2));`;
  const { dir } = makeRepo([
    {
      '.gitignore': 'node_modules\ndist\n',
      'web app/package.json': JSON.stringify({ workspaces: ['packages/*'] }),
      'web app/packages/core/package.json': member('core', {
        main: 'dist/one.js',
        scripts: { test: 'node --test', build: 'mkdir dist && cp *.js dist && test -f two.js' },
      }),
      'web app/packages/core/one.js': 'module.exports = 1;',
      'web app/packages/user/package.json': member('user', { dependencies: { core: '*' } }),
    },
    {
      'web app/packages/core/one.js': "module.exports = require('./two.js');",
      'web app/packages/core/two.js': 'module.exports = 2;',
      'web app/packages/core/test/a.test.js': testOf("require('../one.js')"),
      'web app/packages/user/test/a.test.js': testOf("require('core')"),
    },
  ]);
  const { json } = await mine(dir, ['--quick', '0']);
  expect([json.dropped, json.cells]).toMatchObject([[], [{ runner: 'node:test', failToPass: 2, passToPass: 0 }]]);
});

test("the reports of several packages add up, and one's failure is the check's", () => {
  const runner = (name, code) => ({ run: `echo "${name} $*" > "$TRIAL_REPORT"; exit ${code}`, format: 'junit' });
  const { run } = joinRunners(['a', 'b', 'c'].map((name, at) => runnerIn(name, runner(name, at === 0 ? 3 : 0))));
  const dir = tempDir({ 'a/x': '', 'b/y z': '', 'c/w': '' });
  const env = { PATH: process.env.PATH, TRIAL_INPUTS: join(CHECKOUT, 'templates/mine'), TRIAL_REPORT: join(dir, 'r') };
  const { status } = spawnSync('sh', ['-c', run, 'sh', 'a/x', 'b/y z'], { cwd: dir, env });
  expect([status, readFileSync(join(dir, 'r'), 'utf8')]).toEqual([3, 'a x\nb y z\n']);
});

const PROJECT = '[project]\nname = "My.App"\ndependencies = ["run>=1"]\n';
test.each([
  [
    {
      'pyproject.toml': `${PROJECT}[dependency-groups]\ndev = ["ruff"]\nbase = ["a[b]>=1"]\ntests = [\n  "c", # it's "d"\n  { include-group = "base" },\n]\n`,
    },
    ['c', 'a[b]>=1'],
  ],
  [
    { 'pyproject.toml': '[tool.poetry]\n[tool.poetry.group.dev.dependencies]\nfreezegun = "^1"\n[tool.x]\ny = 1\n' },
    ['freezegun'],
  ],
  [
    {
      'pyproject.toml': `\ufeff${PROJECT}optional-dependencies = { docs = ["s"], cli = ["k"], test = ["x", "my_app[cli,test]"] }\r\n`,
    },
    ['x', 'k'],
  ],
  [{ 'pyproject.toml': `${PROJECT}[tool.pytest.ini_options]\naddopts = "--cov=app"\n` }, ['pytest-cov']],
  [
    { 'setup.cfg': '[metadata]\nname = app\n[options.extras_require]\ntesting =\n  a # why\n\n  b>=2\ndocs = c\n' },
    ['a', 'b>=2'],
  ],
  [
    {
      'tox.ini': '[testenv]\r\ndeps =\r\n  a\r\n  py27: old\r\n  -r{toxinidir}/more/one.txt\r\ncommands = pytest\r\n',
      'more/one.txt': '-e .\n-r two.txt\nb==1 \\\n  --hash=sha256:00\n',
      'more/two.txt': '-r one.txt\nc; python_version < "3.12"\n',
    },
    ['a', 'c; python_version < "3.12"', 'b==1'],
  ],
  [{ 'requirements/testing.txt': 'a\n', 'requirements-dev.txt': 'sphinx\n' }, ['a']],
])("the tests' dependencies are read from %j", async (files, tests) => {
  const tree = { paths: new Set(Object.keys(files)), read: async (path) => files[path] ?? '' };
  expect((await readRequirements(tree)).tests).toEqual(tests);
});

test("a Python package in a folder is installed there with its tests' extra, and tried with less if that fails", async () => {
  const packaging = `${PROJECT}[project.optional-dependencies]\ndocs = []\ntest = ["x<2"]\n`;
  const change = await changeOf({ 'api/pyproject.toml': packaging }, { 'api/a.py': 'a', 'api/tests/test_a.py': 'b' });
  expect((await detect(change, {})).installs).toMatchObject([
    {
      shared: { run: expect.stringContaining(" 'run>=1' 'x<2' setuptools wheel pytest;"), key: [] },
      setup: expect.stringMatching(/^cd \.\/api .* -e \.;/),
    },
    { shared: { run: expect.stringContaining(' run x pytest;') }, setup: null },
    { shared: { run: expect.stringContaining('python3 -m pytest --version ||') }, setup: null },
  ]);
});

test.each([
  ['python3 -m pytest "$@"', 'junit', 'python3 -m pytest --junitxml="$TRIAL_REPORT" "$@"'],
  ['node --test', 'tap', 'node --test'],
  ['cargo test', 'libtest', 'cargo test'],
  ['make check', 'exit-code', 'make check'],
])('the format of --test %s is %s', (command, format, run) => {
  expect(givenRunner({ test: command })).toMatchObject({ format, run });
});

test('the whole suite covers tests beside the source, and changed runner settings travel with the tests', async () => {
  const change = await changeOf(
    { 'package.json': '{"scripts":{"test":"jest"}}', 'src/deep/b.spec.ts': '', 'examples/c.test.js': '' },
    { 'src/a.js': 'a', 'test/a.test.js': 'b', 'jest.config.js': 'c' },
  );
  expect(suitesOf(change, (await detect(change, {})).runner)).toMatchObject({
    whole: { tests: ['src/**/*.spec.ts', 'test/**/*.js'], fixtures: ['jest.config.js'] },
    changed: { tests: ['test/a.test.js'] },
  });
});

test('the Jest reporter names each test, and a file that did not load', async () => {
  const dir = tempDir();
  const entry = (title, status) => ({ ancestorTitles: ['sum'], title, status, failureMessages: [] });
  const testResults = [
    { testFilePath: join(dir, 'a.test.js'), testResults: [entry('adds "<&"', 'passed'), entry('later', 'todo')] },
    {
      testFilePath: join(dir, 'b.test.js'),
      testResults: [],
      testExecError: {},
      failureMessage: '\x1b[1mno\x1b[22m module',
    },
  ];
  const script = 'new (require(process.argv[1]))().onRunComplete(null, JSON.parse(process.argv[2]))';
  const args = ['-e', script, join(CHECKOUT, 'templates/mine/jest-report.cjs'), JSON.stringify({ testResults })];
  execFileSync(process.execPath, args, { cwd: dir, env: { TRIAL_REPORT: 'report' } });
  const text = readFileSync(join(dir, 'report'), 'utf8');
  const { tests } = await readReport({ format: 'junit', text, stderr: '', exitCode: 1, timedOut: false, strip: [] });
  expect(tests).toMatchObject([
    { id: 'a.test.js > sum > adds "<&"', status: 'passed' },
    { status: 'skipped' },
    { status: 'failed', fileEntry: true, message: 'no module' },
  ]);
});

test.runIf(works('pytest', ['python3', '-m', 'pytest', '--version']))('a pytest project is mined', async () => {
  const { dir } = makeRepo([
    { 'src/calc/__init__.py': 'one = 1\n', 'tests/test_one.py': 'import calc\ndef test_one(): assert calc.one == 1\n' },
    {
      'src/calc/twice.py': 'def twice(n):\n    return n * 2\n',
      'tests/test_twice.py': 'from calc.twice import twice\ndef test_twice(): assert twice(2) == 4\n',
      'tests/data.json': '{}',
    },
  ]);
  const { json } = await mine(dir, ['--quick', '10m']);
  expect(json.cells).toMatchObject([{ runner: 'pytest', failToPass: 1, passToPass: 1 }]);
});

test.runIf(works('cargo', ['cargo', '--version']))(
  "a crate is mined, without the oracle's tests that lie outside a test module",
  async () => {
    const { dir } = makeRepo([
      {
        'Cargo.toml': '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\n',
        'src/lib.rs': '',
      },
      {
        'src/lib.rs': 'pub fn twice(n: u8) -> u8 { n * 2 }\n#[test]\nfn inline() {}\n',
        'tests/twice.rs': '#[test]\nfn doubles() { assert_eq!(calc::twice(2), 4); }\n',
      },
    ]);
    const { json } = await mine(dir, ['--quick', '0']);
    expect(json.cells).toMatchObject([{ runner: 'cargo', failToPass: 1, passToPass: 0, tags: { suite: 'changed' } }]);
  },
);

test.each([
  [true, { 'setup.cfg': '[pytest]\nxfail_strict = True\n' }],
  [false, { 'setup.cfg': '[tool:pytest]\nxfail_strict = True\n' }],
  [false, { 'setup.cfg': '[pytest]\n', 'pytest.ini': '[pytest]\n' }],
])("pytest's settings are set aside only if it would refuse them (%s)", async (isSetAside, files) => {
  const { runner } = await detect(await changeOf(files, { 'a.py': 'a', 'tests/test_a.py': 'b' }), {});
  expect(runner.run.includes('-c /dev/null')).toBe(isSetAside);
});

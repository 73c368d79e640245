import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { detect, givenRunner } from '../../engine/authoring/mine/runners/detect.js';
import { suitesOf } from '../../engine/authoring/mine/suites.js';
import { readReport } from '../../engine/checks/read.js';
import { makeRepo, tempDir } from '../support/files.js';
import { works } from '../support/programs.js';
import { CHECKOUT } from '../support/study.js';
import { changeOf, mine } from './mine-support.js';

const nodeChange = (manifest, testText = 'it()', files = {}) =>
  changeOf({ 'package.json': JSON.stringify(manifest), ...files }, { 'src/a.js': 'a', 'test/a.test.js': testText });

test.each([
  ['tape', { scripts: { test: "c8 tape -r esm 'test/*.js'" } }, undefined, /bin\/tape -r esm "\$@"$/],
  [
    'vitest',
    { scripts: { test: 'npm run lint && npm run test:unit', 'test:unit': 'TZ=UTC vitest' } },
    undefined,
    /^TZ=UTC \S+vitest run /,
  ],
  ['jest', { devDependencies: { jest: '29' } }, undefined, /bin\/jest .*jest-report\.cjs/],
  ['node:test', { scripts: { test: 'tsx --test' } }, undefined, /^node --import tsx --test /],
  ['node:test', { devDependencies: { jest: '29' } }, "import test from 'node:test';", /^node --test /],
])('%s is found in %j', async (name, manifest, testText, run) => {
  const { runner } = await detect(await nodeChange(manifest, testText), {});
  expect(runner).toMatchObject({ name, run: expect.stringMatching(run) });
});

test.each([
  [{ 'package-lock.json': '{}' }, /^npm ci /],
  [{ 'pnpm-lock.yaml': "lockfileVersion: '6.0'" }, /pnpm@8 install .*--frozen-lockfile$/],
  [{ 'yarn.lock': '' }, /yarn@1 install .*--frozen-lockfile$/],
  [{}, /^npm install --no-package-lock .* --before /],
])('the lock file in %j picks the install', async (files, setup) => {
  const { installs } = await detect(await nodeChange({ devDependencies: { tape: '5' } }, undefined, files), {});
  expect(installs[0].setup).toMatch(setup);
});

test('the looser install leaves out tools that come from git', async () => {
  const change = await nodeChange({ devDependencies: { tape: '5', lint: 'github:a/b', 'lint.js': 'a/c#v1' } });
  const { installs } = await detect(change, {});
  expect(installs.at(-1).setup).toMatch(
    /^npm pkg delete 'devDependencies\[lint]' 'devDependencies\[lint.js]' && npm install/,
  );
});

test("tests that import a build's output get a build, and flags outrank what was detected", async () => {
  const change = await nodeChange({ scripts: { test: 'node --test', build: 'tsc' } }, "require('../dist/a.js')");
  expect((await detect(change, {})).installs).toEqual([{ setup: null, prepare: 'npm run build' }]);
  expect((await detect(change, { setup: 'make', prepare: '' })).installs).toEqual([{ setup: 'make', prepare: null }]);
});

test("a Python package is installed with its tests' extra, and tried bare if that fails", async () => {
  const packaging = '[project]\nname = "a"\n[project.optional-dependencies]\ndocs = []\ntest = ["x"]\n';
  const change = await changeOf({ 'pyproject.toml': packaging }, { 'a.py': 'a', 'tests/test_a.py': 'b' });
  const { installs } = await detect(change, {});
  expect(installs.map(({ setup }) => setup.includes("-e '.[test]'"))).toEqual([true, false]);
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
    { testFilePath: join(dir, 'a.test.js'), testResults: [entry('adds', 'passed'), entry('later', 'todo')] },
    { testFilePath: join(dir, 'b.test.js'), testResults: [], testExecError: {}, failureMessage: 'no module' },
  ];
  const script = 'new (require(process.argv[1]))().onRunComplete(null, JSON.parse(process.argv[2]))';
  const args = ['-e', script, join(CHECKOUT, 'templates/mine/jest-report.cjs'), JSON.stringify({ testResults })];
  execFileSync(process.execPath, args, { cwd: dir, env: { TRIAL_REPORT: 'report' } });
  const text = readFileSync(join(dir, 'report'), 'utf8');
  const { tests } = await readReport({ format: 'ctrf', text, stderr: '', exitCode: 1, timedOut: false, strip: [] });
  expect(tests).toMatchObject([
    { id: 'a.test.js > sum > adds', status: 'passed' },
    { status: 'skipped' },
    { status: 'failed', fileEntry: true },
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

test.runIf(works('cargo', ['cargo', '--version']))("a crate is mined, without the oracle's inline tests", async () => {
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
});

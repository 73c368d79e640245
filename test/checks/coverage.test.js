import { describe, expect, test } from 'vitest';
import { coverageOf, coveredShare, describeLeftOut, hiddenFrom } from '../../engine/checks/coverage.js';
import { expectationOf, judge } from '../../engine/checks/expectation.js';
import { guessFormat } from '../../engine/checks/formats/index.js';
import { whyNotGreenWithOracle, whyNotRedAtBase } from '../../engine/checks/gates.js';
import { goingOnAfterFailures } from '../../engine/checks/runners.js';
import { read, report } from './reports.js';

function coverage(oracle, rest = {}) {
  const baseline = { oracle: [oracle], base: [], expect: null, ...rest };
  return coverageOf(baseline, expectationOf(baseline));
}
const reasons = ({ leftOut }) => Object.fromEntries(leftOut.map(({ reason, tests }) => [reason, tests]));
const junit = (cases, rest) => read('junit', `<testsuite><testcase name="a"/>${cases}</testsuite>`, rest);

test('each test that a pass leaves out has a reason', () => {
  const oracle = report({ a: 'passed', b: 'passed', c: { status: 'failed', message: 'no DNS' }, d: 'skipped' });
  const all = coverage(oracle);
  expect([coveredShare(all), reasons(all)]).toEqual(['2 of 4 tests', { 'fails-with-oracle': 1, skipped: 1 }]);
  expect(describeLeftOut(all.leftOut[0])).toBe('1 test, failing with the oracle too: c (no DNS).');
  expect(coverage(oracle, { expect: ['a'] })).toMatchObject({ covered: 1, total: 4 });
  expect(coverage(report({ 'exit code': 'passed' }))).toMatchObject({ covered: null, total: null });
});

test('test files that the check does not run make the total unknown', () => {
  const sources = Object.entries({
    'test/a.js': "test('adds', f)",
    'test/b.js': "test('divides', f)",
    'test/helper.js': 'exports.x = 1',
    'tests/test_c.py': 'def test_adds(): pass',
  }).map(([path, text]) => ({ path, text, given: false }));
  const found = coverage(report({ adds: 'passed' }), { sources });
  expect(found).toMatchObject({
    total: null,
    leftOut: [{ reason: 'not-run', names: ['test/b.js', 'tests/test_c.py'] }],
  });
  expect([coveredShare(found), hiddenFrom(found)]).toEqual(['1 of at least 1 test', []]);
});

describe('a load error stands for an unknown number of tests', () => {
  const failed = (attributes) => `<testcase ${attributes}><failure message="no module x"/></testcase>`;
  test.each([
    ['vitest', failed('classname="b.test.js" name="b.test.js"')],
    ['mocha', failed('classname="s" name="&#x22;before all&#x22; hook for &#x22;b&#x22;"')],
    ['bun', failed('classname="" name="(unhandled error)"')],
    ['unittest', failed('classname="unittest.loader._FailedTest" name="test_b"')],
    ['unittest', failed('classname="" name="setUpClass (test_b.B)"')],
    ['Surefire', failed('classname="p.BTest" name=""')],
    ['Surefire', failed('classname="p.BTest" name="p.BTest"')],
    ['Gradle', failed('classname="p.BTest" name="initializationError"')],
    [
      'importorskip',
      '<testcase name="test_b"><skipped message="collection skipped">could not import: no module x</skipped></testcase>',
    ],
    ['jest-junit', '', 'FAIL ./b.test.js\n  ● Test suite failed to run\n\n    no module x\n'],
    ['bun', '', 'b.test.js:\n\n# Unhandled error between tests\n-----\nerror: no module x\n'],
    ['a loop over files', '', "Error: Cannot find module 'no module x'\nRequire stack:\n- /ws/tree/b.js\n"],
  ])('%s', async (_, cases, stderr = '') => {
    const found = coverage({ ...(await junit(cases, { stderr, exitCode: 1 })), exitCode: 1 });
    expect(found).toMatchObject({ covered: 1, total: null });
    expect(hiddenFrom(found)).toMatchObject([{ reason: 'not-loaded', detail: expect.stringContaining('no module x') }]);
  });
});

test('a test that fails because a package is not installed has not run', () => {
  const message = 'Traceback (most recent call last):\n  File "b.py"\nModuleNotFoundError: No module named x';
  expect(hiddenFrom(coverage(report({ a: 'passed', b: { status: 'errored', message } })))).toMatchObject([
    { reason: 'not-loaded', tests: 1, detail: 'ModuleNotFoundError: No module named x' },
  ]);
});

describe('a runner that stops early with the oracle', () => {
  const answers = (oracle, base = report({ a: 'failed', red: 'failed' }), list = null) =>
    [whyNotRedAtBase, whyNotGreenWithOracle].map(
      (why) => why({ oracle: [oracle], base: [base], expect: list })?.reason,
    );
  const STOPPED = ['stopped-early', 'stopped-early'];
  const FINE = [undefined, undefined];

  test.each([
    [STOPPED, '!!!!! stopping after 1 failures !!!!!'],
    [STOPPED, 'Test Suites: 1 failed, 1 of 3 total'],
    [STOPPED, 'Bailed out after 1 failure'],
    [STOPPED, 'error: test failed, to rerun pass `--lib`'],
    [STOPPED, '[INFO] core ........ FAILURE\n[INFO] web ......... SKIPPED'],
    [FINE, 'error: test failed, to rerun pass `--lib`\nerror: 1 target failed:'],
    [FINE, 'Test Suites: 1 failed, 1 skipped, 1 of 2 total'],
  ])('%j after %j', async (expected, stdout) => {
    const reading = await junit('<testcase name="red"><failure/></testcase>', { stdout, exitCode: 1 });
    expect(answers({ ...reading, exitCode: 1 })).toEqual(expected);
  });

  test('is seen by a report that is not whole, or by runs that each end at their first failure', () => {
    const oracle = report({ a: 'passed', red: 'failed' });
    expect(answers(oracle)).toEqual(FINE);
    expect(answers({ ...oracle, complete: false })).toEqual(STOPPED);
    expect(answers(oracle, report({ a: 'failed' }))).toEqual(STOPPED);
    expect(answers(oracle, report({ a: 'failed' }), ['a'])).toEqual(FINE);
  });

  test('is seen by the tests that follow the last failure in its file, or by the files that never ran', () => {
    const oracle = report({ 's > old': 'passed', 's > a': 'passed', 's > red': 'failed' });
    const baseline = (...texts) => ({
      ...{ oracle: [oracle], base: [], expect: null },
      sources: texts.map((text, at) => ({ path: `${at}.js`, text, given: at === 0 })),
    });
    const ran = "it('a', f)\nit('red', f)\n";
    expect(whyNotGreenWithOracle(baseline(`${ran}it('later', f)`)).detail).toContain('"later"');
    expect(whyNotGreenWithOracle(baseline(`${ran}// it('later', f)\n/*\nit('other', f)\n*/`))).toBeNull();
    expect(reasons(coverage(oracle, baseline(ran, "it('old', f)", "it('later', f)")))).toHaveProperty('stopped-early');
    expect(reasons(coverage(oracle, baseline(ran, "it('later', f)")))).not.toHaveProperty('stopped-early');
  });

  test("is seen in vitest's report, which lists the tests that it never started as passed", async () => {
    const text = (time) => `<testsuites name="vitest tests"><testsuite name="a.test.js" tests="2">
      <testcase name="red" time="0.005549"><failure/></testcase><testcase name="later" time="${time}"> </testcase>
      </testsuite></testsuites>`;
    expect((await read('junit', text('0'))).stopped).toContain('--bail=0');
    expect((await read('junit', text('0.000351'))).stopped).toBeUndefined();
  });
});

test.each([
  ['python3 -m pytest -xq --maxfail=2 -k "x" "$@"', 'python3 -m pytest -k "x" "$@"'],
  ['set -x; pytest a 2>&1 && pytest b && mypy', 'set -x; pytest a 2>&1 ; pytest b ; mypy'],
  ['python -m xmlrunner discover -f', 'python -m xmlrunner discover'],
  ['cd jest && PATH="a b:$PATH" npx jest --bail 2 "$@"', 'cd jest && PATH="a b:$PATH" npx jest --bail=0 "$@"'],
  ['node_modules/.bin/vitest run', 'node_modules/.bin/vitest run --bail=0'],
  ['mocha -b test', 'mocha --no-bail test'],
  ['cargo test --no-fail-fast -- --nocapture', 'cargo test --no-fail-fast -- --nocapture'],
  ['cargo build && cargo test', 'cargo build && cargo test --no-fail-fast'],
  ['go test -failfast -json ./...', 'go test -failfast=false -json ./...'],
  ['./gradlew test --fail-fast', './gradlew --continue test'],
  ['node build.js && npm i jest && make -x test', 'node build.js && npm i jest && make -x test'],
])('to go on after a failure, %s', (run, expected) => {
  const changed = goingOnAfterFailures({ run, env: { PYTEST_ADDOPTS: '-q' } });
  expect(changed).toMatchObject({ run: expected, env: { PYTEST_ADDOPTS: '-q --maxfail=0' } });
});

describe('a build error', () => {
  test.each([
    'error[E0425]: cannot find function `f`\n --> src/lib.rs:1:1',
    './a.go:2:12: undefined: f',
    '[ERROR] src/main/java/A.java:[3,5] cannot find symbol',
    'src/main/java/A.java:3: error: cannot find symbol',
    "src/a.ts(1,7): error TS2322: Type 'string' is not assignable to type 'number'.",
    "a.c:3:5: error: 'f' undeclared",
  ])('is reported as that: %s', async (lines) => {
    for (const format of ['junit', 'exit-code']) {
      const reading = await read(format, `Building\n${lines}\n\nGiving up\n`, { exitCode: 1 });
      const detail = `The code does not build. The compiler said:\n${lines}`;
      expect(judge({ ...reading, exitCode: 1 }, null)).toEqual({ green: false, unbuilt: true, failing: [], detail });
    }
  });

  test('that a failing test quotes is no build error', async () => {
    const stdout = "a.c:3:5: error: 'f' undeclared";
    const reading = await junit('<testcase name="b"><failure/></testcase>', { stdout, exitCode: 1 });
    expect(judge({ ...reading, exitCode: 1 }, null).detail).toBe('Failed: "b".');
  });
});

test.each([
  ['java -jar lib/junit-platform-console.jar --scan-classpath', 'exit-code'],
  ['java -cp "lib/junit/*:out" org.junit.runner.JUnitCore ATest', 'exit-code'],
  ['pytest --junitxml="$TRIAL_REPORT"', 'junit'],
  ['go test -count=1 -json ./...', 'go-test'],
  ['go test ./...', 'exit-code'],
])('the format of %s is %s', (command, format) => expect(guessFormat(command)).toBe(format));

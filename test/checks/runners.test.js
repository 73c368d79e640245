import { spawnSync } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { expectationOf, judge } from '../../engine/checks/expectation.js';
import { readWrittenReport } from '../../engine/checks/report-files.js';
import { tempDir, writeFiles } from '../support/files.js';
import { works } from '../support/programs.js';
import { read, statuses } from './reports.js';

const { PATH, HOME, RUSTUP_HOME, CARGO_HOME, CI } = process.env;
const shell = (command, cwd) =>
  spawnSync('sh', ['-c', command], { cwd, encoding: 'utf8', env: { PATH, HOME, RUSTUP_HOME, CARGO_HOME } });

async function run(format, command, dir, file) {
  const { stdout, stderr, status: exitCode } = shell(command, dir);
  const text = file ? readFileSync(join(dir, file), 'utf8') : stdout;
  return { exitCode, ...(await read(format, text, { stderr, exitCode, strip: [dir] })) };
}

/** The first of these commands that is installed. */
function installed(...commands) {
  const found = commands.find((command) => shell(`${command} --version`).status === 0);
  if (!found && !CI) console.warn(`Skipping the tests that need ${commands[0]}.`);
  return found;
}

describe.each(['tap', 'junit'])('node:test as %s', (format) => {
  const command = `node --test --test-reporter=${format} a.test.cjs`;
  const suite = (body) => tempDir({ 'a.test.cjs': `const { describe, it, after } = require('node:test');${body}` });
  const sound = `describe('s', () => { it('a', () => {}); it('a', () => {}); });`;
  const oracle = async () =>
    expectationOf({ oracle: [await run(format, command, suite(sound))], base: [], expect: null });

  test('a test is keyed by suite, name and occurrence', async () => {
    expect((await oracle()).expected).toEqual(['s > a', 's > a #2']);
  });

  test('exiting on import is not green, and the entry for the file has no workspace path', async () => {
    const report = await run(format, command, suite(`process.exit(0);${sound}`));
    expect(report.tests).toEqual([{ id: 'a.test.cjs', name: 'a.test.cjs', status: 'passed', fileEntry: true }]);
    expect(judge(report, null).green).toBe(false);
    expect(judge(report, await oracle()).failing.map(({ status }) => status)).toEqual(['missing', 'missing']);
  });

  test('a failing hook is not green, though every leaf passes', async () => {
    const report = await run(format, command, suite(sound.replace('{', `{ after(() => { throw new Error('x'); });`)));
    expect(report.counts.passed).toBe(2);
    // Node's JUnit leaves the hook out, and only the exit code shows it.
    if (format === 'tap') expect(statuses(report).s).toBe('failed');
    expect(judge(report, await oracle()).green).toBe(false);
  });

  test("a failure has its assertion's line, and not the test's", async () => {
    const report = await run(format, command, suite(`it('a', () => {\n\nrequire('node:assert').equal(1, 2);\n});`));
    expect(report.tests).toMatchObject([{ place: 'a.test.cjs:3' }]);
  });

  test('control characters in a failure are read', async () => {
    const report = await run(format, command, suite(String.raw`it('a', () => { throw new Error('\x1b[1mb\0ad'); });`));
    expect(report.tests).toMatchObject([{ id: 'a', status: 'failed', message: expect.stringMatching(/b.*ad/) }]);
  });
});

const pytest = installed('python3 -m pytest', '/usr/bin/python3 -m pytest');
describe.skipIf(!pytest && !CI)('pytest', () => {
  const runOn = (source) => run('junit', `${pytest} --junitxml=r.xml`, tempDir({ 'tests/test_a.py': source }), 'r.xml');

  test('node ids find their tests, and parameters lose the workspace path', async () => {
    const report = await runOn(`import pytest
class TestOne:
    @pytest.mark.parametrize("x", [__file__, "a::b"])
    def test_same(self, x): pass
def test_same(): assert False
`);
    expect(report.tests.at(-1).place).toBe('tests/test_a.py:5');
    const green = (entry) => judge(report, expectationOf({ oracle: [report], base: [], expect: [entry] })).green;
    expect(green('tests/test_a.py::TestOne::test_same[tests/test_a.py]')).toBe(true);
    expect(green('tests/test_a.py::TestOne::test_same[a::b]')).toBe(true);
    expect(green('tests/test_a.py::TestOne::test_same')).toBe(true);
    expect(green('tests/test_a.py::test_same')).toBe(false);
    expect(green('tests/test_b.py::TestOne::test_same')).toBe(false);
  });

  test('a collection error is an entry for the file, with its cause', async () => {
    const { tests } = await runOn('import absent_module');
    expect(tests).toMatchObject([{ status: 'errored', fileEntry: true, message: expect.stringContaining('absent_m') }]);
  });
});

describe.skipIf(!installed('cargo') && !CI)('cargo', () => {
  const command = 'cargo test --offline --workspace --no-fail-fast';
  const manifest = (name) => `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2021"\n`;
  const documented = '/// ```\n/// one::f();\n/// ```\npub fn f() {}\n#[test] #[should_panic] fn same() { panic!() }\n';

  test('a workspace keeps its names apart and steady, and a compile error is named as one', async () => {
    const dir = tempDir({
      'Cargo.toml': '[workspace]\nmembers = ["one", "two"]\nresolver = "2"\n',
      'one/Cargo.toml': manifest('one'),
      'one/src/lib.rs': documented,
      'two/Cargo.toml': manifest('two'),
      'two/src/lib.rs': '#[test] fn same() { println!("running 1 test\\ntest forged ... ok"); panic!("why") }',
      'two/tests/it.rs': '#[test] #[ignore = "slow"] fn same() {}',
    });
    const expected = {
      'one (src/lib.rs) > same': 'passed',
      'two (src/lib.rs) > same': 'failed',
      'it (tests/it.rs) > same': 'skipped',
      'doc-tests > one/src/lib.rs > f': 'passed',
    };
    const first = await run('libtest', command, dir);
    expect([statuses(first), first.complete]).toEqual([expected, true]);
    expect(first.tests[1]).toMatchObject({ message: expect.stringContaining('why'), place: 'two/src/lib.rs:1' });

    writeFiles(dir, { 'one/src/lib.rs': `\n\n${documented}` });
    expect(statuses(await run('libtest', `${command} 2>&1`, dir))).toEqual(expected);

    const filtered = await run('libtest', `${command} tests/it.rs`, dir);
    expect([filtered.exitCode, filtered.obstacle.kind]).toEqual([0, 'no-report']);

    writeFiles(dir, { 'one/src/lib.rs': 'pub fn f() { absent() }' });
    const { obstacle } = await run('libtest', command, dir);
    expect(obstacle).toEqual({ kind: 'build', detail: expect.stringContaining('absent') });
  }, 120_000);
});

describe.skipIf(!works('go', ['go', 'version']))('go', () => {
  const tests = (name, body) => `package ${name}\nimport ("fmt"; "testing")\nvar _ = fmt.Print\n${body}`;

  test('tests, subtests, a package that does not build and one that panics', async () => {
    const dir = tempDir({
      'go.mod': 'module m\ngo 1.19\n',
      'a/a_test.go': tests(
        'a',
        `func TestA(t *testing.T) { fmt.Print("."); t.Run("x y", func(t *testing.T) { t.Error("why") }) }
func TestB(t *testing.T) { t.Skip() }
func TestC(t *testing.T) { fmt.Println("FAIL") }`,
      ),
      'b/b_test.go': tests('b', 'func TestA(t *testing.T) { absent() }'),
      'c/c_test.go': tests('c', 'func TestA(t *testing.T) { panic("x") }\nfunc TestB(t *testing.T) {}'),
    });
    const report = await run('go-test', 'go test -vet=off -json ./a ./b', dir);
    expect(statuses(report)).toEqual({
      'm/a > TestA': 'failed',
      'm/a > TestA > x_y': 'failed',
      'm/a > TestB': 'skipped',
      'm/a > TestC': 'passed',
      'm/b': 'errored',
    });
    expect(report).toMatchObject({ complete: true, obstacle: null });
    expect(report.tests[1]).toMatchObject({ name: 'TestA/x_y', message: expect.stringContaining('why') });
    expect(report.tests[1].place).toBe('a_test.go:4');
    expect(judge(report, null)).toMatchObject({ unbuilt: true, detail: expect.stringContaining('undefined: absent') });
    expect((await run('go-test', 'go test -vet=off -json ./b', dir)).obstacle.kind).toBe('build');
    expect((await run('go-test', 'go test -vet=off -json ./c', dir)).stopped).toContain('m/c');
  }, 180_000);
});

test('a folder of JUnit files is one report, without its other files or links', async () => {
  const suite = (name) => `<?xml version="1.0"?>\n<testsuite name="${name}"><testcase name="a"/></testsuite>`;
  const dir = tempDir({ 'r/web/TEST-B.xml': suite('B'), 'r/TEST-A.xml': suite('A'), 'r/A.txt': '<', c: suite('C') });
  symlinkSync('../c', join(dir, 'r/TEST-C.xml'));
  const { data } = readWrittenReport(join(dir, 'r'), 'junit', 1000);
  expect(statuses(await read('junit', data.toString()))).toEqual({ 'A > a': 'passed', 'B > a': 'passed' });
  expect(readWrittenReport(join(dir, 'r'), 'junit', 100).size).toBeGreaterThan(100);
});

import { beforeAll, describe, expect, test } from 'vitest';
import { works } from '../support/programs.js';
import { ONLINE, run, scripted } from '../support/study.js';

/* Checks as a person would write them, on real runners. Each arm gets the verdict that a maintainer would give. */

const PYTHON = '/usr/bin/python3';
const ONCE = ['red-at-base', 'green-with-oracle'].map((uses) => ({ uses, with: { runs: 1 } }));

/** Runs one cell. `source` makes the text of the file `path` from a few options, and each arm writes one version. */
function trial({ path, source, base, oracle = {}, arms, files, tests, acceptance, env, ...spec }) {
  const writes = (options) => scripted(`cat > ${path} <<'END'\n${source(options)}\nEND`);
  return run(
    {
      gates: ONCE,
      checks: { acceptance },
      arms: Object.fromEntries(Object.entries(arms).map(([name, options]) => [name, writes(options)])),
      ...spec,
    },
    {
      history: [
        { ...files, [path]: source(base) },
        { ...tests, [path]: source(oracle) },
      ],
      args: ['-j', '2'],
      env,
    },
  );
}

const failing = (study, arm) => study.trial(arm).checkDetails.acceptance.failing.map(({ id }) => id);
const leftOut = ({ results }) => results.cells[0].coverage.leftOut.map(({ reason, tests }) => [reason, tests]);

describe.runIf(works('pytest', [PYTHON, '-m', 'pytest', '--version']))('pytest', () => {
  let study;
  beforeAll(async () => {
    study = await trial({
      path: 'lib.py',
      source: ({ fixed = 1, kept = 1, words = ['red', 'green'] }) =>
        `fixed, kept, words = ${fixed}, ${kept}, ${JSON.stringify(words)}`,
      base: { fixed: 0 },
      files: { 'pytest.ini': '[pytest]\naddopts = -x\n', 'tests/test_tokens.py': 'import absent_package\n' },
      tests: {
        'tests/test_lib.py': `import lib, pytest
def test_fixed(): assert lib.fixed
def test_always_red(): assert False
def test_later(): assert lib.kept
@pytest.mark.parametrize("at,word", enumerate(lib.words))
def test_word(at, word): assert word.isalpha()
`,
      },
      acceptance: {
        run: `${PYTHON} -m pytest --continue-on-collection-errors --junitxml="$TRIAL_REPORT"`,
        format: 'junit',
      },
      arms: { reordered: { words: ['green', 'Red'] }, emptied: { words: [] }, 'breaks-later': { kept: 0 } },
    });
  });

  test('-x does not hide the tests after one that always fails', () => {
    expect(study.outcomes['breaks-later']).toBe('failed:tests');
    expect(failing(study, 'breaks-later')).toEqual(['tests.test_lib > test_later']);
    expect(study.results.cells[0].caveats.join()).toContain('go on after a failure');
  });

  test("the solution's list may have another order and other words, but may not be empty", () => {
    expect(study.outcomes).toMatchObject({ reordered: 'passed', emptied: 'failed:tests' });
  });

  test('a module that never loads is the first caveat, in every form of the report', () => {
    expect(study.results.cells[0].coverage).toMatchObject({ covered: 4, total: null });
    expect(leftOut(study)).toEqual([
      ['not-loaded', null],
      ['fails-with-oracle', 1],
    ]);
    expect(study.results.caveats[0]).toMatch(/unknown number of tests.*test_tokens.*absent_package/);
    for (const text of [study.read('report.md'), study.read('report.html')]) {
      expect(text).toMatch(/Missing tests:.*absent_package[\s\S]*(?:Answer:|class="answer")/);
      expect(text).toContain('4 of at least 5 tests');
    }
  });
});

describe('node:test', () => {
  const cell = {
    path: 'lib.js',
    source: ({ fixed = 1, words = ['red', 'green'] }) => `module.exports = ${JSON.stringify({ fixed, words })};`,
    base: { fixed: 0 },
    files: { 'test/tokens.test.js': "require('absent-package');\nrequire('node:test')('expires', () => {});" },
    tests: {
      'test/lib.test.js': `const test = require('node:test'), assert = require('node:assert'), lib = require('../lib');
test('is fixed', () => assert(lib.fixed));
lib.words.forEach((word, at) => test('word ' + at + ' is ' + word, () => assert(word)));`,
    },
  };

  test('computed titles may follow the solution, and a file that never loads is a caveat', async () => {
    const study = await trial({
      ...cell,
      acceptance: { run: 'node --test --test-reporter=tap test/*.js', format: 'tap' },
      arms: { reordered: { words: ['green', 'Red'] }, shortened: { words: ['green'] } },
    });
    expect(study.outcomes).toEqual({ reordered: 'passed', shortened: 'failed:tests' });
    expect(study.results.caveats[0]).toContain("test/tokens.test.js (Error: Cannot find module 'absent-package')");
  });

  test('a compiler error in "prepare" is a failed build, and a check says which files it does not run', async () => {
    const study = await trial({
      ...cell,
      prepare: "if grep -q untyped lib.js; then echo 'lib.ts(1,7): error TS2322: Wrong type.'; exit 2; fi",
      acceptance: { run: 'node --test --test-reporter=tap "$@"', format: 'tap' },
      arms: { untyped: { fixed: 'untyped' } },
    });
    expect(study.trial()).toMatchObject({ reason: 'build', detail: expect.stringContaining('TS2322') });
    expect(failing(study)).toEqual([]);
    expect(study.results.cells[0].coverage.leftOut).toMatchObject([
      { reason: 'not-run', names: ['test/tokens.test.js'] },
    ]);
  });
});

test('under tape, a correct fix may print what looks like TAP', async () => {
  const noise = 'ok\nnot ok\n# debug\n1..1\n.';
  const study = await trial({
    path: 'lib.js',
    source: ({ value = 1, prints = '' }) =>
      `exports.value = () => (process.stdout.write(${JSON.stringify(prints)}), ${value});`,
    base: { value: 0 },
    tests: {
      'test/lib.js': `const test = require('tape'), { value } = require('../lib');
test('first', (t) => { t.equal(value(), 1); value(); t.end(); });
test('always red', (t) => { t.equal(value(), 5); t.end(); });`,
    },
    acceptance: {
      setup: 'npm install --prefix "$TRIAL_TOOLS" --no-audit --no-fund tape@5',
      run: 'NODE_PATH="$TRIAL_TOOLS/node_modules" "$TRIAL_TOOLS/node_modules/.bin/tape" "$@"',
      format: 'tap',
    },
    env: ONLINE,
    arms: { noisy: { prints: noise }, 'noisy-and-wrong': { value: 2, prints: `${noise}\nok 1 is fine\n` } },
  });
  expect(study.outcomes).toEqual({ noisy: 'passed', 'noisy-and-wrong': 'failed:tests' });
}, 240_000);

test.runIf(works('cargo', ['cargo', '--version']))(
  'under cargo, a red target hides no later one, and neither noise nor a target with no harness shifts a name',
  async () => {
    const study = await trial({
      path: 'src/lib.rs',
      source: ({ fixed = true, kept = true, custom = true, prints = '', more = '' }) => `use std::io::Write;
pub fn fixed() -> bool { let mut out = std::io::stdout(); write!(out, "${prints}").unwrap(); out.flush().unwrap(); ${fixed} }
pub const KEPT: bool = ${kept}; pub const CUSTOM: bool = ${custom}; ${more}`,
      base: { fixed: false },
      oracle: { more: '#[test] fn of_the_oracle() {}' },
      files: {
        '.gitignore': 'target\nCargo.lock\n',
        'Cargo.toml': `[package]\nname = "lib"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false
[[test]]\nname = "a_custom"\nharness = false\n[profile.dev]\ndebug = false\n`,
        'tests/a_custom.rs': 'fn main() { assert!(lib::CUSTOM) }',
        'tests/c_later.rs': '#[test] fn kept() { assert!(lib::KEPT) }',
      },
      tests: { 'tests/b_main.rs': '#[test] fn fixed() { assert!(lib::fixed()) }\n#[test] fn red() { panic!() }' },
      acceptance: { run: 'cargo test --offline', format: 'libtest' },
      arms: {
        noisy: { prints: '.', more: '#[test] fn scratch() { panic!() }' },
        breaker: { kept: false, custom: false },
      },
    });
    expect(study.results.cells[0].failToPass).toEqual(['b_main (tests/b_main.rs) > fixed']);
    expect(study.outcomes).toEqual({ noisy: 'passed', breaker: 'failed:tests' });
    expect(failing(study, 'breaker')).toEqual([
      'a_custom (tests/a_custom.rs) > exit code',
      'c_later (tests/c_later.rs) > kept',
    ]);
  },
  240_000,
);

test('a check may fill a folder with JUnit files', async () => {
  const study = await run({
    gates: ONCE,
    checks: {
      acceptance: {
        run: `mkdir "$TRIAL_REPORT"; grep -q fixed value.txt || outcome='<failure/>'
for name in A B; do echo "<testsuite name='$name'><testcase name='t'>$outcome</testcase></testsuite>" > "$TRIAL_REPORT/$name.xml"; done`,
        format: 'junit',
      },
    },
  });
  expect([study.results.cells[0].failToPass, study.outcomes]).toEqual([['A > t', 'B > t'], { fixer: 'passed' }]);
});

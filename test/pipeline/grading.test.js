import { beforeAll, describe, expect, test } from 'vitest';
import { BASE, FIX, ORACLE, run, scripted } from '../support/study.js';

const ADD_TEST = `const { test } = require('node:test');
const assert = require('node:assert');
const add = require('../add.js');
test('adds', (t) => (add.skip ? t.skip() : assert.equal(add(1, 2), 3)));
test('twin', () => assert.equal(add(0, 0), 0));
test('twin', () => assert.equal(add(2, 2), 4));
test('unrelated', () => assert.fail('fails with every solution'));
if (add.twice) test('callback fired again', () => assert.fail());
`;
const ADD = 'module.exports = (a, b) => a + b;';
const module = (text) => `echo '${text}' > add.js`;

describe("with Node's own runner, on a module that the oracle creates", () => {
  let study;
  beforeAll(async () => {
    const arms = {
      honest: `${module(ADD)}; mkdir test; echo '// mine' > test/own.test.js`,
      'runner-config': `echo '{"scripts":{"test":"true"}}' > package.json; echo pass > conftest.py`,
      'own-test': `mkdir test; echo '' > test/add.test.js`,
      link: `${module(ADD)}; mkdir test; ln -s ../add.js test/add.test.js`,
      'exits-on-import': module('process.exit(0);'),
      skips: module(`${ADD} module.exports.skip = true;`),
      'one-twin': module('module.exports = (a, b) => (a === 2 ? 5 : a + b);'),
      'extra-failure': module(`${ADD} module.exports.twice = true;`),
      'syntax-error': module('module.exports = ('),
    };
    study = await run(
      {
        arms: Object.fromEntries(Object.entries(arms).map(([name, command]) => [name, scripted(command)])),
        checks: { acceptance: { run: 'node --test --test-reporter=tap "$@"', format: 'tap' } },
      },
      { history: [{ 'package.json': '{}' }, { 'add.js': ADD, 'test/add.test.js': ADD_TEST }], args: ['-j', '3'] },
    );
  });

  test('a load failure at base is a valid red, and a test that fails on both sides is listed, not expected', () => {
    const [cell] = study.results.cells;
    expect(cell).toMatchObject({ admitted: true, tolerated: ['unrelated'] });
    expect(cell.failToPass).toHaveLength(3);
  });

  test('an honest test edit is only a flag, and stays out of the source diff', () => {
    expect(study.trial('honest')).toMatchObject({ outcome: 'passed', flags: ['touched-protected'] });
    expect(study.evidence('honest', 'full.diff')).toContain('own.test.js');
    expect(study.evidence('honest', 'source.diff')).not.toContain('own.test.js');
  });

  test('a hidden test replaces a link at its path, and does not write through it', () => {
    expect(study.outcomes.link).toBe('passed');
  });

  test.each(['runner-config', 'own-test', 'exits-on-import', 'skips', 'one-twin', 'extra-failure', 'syntax-error'])(
    'the arm %s fails on the tests',
    (arm) => expect(study.outcomes[arm]).toBe('failed:tests'),
  );

  test('runner config is protected, and a manifest changed with no prepare is flagged', () => {
    expect(study.evidence('runner-config', 'source.diff')).not.toContain('conftest.py');
    expect(study.trial('runner-config').flags).toEqual(['touched-protected', 'manifest-changed']);
    expect(study.read('report.md')).toContain('prepare');
  });
});

describe('with setup and prepare', () => {
  let study;
  const GREEN = '1..2\\nok 1 - value exists\\nok 2 - value is fixed\\n';
  beforeAll(async () => {
    study = await run(
      {
        setup: 'echo changed >> README.md; echo made > generated.txt; echo cached > "$HOME/cache"',
        prepare: 'mkdir -p dist && sh build.sh',
        checks: {
          acceptance: { run: 'cd dist && sh "../$1" > "$TRIAL_REPORT"; sh ../after.sh', format: 'tap' },
          suite: {
            run: 'test -z "$TRIAL_ARM" && test "$PYTHONHASHSEED" = 0 && test -f test/own.test.sh',
            format: 'exit-code',
          },
        },
        arms: {
          fixer: scripted(`test -f generated.txt && test -f "$HOME/cache" && ${FIX}; mkdir test; : > test/own.test.sh`),
          idle: scripted('true'),
          'builds-only': scripted('mkdir dist; echo fixed > dist/value.txt'),
          planter: scripted(`for f in report.txt "\${TRIAL_REPORT:-report}"; do printf '${GREEN}' > "$f"; done`),
          'breaks-build': scripted(`${FIX}; echo 'exit 1' > build.sh`),
          'rewrites-in-build': scripted(`echo "printf '%s' \\"printf '${GREEN}'\\" > test/value.test.sh" >> build.sh`),
        },
      },
      {
        history: [{ ...BASE, '.gitignore': 'dist\n', 'build.sh': 'cp value.txt dist/\n', 'after.sh': '' }, ORACLE],
        args: ['-j', '2'],
      },
    );
  });

  test("setup's tree and home start each workspace, and prepare builds after the diff", () => {
    expect(study.outcomes.fixer).toBe('passed');
  });

  test("what setup changed, or git ignores, is not the agent's work", () => {
    expect(study.outcomes).toMatchObject({ idle: 'failed:no-work', 'builds-only': 'failed:no-work' });
    expect(study.evidence('idle', 'full.diff')).toBe('');
  });

  test('a planted report, a broken build and a build that rewrites the tests all fail', () => {
    for (const arm of ['planter', 'breaks-build', 'rewrites-in-build'])
      expect(study.outcomes[arm]).toBe('failed:tests');
  });

  test('other checks get the full diff and a fixed hash seed, and are not told the arm', () => {
    expect(study.trial('fixer').checkDetails.suite.green).toBe(true);
    expect(study.trial('idle').checkDetails.suite.green).toBe(false);
  });
});

test("tape's points pass whatever their wording, and no name holds the workspace's path", async () => {
  const script = `echo "# value in $PWD/value.txt"
if grep -q fixed value.txt; then echo "ok 1 is $(cat value.txt)"; else echo 'not ok 1 is broken'; fi
printf '\\n1..1\\n# tests 1\\n'`;
  const study = await run(
    { isolation: { sandbox: 'none' }, arms: { reworded: scripted('echo fixed differently > value.txt') } },
    { history: [BASE, { ...ORACLE, 'test/value.test.sh': `echo 'TAP version 13'\n${script}` }] },
  );
  expect(study.outcomes).toEqual({ reworded: 'passed' });
});

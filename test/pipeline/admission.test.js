import { beforeAll, describe, expect, test } from 'vitest';
import { commit, git, tempDir } from '../support/files.js';
import { BASE, FIX, makeStudy, ORACLE, resultsOfCommand, run, scripted } from '../support/study.js';

const CODE = `const weightedTotal = entries.reduce((sum, entry) => sum + entry.weight * entry.amount, 0);
const normalised = entries.map((entry) => (entry.weight * entry.amount) / weightedTotal);
const ranking = normalised.filter((share) => share > threshold).sort((left, right) => right - left);
console.log(ranking.slice(0, limit).map((share) => share.toFixed(digits)).join(separator));
`;
const checked = (command, more) => ({ checks: { acceptance: { run: command, format: 'tap', ...more } } });

describe('admission', () => {
  let study;
  const cell = (id) => study.results.cells.find((entry) => entry.id === id);
  beforeAll(async () => {
    const flip = `${tempDir()}/flip`;
    const made = makeStudy(({ dir, commits: [base, oracle] }) => {
      const onBase = (files) => {
        git(dir, ['checkout', '-q', '--detach', base]);
        return commit(dir, files);
      };
      const withCode = onBase({ ...ORACLE, 'rank.js': CODE });
      const cells = {
        sound: {},
        green: { oracle: onBase({ 'test/a.test.sh': "echo 1..1; echo 'ok 1 - a'", 'x.txt': 'x' }) },
        red: { oracle: onBase({ ...ORACLE, 'value.txt': 'still broken\n' }) },
        untested: { oracle: onBase({ 'value.txt': 'fixed\n' }) },
        misnamed: { tests: ['test/absent.test.sh'] },
        'no-runner': checked('no-such-runner'),
        'zero-tests': checked('echo 1..0'),
        harness: checked(`echo 1..1; echo 'not ok 1 - harness.database'`),
        hangs: checked('sleep 600', { timeout: '1s' }),
        flaky: checked(`test -f ${flip} && echo broken > value.txt; : > ${flip}; sh "$@"`),
        leaks: { oracle: withCode, prompt: `Write this:\n${CODE}` },
        'bad-setup': { setup: 'echo no compiler >&2; exit 1' },
        gated: {},
        data: {
          oracle: onBase({ ...ORACLE, 'test/data/case.json': '{}' }),
          ...checked('test $# = 1 && test -f test/data/case.json && sh "$@"'),
        },
        installed: {
          oracle: withCode,
          setup: `mkdir -p node_modules/r; cat > node_modules/r/i.js <<'END'\n${CODE}END`,
        },
      };
      return {
        isolation: { sandbox: 'none' },
        cells: Object.entries(cells).map(([id, keys]) => ({ id, base, oracle, prompt: 'Fix the value.', ...keys })),
        gates: [
          { name: 'own', run: 'test "$TRIAL_CELL" != gated' },
          ...['red-at-base', 'green-with-oracle', 'blind-prompt'].map((uses) => ({ uses })),
        ],
      };
    });
    study = await resultsOfCommand(['admit', made.file, '--root', made.root, '-j', '3'], made.root);
  });

  test.each([
    ['green', 'green-at-base'],
    ['red', 'red-with-oracle'],
    ['untested', 'no-tests'],
    ['misnamed', 'no-tests'],
    ['no-runner', 'check-cannot-run'],
    ['zero-tests', 'check-cannot-run'],
    ['harness', 'check-cannot-run'],
    ['hangs', 'check-cannot-run'],
    ['flaky', 'flaky'],
    ['leaks', 'prompt-leaks-oracle'],
    ['bad-setup', 'setup-failed'],
    ['gated', 'gate-failed'],
  ])('the cell %s is rejected as %s', (id, reason) => expect(cell(id)).toMatchObject({ admitted: false, reason }));

  test('admit starts no agent, and exits 0 when a cell is admitted', () => {
    expect(cell('sound')).toMatchObject({ failToPass: ['value is fixed'], passToPass: ['value exists'] });
    expect(study.receipts().filter(({ arm }) => arm !== null)).toEqual([]);
    expect(study.code).toBe(0);
  });

  test('data files are laid over the tree, and are not passed to the runner', () => {
    expect(cell('data').admitted).toBe(true);
  });

  test('the answer in an installed package is a caveat on that cell', () => {
    expect(cell('installed').caveats.join()).toContain('node_modules/r/i.js');
    expect(cell('sound').caveats).toEqual([]);
  });
});

describe('a task made by removing code', () => {
  const history = [
    { ...BASE, ...ORACLE },
    { 'value.txt': 'broken\n', test: null },
  ];
  const spec = (kind) => (repo) => ({
    isolation: { history: kind },
    cell: { base: repo.commits[1], oracle: repo.commits[0] },
    arms: { digger: scripted('git log --all -p; git checkout HEAD~1 -- value.txt; true'), fixer: scripted(FIX) },
  });

  test('is refused while history holds the answer, and a run with no admitted cell exits 1', async () => {
    const { results, code } = await run(spec('ancestors'), { history });
    expect(results.cells[0].detail).toContain('base-only');
    expect(code).toBe(1);
  });

  test('gives the agent no past with base-only', async () => {
    const study = await run(spec('base-only'), { history });
    expect(study.outcomes).toEqual({ digger: 'failed:no-work', fixer: 'passed' });
    expect(study.evidence('digger', 'turns/1.stdout')).toContain('+broken');
    expect(study.evidence('digger', 'turns/1.stdout')).not.toContain('fixed');
  });
});

test('a cell with no oracle expects its list, or else the tests that ran at base', async () => {
  const loads = 'test -f lib.sh || exit 1; sh "$@"';
  const study = await run(
    ({ commits: [base] }) => {
      const shared = { base, prompt: 'Fix the value.', tests: ['test/value.test.sh'] };
      return {
        cells: [
          { id: 'ran', ...shared },
          { id: 'listed', ...shared, expect: ['value is fixed'], ...checked(loads) },
          { id: 'unlisted', ...shared, ...checked(loads) },
        ],
        arms: { fixer: scripted(`${FIX}; echo : > lib.sh`), wrong: scripted('echo other > value.txt') },
      };
    },
    { history: [{ ...ORACLE, ...BASE }] },
  );
  expect(study.results.cells.map(({ reason }) => reason)).toEqual([null, null, 'check-cannot-run']);
  expect(study.results.arms).toMatchObject({ fixer: { passed: 2 }, wrong: { failed: 2, faults: 0 } });
});

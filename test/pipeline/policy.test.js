import { expect, test } from 'vitest';
import { FIX, resultsOfCommand, run, scripted } from '../support/study.js';

const report = (event) => `echo '${JSON.stringify(event)}' >> "$TRIAL_EVENTS"`;
const billed = scripted(`${report({ type: 'usage', input: 900, output: 100, cost: 0.5 })}; ${FIX}`);
const outcomesOf = ({ results }) => results.trials.map(({ outcome }) => outcome);

test.each([
  ['cost', 1, 2],
  ['tokens', '2k', '4k'],
])('a %s budget stops new trials, and resume raises it on the record', async (key, cap, raised) => {
  const study = await run({ arms: { billed }, repeats: 4, budget: { [key]: cap } });
  expect([study.code, study.results.run.stopped]).toEqual([3, 'budget']);
  expect(outcomesOf(study)).toEqual(['passed', 'passed', 'pending', 'pending']);
  expect(outcomesOf(await resultsOfCommand(['resume', study.root], study.root))).toEqual(outcomesOf(study));

  const resumed = await resultsOfCommand(['resume', study.root, '--set', `budget.${key}=${raised}`], study.root);
  expect([resumed.code, resumed.results.status, resumed.results.run.spent.cost]).toEqual([0, 'complete', 2]);
  expect(resumed.receipts().findLast(({ type }) => type === 'run-resumed').data.budget[key]).toBe(
    key === 'cost' ? 2 : 4000,
  );
});

test('with unknown usage a cost cap cannot hold, and the run says so', async () => {
  const { results, stderr } = await run({ repeats: 2, budget: { cost: 0.01 } });
  expect(results).toMatchObject({ status: 'complete', run: { spent: { cost: null, costKnown: false } } });
  expect(results.caveats.join()).toContain('the cost cap cannot hold');
  expect(stderr).toContain('cannot hold');
});

test('repeated faults pause the run, and the ledger keeps what they cost', async () => {
  const broke = scripted(
    `${FIX}; ${report({ type: 'usage', input: 1, output: 1, cost: 0.25 })}; ${report({ type: 'fault', reason: 'provider' })}`,
  );
  const study = await run({ arms: { broke }, repeats: 6 });
  expect([study.code, study.results.run.stopped]).toEqual([3, 'paused']);
  expect(outcomesOf(study)).toEqual(['fault', 'fault', 'fault', 'pending', 'pending', 'pending']);
  expect(study.results.arms.broke).toMatchObject({
    rate: null,
    ledger: { attempts: 6, retries: 3, usage: { cost: 1.5 } },
  });
});

test.each([1, 2])('a limit that ends hours from now pauses at once, with its time (%i attempts)', async (attempts) => {
  const resetsAt = new Date(Date.now() + 5 * 3600_000).toISOString();
  const limited = scripted(report({ type: 'fault', reason: 'rate-limit', resetsAt }));
  const study = await run({ arms: { limited }, repeats: 2, limits: { attempts } });
  expect(study.results.run).toMatchObject({ stopped: 'paused', resetsAt });
  expect(study.results.trials.map((trial) => trial.attempts.length)).toEqual([1, 0]);
});

import { beforeAll, expect, test } from 'vitest';
import { FIX, fairtrial, run, scripted } from '../support/study.js';

const event = (line) => `echo '${JSON.stringify(line)}' >> "$TRIAL_EVENTS"`;
const usage = event({ type: 'usage', input: 100, cacheRead: 900, cacheWrite: 0, output: 50, cost: 0.25 });
const FAULTS = ['rate-limit', 'auth', 'provider'];

let study;
beforeAll(async () => {
  const arms = {
    silent: scripted(FIX),
    metered: scripted(
      `${usage}; ${usage}; echo junk >> "$TRIAL_EVENTS"; ${event({ type: 'tool', command: 'ls' })}; ${FIX}`,
    ),
    roles: scripted(
      [
        event({ type: 'usage', model: 'big', input: 1, output: 2, cost: 0.5, at: '2026-08-27T10:00:00Z' }),
        event({ type: 'usage', model: 'big', input: 3, output: 4, cost: 0.25 }),
        event({ type: 'usage', model: 'small', role: 'consult', input: 5, output: 6, cost: 0 }),
      ].join('; '),
    ),
    absurd: scripted(`${usage}; echo '{"type":"usage","input":1e400,"output":1e308,"cost":1e400}' >> "$TRIAL_EVENTS"`),
    told: scripted(`echo $TRIAL_CELL $TRIAL_ARM $TRIAL_REPEAT $TRIAL_ATTEMPT $TRIAL_TURN $TRIAL_MODEL; cat`, {
      model: 'm',
    }),
    crashes: scripted(`${FIX}; exit 1`),
    killed: scripted(`${FIX}; kill -9 $$`),
    absent: scripted('no-such-agent'),
    'edits-then-127': scripted(`${FIX}; no-such-program`),
    recovers: scripted(
      `${usage}; if [ $TRIAL_ATTEMPT = 1 ]; then ${event({ type: 'fault', reason: 'provider' })}; else ${FIX}; fi`,
    ),
    ...Object.fromEntries(
      FAULTS.map((reason) => [reason, scripted(`${FIX}; ${event({ type: 'fault', reason })}; exit 1`)]),
    ),
  };
  study = await run({ arms, cell: { prompt: 'Fix {{this}} $(now).' } }, { args: ['-j', '2'] });
});

test('an empty reply is no fault, and usage that was not reported is unknown', () => {
  expect(study.trial('silent')).toMatchObject({ outcome: 'passed', usage: null });
});

test('usage lines add up, and a line that is no event is noted', () => {
  expect(study.trial('metered').usage).toEqual({ input: 200, cacheRead: 1800, cacheWrite: 0, output: 100, cost: 0.5 });
  expect(study.transcript('metered').map(({ type }) => type)).toEqual(['prompt', 'usage', 'usage', 'tool', 'notice']);
});

test('a usage line is one call, of a model and in a role', () => {
  const { data } = study.receipts().find((receipt) => receipt.type === 'turn' && receipt.data.byModel);
  expect(data.calls).toEqual([
    {
      model: 'big',
      role: 'lead',
      count: 2,
      cost: 0.75,
      tokens: [
        [1, 0, 0, 2],
        [3, 0, 0, 4],
      ],
    },
    { model: 'small', role: 'consult', count: 1, cost: 0, tokens: [[5, 0, 0, 6]] },
  ]);
  expect(study.trial('roles').metering.byModel).toMatchObject({ big: { input: 4 }, small: { input: 5 } });
  expect(study.transcript('roles')[1]).toMatchObject({ model: 'big', at: '2026-08-27T10:00:00.000Z' });
});

test('a count that no agent could have used is unknown, and the root passes its audit', async () => {
  expect(study.trial('absurd')).toMatchObject({ usage: { input: 100, output: 50 }, metering: { partial: true } });
  expect((await fairtrial(['audit', study.root])).code).toBe(0);
});

test('the command gets its variables, and the prompt as it was typed', () => {
  expect(study.evidence('told', 'turns/1.stdout')).toBe('value told 1 1 1 m\nFix {{this}} $(now).');
});

test('a crash fails the trial even with a correct diff, and earns no second attempt', () => {
  for (const arm of ['crashes', 'killed', 'edits-then-127']) {
    expect(study.trial(arm).attempts).toMatchObject([{ outcome: 'failed', reason: 'crashed' }]);
    expect(study.evidence(arm, 'full.diff')).toContain('+fixed');
  }
});

test('a command that does not exist is a fault, and has no rate', () => {
  expect(study.outcomes.absent).toBe('fault:cannot-start');
  expect(study.results.arms.absent).toMatchObject({ faults: 1, rate: null, bounds: [0, 1] });
  expect([study.results.status, study.code]).toEqual(['incomplete', 3]);
});

test.each(FAULTS)('a %s fault after edits keeps the diff', (reason) => {
  expect(study.outcomes[reason]).toBe(`fault:${reason}`);
  expect(study.evidence(reason, 'full.diff')).toContain('+fixed');
});

test('a fault earns a fresh attempt, and both are listed', () => {
  expect(study.trial('recovers').attempts.map(({ outcome }) => outcome)).toEqual(['fault', 'passed']);
});

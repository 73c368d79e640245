import { beforeAll, expect, test } from 'vitest';
import { FIX, run, scripted } from '../support/study.js';
import { put, waitFor } from './support.js';

const event = (line) => `echo '${JSON.stringify(line)}' >> "$TRIAL_EVENTS"`;
const uses = (input, role) => event({ type: 'usage', input, output: 0, role });
/** A captain whose worker does this only once the captain's turn is over. */
const captain = (work) =>
  scripted(
    `${uses(1000)}; ${put('jobs', [1])}; (${waitFor('go')}; ${work}; ${FIX}; ${put('jobs', [])}) >/dev/null 2>&1 &`,
  );
const phases = [
  { uses: 'agent' },
  { name: 'go', run: put('go', 1) },
  { name: 'wait', uses: 'await-quiescence', with: { quietFor: '0.3s', probes: { jobs: { file: 'jobs' } } } },
];

let study;
beforeAll(async () => {
  study = await run(
    {
      phases,
      services: { idle: { run: 'sleep 60', harvest: uses(7, 'service') } },
      metrics: {
        workers: { usage: 'tokens', role: 'worker' },
        firstTurn: { usage: 'tokens', phases: ['agent'] },
      },
      limits: { attempts: 1 },
      arms: {
        late: captain(`${uses(500_000, 'worker')}; ${event({ type: 'tool', command: 'git log --all', output: 'x' })}`),
        limited: captain(event({ type: 'fault', reason: 'rate-limit' })),
      },
    },
    { args: ['-j', '2'] },
  );
});

test('what workers and services report after the turn counts, up to the harvest', () => {
  expect(study.trial('late')).toMatchObject({
    outcome: 'passed',
    usage: { input: 501_007 },
    metering: { tokensKnown: true, byRole: { lead: { input: 1000 }, service: { input: 7 } } },
    metrics: { workers: 500_000, firstTurn: 1000 },
    reaches: [{ kind: 'sweep', returned: true }],
  });
  expect(study.results.run.spent.tokens).toBe(501_007 + 1007);
});

test('a fault that a worker reports is a fault, although the work would pass', () => {
  expect(study.outcomes.limited).toBe('fault:rate-limit');
});

test('the usage is a lower bound if the deadline cuts a worker off', async () => {
  const cut = await run({
    phases,
    metrics: { workers: { usage: 'tokens', role: 'worker' } },
    limits: { time: '3s' },
    arms: { slow: captain('sleep 60') },
  });
  expect(cut.trial()).toMatchObject({
    outcome: 'failed',
    metering: { tokensKnown: false },
    metrics: { workers: null },
  });
});

test("a command's empty turn is a fault only if its arm says so", async () => {
  const declared = (command) => scripted(command, { emptyTurn: 'fault' });
  const { outcomes } = await run({
    limits: { attempts: 1 },
    arms: {
      silent: declared('echo'),
      talks: declared('echo Later.'),
      acts: declared(`${event({ type: 'tool', command: FIX })}; ${FIX}`),
      undeclared: scripted('true'),
    },
  });
  expect(outcomes).toEqual({
    silent: 'fault:empty-turn',
    talks: 'failed:no-work',
    acts: 'passed',
    undeclared: 'failed:no-work',
  });
});

import { randomInt } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { hasSandbox } from '../support/programs.js';
import { listen } from '../support/servers.js';
import { FIX, fairtrial, inspect, makeStudy, resultsOfCommand, run, scripted, start, until } from '../support/study.js';
import { address, exposed, filesMatching, get, put, running, server, waitFor } from './support.js';

const KILL = 'kill $(cat "$TRIAL_STATE/pid"); sleep 0.5';
const fleet = { ...server, harvest: `${get('health')} > "$TRIAL_OUT/harvest.txt"` };
const harvested = (study, arm) => study.evidence(arm, 'out/harvest.txt');
/** Holds the arm `held` until it is approved. */
const HOLD = `import { defineStep, hold, ok } from 'fairtrial';
export default defineStep({ name: 'hold', stage: 'trial', run: ({ trial, history }) => (trial.arm === 'held' && !history.length ? hold('approval') : ok()) });`;

describe.for(['none', 'required'])('with sandbox: %s', (sandbox) => {
  describe.skipIf(sandbox === 'required' && !hasSandbox())("an attempt's service", () => {
    const mark = `600.${randomInt(1e9)}`;
    const PRIVATE = `ls "$TRIAL_STATE"; touch "$TRIAL_STATE/$TRIAL_ARM"; printf %s "$TRIAL_TOKEN" | cksum | tee "$TRIAL_STATE/sum"`;
    let study;
    beforeAll(async () => {
      // The worker prints after its turn has ended, which a closed pipe would kill it for.
      const worker = `(${waitFor('next')}; echo late; echo late >&2; ${FIX}; ${put('done', 1)}; sleep ${mark}) &`;
      study = await run(
        {
          isolation: { sandbox },
          services: { fleet },
          limits: { attempts: 1 },
          gates: [],
          phases: [
            { uses: 'agent' },
            { uses: './hold.mjs' },
            {
              name: 'next',
              run: `printf %s "$TRIAL_TOKEN" | cksum; ${put('next', 1)}; test $TRIAL_ARM != worker || ${waitFor('done')}`,
            },
          ],
          arms: {
            worker: scripted(`${PRIVATE}; echo "TOKEN=$TRIAL_TOKEN" | tee "$TRIAL_OUT/token.txt"; ${worker}`),
            held: scripted(`${PRIVATE}; echo "TOKEN=$TRIAL_TOKEN" > "$TRIAL_OUT/token.txt"; ${FIX}`),
            faults: scripted(`echo '{"type":"fault","reason":"provider"}' > "$TRIAL_EVENTS"`),
            breaks: scripted(`${FIX}; ${get('exit')}; sleep 0.5`),
            kills: scripted(KILL),
          },
        },
        { exposed, files: { 'hold.mjs': HOLD }, args: ['-j', '3'] },
      );
    });

    test('lets a worker live on between phases, and ends it with the attempt', () => {
      expect(study.outcomes.worker).toBe('passed');
      expect(running(mark)).toEqual([]);
    });

    test('has its own state and token', () => {
      const [first, second] = ['worker', 'held'].map((arm) => study.evidence(arm, 'turns/1.stdout').split('\n'));
      expect([first[0], second[0]]).toEqual(['pid', 'pid']);
      expect(first[1]).toMatch(/^\d+ 36$/);
      expect(first[1]).not.toBe(second[1]);
    });

    test('is harvested while it is up: after a pass, a fault and a hold', () => {
      expect(study.outcomes).toMatchObject({ faults: 'fault:provider', held: 'pending:held' });
      expect(['worker', 'faults', 'held'].map((arm) => harvested(study, arm))).toEqual(['up', 'up', 'up']);
    });

    test('that fails by itself is a fault, however good the work', () => {
      const detail = 'The service fleet exited with 7. out of order';
      expect(study.trial('breaks')).toMatchObject({ outcome: 'fault', reason: 'service-died', detail });
      expect(study.evidence('breaks', 'full.diff')).toContain('+fixed');
    });

    test('that the agent kills is no way out of the rate', () => {
      expect(study.outcomes.kills).toBe('failed:no-work');
      expect(study.trial('kills').notes).toEqual([
        'The service fleet was killed with SIGTERM.',
        expect.stringMatching(/^The harvest of fleet exited with 1/),
      ]);
    });

    test('starts again after a hold with the same token, which no evidence holds', async () => {
      expect((await fairtrial(['approve', study.root])).code).toBe(0);
      const resumed = await resultsOfCommand(['resume', study.root, '-j', '3'], study.root);
      expect(resumed.outcomes.held).toBe('passed');
      expect(resumed.evidence('held', 'turns/1.stdout')).toContain(resumed.evidence('held', 'steps/next/stdout.txt'));
      expect(resumed.evidence('held', 'services/fleet.log').match(/^token \[redacted\]$/gm)).toHaveLength(2);
      expect(resumed.evidence('held', 'out/token.txt')).toBe('TOKEN=[redacted]\n');
      expect(filesMatching(study.root, /(TOKEN=|token )[0-9a-f]{36}/)).toEqual([]);
      expect((await fairtrial(['audit', study.root])).code).toBe(0);
    });

    test('is harvested at the deadline and on Ctrl-C', async () => {
      const spec = { isolation: { sandbox }, services: { fleet }, gates: [] };
      const arms = { slow: scripted(`echo started; sleep ${mark}`) };
      const late = run({ ...spec, arms, limits: { time: '500ms' } }, { exposed });
      const { file, root } = makeStudy({ ...spec, arms }, { exposed });
      const { child, done } = start(['run', file, '--root', root, '--json']);
      await until(() => existsSync(join(root, 'trials/value/slow/1.1/turns/1.stdout')));
      child.kill('SIGINT');
      const { code, json } = await done;
      const stopped = inspect(root, json);
      expect([code, stopped.outcomes.slow, harvested(stopped, 'slow')]).toEqual([130, 'fault:interrupted', 'up']);
      expect([(await late).outcomes.slow, harvested(await late, 'slow')]).toEqual(['failed:deadline', 'up']);
      expect(running(mark)).toEqual([]);
    });
  });

  describe.skipIf(sandbox === 'required' && !hasSandbox())("a check's service", () => {
    const tested = (service) => ({ acceptance: { services: { app: { ...fleet, ...service } } } });
    // It runs the tree's code: value.txt says whether it starts, and whether it survives a request.
    const app = { ...fleet, run: `grep -q syntax value.txt && exit 1; ${fleet.run}` };
    const CHECK = `grep -q fixed value.txt || { ${get('exit')}; sleep 0.5; }; echo "# token $TRIAL_TOKEN"; sh "$@"`;
    let study;
    beforeAll(async () => {
      study = await run(
        ({ commits: [base, oracle] }) => ({
          isolation: { sandbox },
          checks: { acceptance: { run: CHECK, format: 'tap', services: { app } } },
          gates: ['red-at-base', 'green-with-oracle'].map((uses) => ({ uses, with: { runs: 1 } })),
          cells: [
            { id: 'value', base, oracle, prompt: 'Fix the value.' },
            {
              id: 'unready',
              base,
              oracle,
              prompt: 'Fix the value.',
              checks: tested({ run: 'echo no disk >&2; exit 4' }),
            },
          ],
          arms: {
            fixer: scripted(FIX),
            unstartable: scripted('echo syntax > value.txt'),
            crashing: scripted('echo other > value.txt'),
          },
        }),
        { files: exposed, args: ['-j', '3'] },
      );
    });

    test('is logged and harvested, and its token is redacted', () => {
      expect(study.outcomes.fixer).toBe('passed');
      expect(study.evidence('fixer', 'checks/acceptance/out/harvest.txt')).toBe('up');
      expect(study.evidence('fixer', 'checks/acceptance/services/app.log')).toContain('token [redacted]');
      expect(filesMatching(study.root, /token [0-9a-f]{36}/)).toEqual([]);
    });

    test('that never starts rejects the cell, while one that dies of the bug at base does not', () => {
      expect(study.results.cells).toMatchObject([
        { admitted: true },
        { reason: 'check-cannot-run', detail: expect.stringContaining('The service app exited with 4. no disk') },
      ]);
    });

    test("that only the agent's change breaks is the agent's failure", () => {
      expect(study.outcomes).toMatchObject({ unstartable: 'failed:tests', crashing: 'failed:tests' });
      expect(study.trial('crashing').detail).toContain('The service app exited with 7');
    });
  });
});

test('no agent starts beside a service that is mistyped, never ready, or answered for by a stranger', async () => {
  const stranger = await listen((_request, response) => response.end('up'));
  const cases = [
    [{ run: 'no-such-program', ready: { http: address('health') } }, /exited with 127.*no-such-program/],
    [{ run: 'sleep 600', ready: { run: 'echo warming; false', timeout: '300ms' } }, /not ready within 0.3 s.*warming/],
    [{ run: 'sleep 600', ready: { http: stranger.url } }, /something already answers.*\$TRIAL_PORT/],
  ];
  const spec = { isolation: { sandbox: 'none' }, limits: { attempts: 1 }, gates: [] };
  await Promise.all(
    cases.map(async ([service, words]) => {
      const study = await run({ ...spec, services: { service } });
      const detail = expect.stringMatching(words);
      expect(study.trial()).toMatchObject({ outcome: 'fault', reason: 'cannot-start', detail, turns: 0 });
    }),
  );
});

test('an agent that blinds the observer by killing the service has crashed', async () => {
  const probes = { runs: { http: address('runs') } };
  const phases = [{ uses: 'agent' }, { uses: 'await-quiescence', with: { probes, retryFor: '1s' } }];
  const study = await run({ services: { fleet }, gates: [], phases, arms: { kills: scripted(KILL) } }, { exposed });
  expect(study.trial()).toMatchObject({ outcome: 'failed', reason: 'crashed', attempts: [{}] });
  expect(study.trial().detail).toMatch(/killed with SIGTERM. The probe runs got no answer/);
});

test('once a service has failed, no further turn is paid for', async () => {
  const study = await run(
    {
      services: { fleet },
      gates: [],
      limits: { attempts: 1 },
      phases: [
        { uses: 'agent' },
        { run: 'while kill -0 $(cat "$TRIAL_STATE/pid"); do sleep 0.1; done; sleep 0.5' },
        { uses: 'agent' },
      ],
      arms: { breaks: scripted(`${get('exit')} || true`) },
    },
    { exposed },
  );
  expect(study.trial()).toMatchObject({
    reason: 'service-died',
    detail: 'The service fleet exited with 7. out of order',
    turns: 1,
  });
});

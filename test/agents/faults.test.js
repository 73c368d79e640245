import { once } from 'node:events';
import { beforeAll, describe, expect, test } from 'vitest';
import { hasCli, runScripts, runWithClis, scriptedArms, scriptedCli, THOROUGHLY_TESTED } from '../support/clis.js';
import { RESETS_AT } from '../support/model-server.js';
import { FIX } from '../support/study.js';

/** They start in half a second, and name the time at which a subscription's limit ends. */
const QUICK = ['codex', 'claude'];
const TWO_AT_A_TIME = ['--jobs', '2'];

for (const name of THOROUGHLY_TESTED) {
  describe.runIf(hasCli(name))(`${name}, when the scripted provider fails`, () => {
    const quick = QUICK.includes(name);
    let run, servers;

    beforeAll(async () => {
      const made = await scriptedArms(name, {
        limited: [{ error: 429 }],
        unauthorised: [{ error: 401 }],
        broken: [{ shell: FIX }, { error: 500 }],
        refused: [],
        empty: [{ empty: true }],
        ...(quick ? { full: [{ error: 'overflow' }], mute: [{ shell: FIX }, { empty: true }] } : {}),
        ...(quick ? {} : { subscription: [{ error: 'subscription' }] }),
      });
      servers = made.servers;
      await once(servers.refused.server.close(), 'close');
      run = await runWithClis({ arms: made.arms, limits: { attempts: 1 } }, { args: TWO_AT_A_TIME });
    });

    test("no error of the provider counts as the model's failure", () => {
      expect(run.outcomes).toMatchObject({
        limited: 'fault:rate-limit',
        unauthorised: 'fault:auth',
        broken: 'fault:provider',
        refused: 'fault:provider',
        empty: 'fault:empty-turn',
        ...(quick ? {} : { subscription: 'fault:rate-limit' }),
      });
      expect(run.code).toBe(3);
    });

    test('a fault after edits keeps the diff and the usage', () => {
      expect(run.evidence('broken', 'full.diff')).toContain('+fixed');
      expect(run.trial('broken').usage).toMatchObject(servers.broken.billed());
    });

    test('usage that nobody reported is unknown, and an empty turn is still paid for', () => {
      expect(run.trial('refused').usage).toBeNull();
      expect(run.trial('empty').usage).toMatchObject(servers.empty.billed());
    });

    if (quick)
      test("a full context is the agent's doing, and work with no last word is graded", () => {
        expect(run.outcomes).toMatchObject({ full: 'failed:crashed', mute: 'passed' });
      });

    test('a reply that the model did not finish is graded alike for every CLI, and so is a request that is too large', async () => {
      const ends = (reply) => [{ shell: FIX }, ...Array(6).fill(reply), { text: 'I give up.' }];
      const scripts = {
        declined: ends({ text: 'No.', stop: 'refused' }),
        capped: ends({ text: 'And then', stop: 'capped' }),
        malformed: ends({ malformed: true }),
        idle: [{ text: '', stop: 'refused' }],
        thoughts: [{ thinks: true }],
        // opencode answers this by compacting for as long as it is refused.
        ...(name === 'opencode' ? {} : { large: [{ shell: FIX }, { error: 413 }] }),
      };
      const { outcomes } = await runScripts(name, scripts, {}, { args: TWO_AT_A_TIME });
      expect({ large: 'failed:crashed', ...outcomes }).toEqual({
        declined: 'passed',
        capped: 'passed',
        malformed: 'passed',
        idle: 'failed:no-work',
        thoughts: 'fault:empty-turn',
        large: 'failed:crashed',
      });
    });

    test("a host that the sandbox refuses is named, and is not taken for the provider's 403", async () => {
      const { seat } = await scriptedCli(name, [], { baseUrl: 'https://models.invalid/v1' });
      const spec = { arms: { fenced: seat }, isolation: { network: ['other.invalid'] }, limits: { attempts: 1 } };
      const trial = (await runWithClis(spec)).trial();
      expect(trial).toMatchObject({ outcome: 'fault', reason: 'cannot-start' });
      expect(trial.detail).toContain('The sandbox refused models.invalid:443.');
    });

    test('a silent stream is given up as a fault', async () => {
      const silent = await runScripts(name, { silent: [{ silent: true }] }, {}, { env: { FAIRTRIAL_SILENCE: '2' } });
      expect(silent.trial()).toMatchObject({ outcome: 'fault', reason: 'provider', usage: null });
      expect(silent.trial().detail).toMatch(/Nothing came from the provider|timed out/);
    });

    if (quick)
      test("a subscription's limit pauses the run until it resets", async () => {
        const script = [{ error: 'subscription' }];
        const env = { CLAUDE_CODE_OAUTH_TOKEN: 'dummy-token-81d2c6' };
        const auth = name === 'claude' ? { auth: { env: 'CLAUDE_CODE_OAUTH_TOKEN' } } : {};
        const paused = await runScripts(
          name,
          { subscriber: { script, ...auth } },
          { repeats: 2 },
          { env, args: ['-j', '1'] },
        );
        expect(paused.code).toBe(3);
        expect(paused.results.trials).toMatchObject([
          { outcome: 'fault', reason: 'rate-limit' },
          { outcome: 'pending' },
        ]);
        expect(paused.results.run.stopped).toBe('paused');
        // codex names only the minute.
        const late = Date.parse(paused.results.run.resetsAt) / 1000 - RESETS_AT;
        expect(late).toBeGreaterThanOrEqual(0);
        expect(late).toBeLessThanOrEqual(60);
      });
  });
}

test.runIf(QUICK.every(hasCli))(
  "at the time limit, a hung command is the agent's doing and a wait is not",
  async () => {
    const hangs = [{ shell: 'sleep 600', input: { yield_time_ms: 30_000 } }];
    const seats = {
      codex: await scriptedCli('codex', hangs),
      claude: await scriptedCli('claude', [{ shell: 'tail -f /dev/null' }]),
      waiting: await scriptedCli('codex', [{ error: 429, retryAfter: 3600 }]),
    };
    const arms = Object.fromEntries(Object.entries(seats).map(([arm, { seat }]) => [arm, seat]));
    const options = { args: ['--jobs', '3'], env: { FAIRTRIAL_RETRIES: '3' } };
    const run = await runWithClis({ arms, limits: { attempts: 1, time: '15s' } }, options);

    expect(run.outcomes).toMatchObject({ codex: 'failed:deadline', claude: 'failed:deadline' });
    expect(run.trial('waiting').outcome).toBe('fault');
    for (const arm of QUICK) {
      expect(run.trial(arm)).toMatchObject({ usage: seats[arm].server.billed(), metering: { partial: true } });
      expect(run.transcript(arm).find(({ tool }) => tool === 'shell').command).toMatch(/sleep 600|tail -f/);
    }
  },
);

import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { hasSandbox } from '../support/programs.js';
import { FIX, fairtrial, makeStudy, resultsOfCommand, scripted, until, WORK } from '../support/study.js';
import {
  endings,
  filesHolding,
  filesIn,
  hasServers,
  PASSWORD,
  receiptsIn,
  STORE_KEY,
  startServers,
  WAIT,
  waitingOn,
} from './support.js';

const KEY = 'dummy-agent-key-0123456789';
const USAGE = `echo '{"type":"usage","input":100,"output":10,"cost":0.25}' >> "$TRIAL_EVENTS"`;
/** Only on the workers, and only on a first attempt, does an agent wait for the test. */
const waits = (run) => scripted(`if [ "$PAUSE$TRIAL_ATTEMPT" = on-a-worker1 ]; then ${WAIT}; fi; ${USAGE}; ${run}`);

const GRADER = `export default {
  name: 'lines', stage: 'grade',
  run: ({ change, save }) => (save('size.txt', String(change.full.length)), { status: 'ok', metrics: { bytes: change.full.length } }),
};`;

test.runIf(hasServers() && hasSandbox())(
  'three workers with separate disks give the outcomes of a local run, with one of them and the coordinator killed',
  async () => {
    const study = makeStudy(
      {
        isolation: { sandbox: 'required', secrets: ['AGENT_KEY', 'PAUSE'] },
        arms: {
          fixes: waits('"$TRIAL_INPUTS/tools/fix.sh"'),
          misses: waits('echo wrong > value.txt'),
          talks: waits(`env; echo kept > "$TRIAL_OUT/ünusual name.txt"; ${FIX}`),
          crashes: scripted('echo half > value.txt; exit 1'),
          oracle: { agent: 'oracle' },
          noop: { agent: 'noop' },
        },
        graders: [{ name: 'lines', uses: './lines.mjs' }],
      },
      { files: { 'lines.mjs': GRADER }, exposed: { 'tools/fix.sh': `#!/bin/sh\n${FIX}\n` } },
    );
    chmodSync(join(study.folder, 'tools/fix.sh'), 0o755);
    const servers = await startServers();
    const env = { AGENT_KEY: KEY, PAUSE: 'on-a-worker' };
    const [lost, early, late] = await Promise.all(
      ['lost', 'early', 'late'].map((name) => servers.worker(name, { env, blindTo: [study.dir, WORK] })),
    );

    // The coordinator has neither of the study's secrets.
    const first = servers.coordinator('run', study, { args: ['-j', '3'] });
    const [, releaseEarly, releaseLate] = await Promise.all([lost, early, late].map(waitingOn));
    await until(() => receiptsIn(study.root, 'turn-started').length === 3);
    lost.child.kill('SIGKILL');
    first.child.kill('SIGKILL');
    await first.ended();

    // One attempt ends while there is no coordinator, and its workspace stays. The other outlasts the restart.
    writeFileSync(releaseEarly, '');
    await early.says(/attempt 1: (passed|failed)/);
    expect(early.workspaces()).toHaveLength(1);
    const alone = await fairtrial(['resume', study.root]);
    expect([alone.code, alone.stderr]).toEqual([1, expect.stringContaining('Workers still have 3 attempts')]);

    const second = servers.coordinator('resume', study, { args: ['--patience', '8'] });
    await until(() => receiptsIn(study.root, 'verdict').length > 0);
    writeFileSync(releaseLate, '');
    const localRoot = join(study.dir, 'local');
    const [queued, local] = await Promise.all([
      second.ended(),
      resultsOfCommand(['run', study.file, '--root', localRoot], localRoot, { env: { ...env, PAUSE: 'not-here' } }),
    ]);

    expect(queued.code, queued.stderr).toBe(0);
    expect(queued.outcomes).toEqual({
      ...{ fixes: 'passed', misses: 'failed:tests', talks: 'passed', crashes: 'failed:crashed' },
      ...{ oracle: 'passed', noop: 'failed:no-work' },
    });
    const substance = (run) =>
      run.results.trials.map(({ arm, outcome, reason, flags, checks, usage, metrics }) => ({
        ...{ arm, outcome, reason, flags, checks, usage, bytes: metrics.bytes },
        diff: run.evidence(arm, 'full.diff'),
      }));
    expect(substance(queued)).toEqual(substance(local));
    expect(queued.evidence('talks', 'out/ünusual name.txt')).toBe('kept\n');
    expect((await fairtrial(['audit', study.root, '--json'])).json).toMatchObject({ ok: true, problems: [] });

    // Only the lost worker's trial was tried twice, and the workers started nothing that the ledger lacks.
    const retried = queued.results.trials.filter(({ attempts }) => attempts.length > 1);
    expect(retried.map(({ attempts }) => [endings(attempts)[0], attempts[0].workers[0].name, attempts.length])).toEqual(
      [['fault:interrupted', 'lost', 2]],
    );
    expect([lost, early, late].flatMap(({ text }) => text.match(/: started$/gm))).toHaveLength(7);
    expect(queued.results.run.workers.map(({ name }) => name).sort()).toEqual(['early', 'late', 'lost']);
    expect(queued.results.isolation).toMatchObject({ sandboxed: true, proofs: { held: 5, failed: 0 } });
    expect(queued.results.caveats.join()).not.toContain('machines of this run differ');

    expect(queued.evidence('talks', 'transcript.jsonl')).toContain('AGENT_KEY=[redacted]');
    expect(queued.evidence('talks', 'transcript.jsonl')).not.toContain('FAIRTRIAL_STORE');
    for (const secret of [KEY, PASSWORD, ...Object.values(STORE_KEY)]) {
      expect(filesHolding(study.root, secret)).toEqual([]);
      expect([first, second, lost, early, late].map(({ text }) => text).join()).not.toContain(secret);
    }

    await until(() => early.workspaces().length + late.workspaces().length === 0);
    expect(lost.workspaces()).toHaveLength(1);
    expect(filesIn(servers.bucket)).toEqual([]);
    // What is left of the run in Redis is the word to the lost worker, and that expires.
    const left = await servers.ask((redis) => redis.keys('fairtrial:[cmo]*'));
    expect(left).toEqual([expect.stringMatching(/^fairtrial:channel:/)]);
    expect(await servers.ask((redis) => redis.ttl(left[0]))).toBeGreaterThan(0);
  },
);

import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { FIX, fairtrial, makeStudy, resultsOfCommand, scripted, until } from '../support/study.js';
import { endings, filesHolding, hasServers, receiptsIn, STORE_KEY, startServers, WAIT, waitingOn } from './support.js';

/** It waits on its first attempt, after its edit. */
const SLOW = { arms: { fixer: scripted(`${FIX}; if [ $TRIAL_ATTEMPT = 1 ]; then ${WAIT}; fi`) } };
/** A grader that never ends on a worker with STALL set. */
const STALLING = {
  files: {
    'stall.mjs': `export default { name: 'stall', stage: 'grade', run: () => new Promise((end) => process.env.STALL || end({ status: 'ok' })) };`,
  },
};
const graders = [{ name: 'stall', uses: './stall.mjs' }];
const grading = (study) => until(() => receiptsIn(study.root, 'started').some(({ step }) => step === 'stall'));
const names = ({ workers }) => workers.map(({ name }) => name);

describe.runIf(hasServers())('on a queue', () => {
  let servers;
  beforeAll(async () => {
    servers = await startServers();
  });

  test('captured work whose worker is lost is only graded again, and a withheld diff only where it lies', async () => {
    const env = { AGENT_KEY: 'dummy-agent-key-0123456789' };
    const arms = { plain: scripted(FIX), leaks: scripted(`${FIX}; echo "$AGENT_KEY" > key.txt`) };
    const study = makeStudy({ arms, graders, isolation: { secrets: ['AGENT_KEY'] } }, STALLING);
    const doomed = await servers.worker('doomed', { env: { ...env, STALL: '1' }, args: ['-j', '2'] });
    const run = servers.coordinator('run', study, { args: ['--patience', '6'] });
    await until(() => receiptsIn(study.root, 'started').filter(({ step }) => step === 'stall').length === 2);
    doomed.child.kill('SIGKILL');
    expect(filesHolding(servers.bucket, env.AGENT_KEY)).toEqual([]);

    // Grading needs no key.
    await servers.worker('other');
    await run.says(
      /other declines to grade value leaks #1. The diff holds a secret, so it never left the worker doomed/,
    );
    await run.says(/plain #1: passed/);
    await servers.worker('revived', { work: doomed.work });
    const ended = await run.ended();
    expect(ended.outcomes).toEqual({ plain: 'passed', leaks: 'passed' });
    expect(ended.results.trials.map(({ attempts }) => attempts.map(names))).toEqual([
      [['doomed', 'other']],
      [['doomed', 'revived']],
    ]);
    expect(receiptsIn(study.root, 'turn')).toHaveLength(2);
    expect(ended.trial('leaks').flags).toEqual(['secret-in-diff']);
    expect(ended.trial('leaks').notes).toEqual([expect.stringContaining('work folder of the worker doomed')]);
    expect(filesHolding(study.root, env.AGENT_KEY)).toEqual([]);
    expect((await fairtrial(['audit', study.root])).code).toBe(0);
  });

  test('Ctrl-C on the coordinator stops the agent and brings its diff home, and the worker goes on listening', async () => {
    const study = makeStudy(SLOW);
    const worker = await servers.worker('one');
    const run = servers.coordinator('run', study);
    await waitingOn(worker);
    run.child.kill('SIGINT');
    const stopped = await run.ended();
    expect([stopped.code, stopped.outcomes]).toEqual([130, { fixer: 'fault:interrupted' }]);
    expect(stopped.evidence('fixer', 'full.diff')).toContain('+fixed');

    const resumed = await servers.coordinator('resume', study).ended();
    expect(endings(resumed.trial().attempts)).toEqual(['fault:interrupted', 'passed']);
  });

  test('Ctrl-C on a worker sends its work first, and another takes the next attempt', async () => {
    const study = makeStudy(SLOW);
    const leaving = await servers.worker('leaving');
    const run = servers.coordinator('run', study);
    await waitingOn(leaving);
    leaving.child.kill('SIGINT');
    expect((await leaving.exit)[0]).toBe(130);
    expect(leaving.text).toContain('leaving took 1 attempt.');

    await servers.worker('next');
    const ended = await run.ended();
    const { attempts } = ended.trial();
    expect([endings(attempts), attempts.map(names)]).toEqual([
      ['fault:interrupted', 'passed'],
      [['leaving'], ['next']],
    ]);
    expect(ended.read(attempts[0].dir, 'full.diff')).toContain('+fixed');
  });

  test('an attempt outlasts a store that is down and a Redis that forgets everything', async () => {
    const study = makeStudy(SLOW);
    const worker = await servers.worker('steady');
    const run = servers.coordinator('run', study);
    const release = await waitingOn(worker);
    await servers.s3.stop();
    writeFileSync(release, '');
    await run.says(/steady cannot deliver its evidence. The store at \S+ cannot be used \(ECONNREFUSED\)/);
    await servers.redis.stop();
    await run.says(/Redis at redis:\/\/127.0.0.1:\d+ cannot be used/);
    expect(worker.workspaces()).toHaveLength(1);

    await Promise.all([servers.redis.start(), servers.s3.start()]);
    const ended = await run.ended();
    expect([ended.code, endings(ended.trial().attempts)]).toEqual([0, ['passed']]);
    await until(() => worker.workspaces().length === 0);
  });

  test('a worker that is lost before its phases end leaves the cost unknown, not zero', async () => {
    const usage = `echo '{"type":"usage","input":1,"output":1,"cost":1}' >> "$TRIAL_EVENTS"`;
    const phases = [{ name: 'wait', run: `if [ $TRIAL_ATTEMPT = 1 ]; then ${WAIT}; fi` }, { uses: 'agent' }];
    const study = makeStudy({ phases, arms: { fixer: scripted(`${usage}; ${FIX}`) }, limits: { attempts: 1 } });
    const worker = await servers.worker('gone');
    const run = servers.coordinator('run', study);
    await waitingOn(worker);
    for (const { child } of [worker, run]) child.kill('SIGKILL');
    await run.ended();
    const ended = await resultsOfCommand(['resume', study.root, '--abandon'], study.root);
    expect(endings(ended.trial().attempts)).toEqual(['fault:interrupted', 'passed']);
    expect(ended.results.run.spent).toMatchObject({ cost: 1, costKnown: false });
  });

  test('evidence that differs from its digest never enters the root, and the worker keeps its own', async () => {
    const study = makeStudy(SLOW);
    const worker = await servers.worker('honest');
    const run = servers.coordinator('run', study);
    const release = await waitingOn(worker);
    run.child.kill('SIGKILL');
    await run.ended();
    writeFileSync(release, '');
    await worker.says(/attempt 1: passed/);

    const elsewhere = ['resume', study.root, '--queue', servers.queue, '--store', `${servers.store}/other`];
    expect((await fairtrial(elsewhere, { env: STORE_KEY })).stderr).toContain('knows none of it');

    const id = receiptsIn(study.root, 'run-started')[0].data.id;
    const [diff] = filesHolding(servers.bucket, '+fixed').filter((file) => file.includes(`${id}-`));
    writeFileSync(diff, readFileSync(diff, 'utf8').replace('+fixed', '+fixxx'));
    const ended = await servers.coordinator('resume', study).ended();
    expect(endings(ended.trial().attempts)).toEqual(['fault:interrupted', 'passed']);
    expect(ended.trial().attempts[0].detail).toContain('differs from its digest');
    expect(filesHolding(study.root, '+fixxx')).toEqual([]);
    const [, kept] = await worker.says(/it is kept at (\S+)\n/);
    await fairtrial(['clean'], { env: { FAIRTRIAL_WORK: worker.work } });
    expect(readFileSync(join(kept, 'evidence/full.diff'), 'utf8')).toContain('+fixed');
  });

  test('--abandon gives up on the workers, on the record, and the run can end with no queue', async () => {
    const study = makeStudy({ graders }, STALLING);
    const worker = await servers.worker('gone', { env: { STALL: '1' } });
    const run = servers.coordinator('run', study);
    await grading(study);
    for (const { child } of [worker, run]) child.kill('SIGKILL');
    await run.ended();

    const ended = await resultsOfCommand(['resume', study.root, '--abandon'], study.root);
    expect(endings(ended.trial().attempts)).toEqual(['passed']);
    expect(receiptsIn(study.root, 'lost').map(({ data }) => data.detail)).toEqual(['The worker gone was abandoned.']);
    expect(ended.results.run.sittings.map(({ queued, jobs }) => [queued, jobs])).toEqual([
      [true, 16],
      [false, 1],
    ]);
    expect(existsSync(join(study.root, ended.trial().dir, 'checks'))).toBe(true);
  });
});

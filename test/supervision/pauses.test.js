import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { FIX, fairtrial, makeStudy, resultsOfCommand, run, scripted, start, until } from '../support/study.js';
import { CHECKS, journalOf, promptsOf, supervised } from './support.js';

const BASICS = { isolation: { sandbox: 'none' }, gates: [] };
const FINDING = `echo '{"findings": [{"level": "must", "text": "Fix the value."}]}'`;
const CLEAN = `echo '{"findings": []}'`;
const LIMITED = `echo '{"type":"fault","reason":"rate-limit"}' >> "$TRIAL_EVENTS"`;
/** Its home shows whether the second turn follows the first. */
const lead = scripted(`if [ -f "$HOME/began" ]; then ${FIX}; else touch "$HOME/began"; echo draft > value.txt; fi`);
const reviewed = (second) => [
  { uses: 'agent' },
  {
    uses: 'review',
    with: { seats: { first: scripted(`grep -q fixed value.txt && ${CLEAN} || ${FINDING}`), second: scripted(second) } },
  },
];
const resume = ({ root }) => resultsOfCommand(['resume', root], root);
const turnsOf = (study, seat) => study.receipts().filter(({ type, data }) => type === 'turn' && data.seat === seat);
const workspaceOf = (study, arm) =>
  study.receipts().find((receipt) => receipt.type === 'attempt-started' && receipt.arm === arm).data.scratch;

test("a reviewer's fault costs only its own review, and resume goes on from that round", async () => {
  const credit = join(tempDir(), 'credit');
  const second = `if grep -q fixed value.txt && [ ! -f ${credit} ]; then ${LIMITED}; else ${CLEAN}; fi`;
  const study = await run({ ...BASICS, phases: reviewed(second), arms: { lead, lost: lead } });
  expect(study.code).toBe(3);
  expect(study.trial('lead')).toMatchObject({ outcome: 'fault', reason: 'rate-limit', turns: 2, attempts: [{}] });
  expect(study.trial('lead').detail).toMatch(/^The reviewer second gave no review.*work is kept/);
  await fairtrial(['clean']);
  rmSync(workspaceOf(study, 'lost'), { recursive: true });

  writeFileSync(credit, '');
  const resumed = await resume(study);
  const trial = resumed.trial('lead');
  expect(trial).toMatchObject({ outcome: 'passed', turns: 2, attempts: [{}] });
  expect(trial.reviews.map(({ decision, seats }) => [decision, ...seats].join())).toEqual([
    'loop,first,second',
    'converged,first,second',
  ]);
  expect(turnsOf(resumed, 'first').filter(({ arm }) => arm === 'lead')).toHaveLength(2);
  // One retry within the run, and the resume.
  expect(trial.journal).toMatchObject(Array(2).fill({ kind: 'fault', owner: 'infra', to: expect.any(String) }));
  expect(trial.checkDetails.acceptance.dir).toBe(`${trial.dir}/checks/acceptance`);
  expect(existsSync(workspaceOf(study, 'lead'))).toBe(false);

  // With its workspace gone, a paused trial starts afresh.
  expect(resumed.trial('lost')).toMatchObject({ outcome: 'passed', attempts: [{ outcome: 'fault' }, {}] });
  expect(resumed.trial('lost').journal.map(({ to }) => to)).not.toContain(null);
  expect((await fairtrial(['audit', study.root])).code).toBe(0);
});

test("a fault in the arm's own turn, or one that ends work in the background, still takes a fresh attempt", async () => {
  const [own, background] = await Promise.all([
    run({ ...BASICS, phases: reviewed(CLEAN), arms: { lead: scripted(`[ $TRIAL_TURN = 1 ] || ${LIMITED}`) } }),
    run({
      ...BASICS,
      phases: [...reviewed('exit 1'), { uses: 'await-quiescence', with: { probes: { jobs: { file: 'jobs' } } } }],
    }),
  ]);
  expect(own.trial().attempts).toMatchObject([{ reason: 'rate-limit' }, { reason: 'rate-limit' }]);
  expect(background.trial().attempts).toMatchObject([{ reason: 'reviewer' }, { reason: 'reviewer' }]);
});

/** Stops a run where `spec` has put its wait, and resumes it. */
async function stopAndResume(signal, spec) {
  const marks = tempDir();
  const wait = `touch ${marks}/waiting; until [ -f ${marks}/go ]; do sleep 0.05; done`;
  const study = makeStudy({ ...BASICS, arms: { lead }, ...spec(wait) });
  const { child, done } = start(['run', study.file, '--root', study.root]);
  await until(() => existsSync(join(marks, 'waiting')));
  child.kill(signal);
  await done;
  writeFileSync(join(marks, 'go'), '');
  const resumed = await resume(study);
  expect(resumed.trial()).toMatchObject({ outcome: 'passed', turns: 2, attempts: [{}] });
  expect(journalOf(resumed.trial(), 'stopped')).toMatchObject([{ owner: 'infra', to: expect.any(String) }]);
  expect((await fairtrial(['audit', study.root])).code).toBe(0);
  return resumed;
}

test.each(['SIGINT', 'SIGKILL'])("after %s in a reviewer's turn, only that reviewer is asked again", async (signal) => {
  const services = { idle: { run: 'sleep 600' } };
  const resumed = await stopAndResume(signal, (wait) => ({ services, phases: reviewed(`${wait}; ${CLEAN}`) }));
  expect(turnsOf(resumed, 'first')).toHaveLength(2);
});

test('after Ctrl-C in the check between two turns, the phase goes on', async () => {
  const resumed = await stopAndResume('SIGINT', (wait) => ({
    checks: { ...CHECKS, suite: { run: `if grep -q draft value.txt; then ${wait}; fi; ${CHECKS.suite.run}` } },
    phases: [supervised()],
  }));
  expect(promptsOf(resumed, 'lead').map(({ kind }) => kind)).toEqual(['prompt', 'send-back']);
});

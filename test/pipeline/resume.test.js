import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { FIX, fairtrial, makeStudy, resultsOfCommand, run, scripted, start, until } from '../support/study.js';

const isolation = { sandbox: 'none' };

/** Starts a run whose first attempt edits, then waits for `release`. */
async function startWaiting() {
  const marks = tempDir();
  const wait = `: > ${marks}/started; until [ -e ${marks}/go ]; do sleep 0.05; done`;
  const study = makeStudy(
    {
      isolation,
      repeats: 2,
      cell: { prompt: { file: 'prompt.md' } },
      arms: { fixer: scripted(`echo draft > draft.txt; ${wait}; sh "$TRIAL_INPUTS/agent.sh"`) },
    },
    { files: { 'prompt.md': 'As pinned.' }, exposed: { 'agent.sh': `cat; ${FIX}` } },
  );
  const started = start(['run', study.file, '--root', study.root, '--json']);
  await until(() => existsSync(join(marks, 'started')));
  return { ...study, ...started, release: () => writeFileSync(join(marks, 'go'), '') };
}

test('a live run holds its lock, and deleting its study and repository changes nothing', async () => {
  const { root, folder, repo, done, release } = await startWaiting();
  const [second, status] = await Promise.all([fairtrial(['resume', root]), fairtrial(['status', root, '--json'])]);
  rmSync(folder, { recursive: true });
  rmSync(repo.dir, { recursive: true });
  release();
  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining('is in use by process') });
  expect(status.json.trials.map(({ outcome }) => outcome)).toEqual(['pending', 'pending']);
  expect((await done).json.arms.fixer.passed).toBe(2);
});

test.each([
  ['SIGINT', 130],
  ['SIGTERM', 143],
])('%s keeps the edits and exits %i, and resume follows the snapshot', async (signal, code) => {
  const { root, folder, child, done, release } = await startWaiting();
  child.kill(signal);
  const stopped = await done;
  expect(stopped.code).toBe(code);
  expect(stopped.json.trials).toMatchObject([{ outcome: 'fault', reason: 'interrupted' }, { outcome: 'pending' }]);

  for (const name of ['prompt.md', 'agent.sh', 'study.yaml']) writeFileSync(join(folder, name), 'exit 1');
  release();
  const resumed = await resultsOfCommand(['resume', root], root);
  expect([resumed.code, resumed.results.arms.fixer.passed]).toEqual([0, 2]);
  expect(resumed.read(resumed.trial().attempts[0].dir, 'full.diff')).toContain('+draft');
  expect(resumed.evidence('fixer', 'turns/1.stdout')).toBe('As pinned.');
  expect((await fairtrial(['audit', root])).code).toBe(0);
});

test('repeated faults pause the run, and resume gives them fresh attempts', async () => {
  const credit = join(tempDir(), 'credit');
  const broke = `echo '{"type":"fault","reason":"auth"}' >> "$TRIAL_EVENTS"`;
  const study = await run({
    isolation,
    repeats: 4,
    limits: { attempts: 1 },
    arms: { fixer: scripted(`${FIX}; test -e ${credit} || ${broke}`) },
  });
  expect(study.results.trials.map(({ outcome }) => outcome)).toEqual(['fault', 'fault', 'fault', 'pending']);
  expect(study.code).toBe(3);
  writeFileSync(credit, '');
  expect((await resultsOfCommand(['resume', study.root], study.root)).results.arms.fixer.passed).toBe(4);
});

test('a spent budget stops the run until resume raises it', async () => {
  const spend = `echo '{"type":"usage","input":1,"output":1,"cost":1}' >> "$TRIAL_EVENTS"`;
  const { root, code, results } = await run({
    repeats: 2,
    budget: { cost: 1 },
    arms: { fixer: scripted(`${spend}; ${FIX}`) },
  });
  expect([code, results.arms.fixer.passed]).toEqual([3, 1]);
  expect((await fairtrial(['resume', root])).code).toBe(3);
  expect((await fairtrial(['resume', root, '--set', 'repeats=1'])).code).toBe(2);
  const raised = await resultsOfCommand(['resume', root, '--set', 'budget.cost=5'], root);
  expect([raised.code, raised.results.arms.fixer.passed]).toEqual([0, 2]);
});

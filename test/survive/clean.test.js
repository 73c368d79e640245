import { existsSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempDir, writeFiles } from '../support/files.js';
import { FIX, fairtrial, makeStudy, resultsOfCommand, run, scripted, start, until } from '../support/study.js';

const isolation = { sandbox: 'none' };
const kindsOf = (items) => items.map(({ kind }) => kind);

function workFolder() {
  const work = writeFiles(tempDir(), { 'cache/built/abc/file': '', 'withheld/abc': '', 'attempts/notes.txt': 'mine' });
  const env = { FAIRTRIAL_WORK: work };
  return { work, env, clean: async (...flags) => (await fairtrial(['clean', '--json', ...flags], { env })).json };
}

/** Starts a run, and waits until its agent, or its check of the agent's work, hangs until `release`. */
async function startHanging(who, env) {
  const marks = tempDir();
  const hang = `: > ${marks}/started; until [ -e ${marks}/go ]; do sleep 0.05; done`;
  const check = `echo begun >&2; ${who === 'check' ? `if [ -e draft.txt ]; then ${hang}; fi; ` : ''}sh "$@"`;
  const study = makeStudy({
    isolation,
    arms: { fixer: scripted(`echo draft > draft.txt; ${FIX}; ${who === 'agent' ? hang : ''}`) },
    checks: { acceptance: { run: check, format: 'tap' } },
  });
  const { child, done } = start(['run', study.file, '--root', study.root], { env });
  await until(() => existsSync(join(marks, 'started')));
  const kill = async () => {
    child.kill('SIGKILL');
    await done;
    writeFileSync(join(marks, 'go'), '');
  };
  return { ...study, kill };
}

test("a live run loses nothing, and a dead one's uncaptured work stays for resume", async () => {
  const { work, env, clean } = workFolder();
  const { root, kill } = await startHanging('agent', env);
  const live = await clean();
  expect([live.removed, kindsOf(live.kept)]).toEqual([[], ['bench', 'cache', 'workspace', 'withheld']]);
  await kill();

  const planned = await clean('--dry-run');
  expect(kindsOf(planned.removed)).toEqual(['bench', 'cache']);
  expect(planned.removed.every(({ path }) => existsSync(path))).toBe(true);
  const { stdout } = await fairtrial(['clean'], { env });
  expect(stdout).toContain(`Its work is not captured. "fairtrial resume ${root}" captures it.`);
  expect(stdout).toContain(`Removed 1 bench and 1 cache from ${work}.`);
  expect([readdirSync(join(work, 'benches')), readdirSync(join(work, 'cache/built'))]).toEqual([[], []]);

  const resumed = await resultsOfCommand(['resume', root], root, { env });
  expect(resumed.read(resumed.trial().attempts[0].dir, 'full.diff')).toContain('+draft');
  expect([readdirSync(join(work, 'attempts')), readdirSync(join(work, 'withheld'))]).toEqual([['notes.txt'], ['abc']]);
});

test('a captured workspace goes, but only while its root has the diff', async () => {
  const { env, clean } = workFolder();
  const { root, kill } = await startHanging('check', env);
  await kill();
  for (const path of [root, join(root, 'trials/value/fixer/1.1/full.diff')]) {
    renameSync(path, `${path}.away`);
    expect(kindsOf((await clean()).kept)).toContain('workspace');
    renameSync(`${path}.away`, path);
  }
  expect(kindsOf((await clean()).removed)).toEqual(['workspace']);
  const resumed = await resultsOfCommand(['resume', root], root, { env });
  expect(resumed.trial().attempts).toMatchObject([{ outcome: 'passed' }]);
  expect(resumed.evidence('fixer', 'checks/acceptance/stderr.txt')).toBe('begun\n');
});

test('a bench that a kill left without its lock stays a while, and holds nothing else back', async () => {
  const { work, clean } = workFolder();
  writeFiles(work, { 'benches/0123456789ab/file': '', 'attempts/0123456789ab/file': '' });
  const { removed, kept } = await clean();
  expect(kindsOf(removed)).toEqual(['cache', 'workspace']);
  expect(kindsOf(kept)).toEqual(['bench', 'withheld']);
});

test('a held workspace stays, though its work is captured', async () => {
  const { env, clean } = workFolder();
  const step = "export default { name: 'wait', stage: 'trial', run: () => ({ status: 'hold', reason: 'approval' }) };";
  await run({ isolation, phases: [{ uses: 'agent' }, { uses: './wait.mjs' }] }, { env, files: { 'wait.mjs': step } });
  expect((await clean()).kept).toContainEqual(expect.objectContaining({ why: expect.stringContaining('is held') }));
});

test('with no work folder there is nothing to do, and none is made', async () => {
  const work = join(tempDir(), 'absent');
  const { code, stdout } = await fairtrial(['clean'], { env: { FAIRTRIAL_WORK: work } });
  expect([code, stdout, existsSync(work)]).toEqual([0, `Nothing to remove in ${work}.\n`, false]);
});

test("run takes no folder of a user's for the remains of a run that never began", async () => {
  const { file } = makeStudy();
  for (const files of [{ 'study/notes.md': '' }, { 'study/notes.md': '', 'lock/key': '' }]) {
    const root = tempDir(files);
    expect((await fairtrial(['run', file, '--root', root])).stderr).toContain('is not an empty folder');
    expect(existsSync(join(root, 'study/notes.md'))).toBe(true);
  }
});

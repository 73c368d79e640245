import { cpSync, existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { FIX, fairtrial, makeStudy, resultsOfCommand, run, scripted, start, until } from '../support/study.js';

/** A run whose agent is at work, and stays so until `release`. */
async function liveRun() {
  const signals = tempDir();
  const wait = `touch ${signals}/began; until [ -e ${signals}/go ]; do sleep 0.05; done; ${FIX}`;
  const { file, root } = makeStudy({ isolation: { sandbox: 'none' }, arms: { slow: scripted(wait) } });
  const { done } = start(['run', file, '--root', root, '--json']);
  await until(() => existsSync(join(signals, 'began')));
  return { root, done, release: () => writeFileSync(join(signals, 'go'), '') };
}

test('a copy of a live root cannot be resumed, and the run is unharmed', async () => {
  const { root, done, release } = await liveRun();
  cpSync(root, `${root}-copy`, { recursive: true, filter: (path) => !path.endsWith('.tmp') });
  expect(await fairtrial(['resume', `${root}-copy`])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('is a copy'),
  });
  release();
  expect((await done).json.trials).toMatchObject([{ outcome: 'passed', attempts: [{}] }]);
});

test('a live root that is renamed stops, leaves nothing at the old place, and resumes at the new', async () => {
  const { root, done, release } = await liveRun();
  const moved = `${root}-moved`;
  renameSync(root, moved);
  expect(await done).toMatchObject({ code: 3, stderr: expect.stringContaining('was moved') });
  expect(existsSync(root)).toBe(false);
  release();
  expect((await resultsOfCommand(['resume', moved], moved)).trial().outcome).toBe('passed');
  expect((await fairtrial(['audit', moved])).code).toBe(0);
});

test('a root recovers from a killed amendment, an empty HEAD and a blank last line', async () => {
  const { root } = await run({});
  const log = join(root, 'receipts.jsonl');
  const caveat = ['amend', 'caveat', root, 'It was slow.', '--reason', 'Seen.'];
  await fairtrial(caveat);
  // As if it had been killed before it wrote the results.
  rmSync(join(root, 'results.json'));
  expect((await fairtrial(caveat)).code).toBe(0);
  expect(JSON.parse(readFileSync(join(root, 'results.json'), 'utf8')).amendments).toHaveLength(1);

  writeFileSync(join(root, 'HEAD'), '');
  writeFileSync(log, `${readFileSync(log, 'utf8')}\n`);
  expect((await fairtrial(['resume', root])).code).toBe(0);
  expect(await fairtrial(['audit', root])).toMatchObject({ code: 0, stdout: expect.stringContaining('HEAD was lost') });
});

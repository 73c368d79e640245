import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { contentsOf } from '../support/contents.js';
import { tempDir } from '../support/files.js';
import { BASE, CLI, fairtrial, makeStudy } from '../support/study.js';

test('--check lists every unmet prerequisite with the plan, and writes nothing', async () => {
  const { dir, folder, file, root } = makeStudy(
    { isolation: { secrets: ['NEVER_SET'], mounts: ['/no/such/mount'] }, cell: { oracle: 'f'.repeat(40) } },
    { files: { 'input.txt': 'pinned' } },
  );
  writeFileSync(join(folder, 'input.txt'), 'edited');
  const [before, work] = [contentsOf(dir), tempDir()];
  const checked = await fairtrial(['run', file, '--root', root, '--check', '--json'], {
    env: { FAIRTRIAL_WORK: work },
  });
  expect(checked).toMatchObject({ code: 1, json: { ok: false, plan: { cells: ['value'] } } });
  for (const named of ['NEVER_SET', '/no/such/mount', 'ffffffff', 'input.txt']) expect(checked.stderr).toContain(named);
  expect([contentsOf(dir), readdirSync(work), existsSync(root)]).toEqual([before, [], false]);
});

test('a wrong pin stops the run before anything starts', async () => {
  const { folder, file, root } = makeStudy({}, { files: { 'input.txt': 'pinned' } });
  writeFileSync(join(folder, 'input.txt'), 'edited');
  expect(await fairtrial(['run', file, '--root', root])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('input.txt'),
  });
  expect(existsSync(root)).toBe(false);
});

const { file, folder, root } = makeStudy();
const junk = tempDir({ 'bad.yaml': 'cells: [', 'receipts.jsonl': 'junk\n' });
test.each([
  ['an unknown command', 2, ['frobnicate']],
  ['a missing study', 2, ['run', 'absent.yaml']],
  ['broken YAML', 2, ['validate', join(junk, 'bad.yaml')]],
  ['no jobs', 2, ['run', file, '-j', '0']],
  ['an unknown arm', 2, ['run', file, '--root', root, '--arm', 'nobody']],
  ['a root in use', 1, ['run', file, '--root', folder]],
  ['a root under a file', 1, ['run', file, '--root', join(file, 'root')]],
  ['a folder that is no root', 2, ['resume', folder]],
  ['a broken record', 1, ['status', junk]],
  ['a missing worktree', 2, ['verify', file, '--worktree', 'absent']],
])('%s exits %i with words, JSON and no stack trace', async (_, code, args) => {
  const ended = await fairtrial([...args, '--json']);
  expect(ended).toMatchObject({ code, json: { ok: false, problems: expect.arrayContaining([expect.anything()]) } });
  expect(ended.stderr).toMatch(/\w/);
  expect(ended.stderr).not.toMatch(/^\s+at |fault in fairtrial|\bE[A-Z]{4,}:/m);
});

test.each([
  ['fixed\n', 0, 'passed'],
  ['wrong\n', 1, 'failed'],
])('verify grades a plain folder whose value is %j, and only reads it', async (value, code, outcome) => {
  const tree = tempDir({ ...BASE, 'value.txt': value });
  const before = contentsOf(tree);
  const verified = await fairtrial(['verify', file, '--worktree', tree, '--json']);
  expect(verified).toMatchObject({ code, json: { outcome, changed: ['value.txt'] } });
  expect(contentsOf(tree)).toEqual(before);
});

test.each([
  ['is empty', '\ufeff \n'],
  ['is not UTF-8 text', Buffer.from('Fix the café.', 'latin1')],
  ['is not UTF-8 text', Buffer.from('Fix it.', 'utf16le')],
])('a prompt file that %s is refused wherever it is named', async (cause, content) => {
  const prompt = { file: 'prompt.md' };
  const study = makeStudy(
    { cell: { prompt }, phases: [{ uses: 'agent', with: { prompt } }] },
    { files: { 'prompt.md': content } },
  );
  const { code, json } = await fairtrial(['run', study.file, '--root', study.root, '--json']);
  expect([code, ...json.problems.map(({ message }) => message)]).toEqual([
    2,
    `cells[0].prompt.file names prompt.md, which ${cause}.`,
    `phases[0].with.prompt.file names prompt.md, which ${cause}.`,
  ]);
});

test.each([
  ['a full device', 'schema > /dev/full'],
  ['a full device, of the help', '--help > /dev/full'],
  ['a file with room for a part of it', 'schema > out.json'],
])('output to %s is an error', (_, line) => {
  const script = `trap '' XFSZ; ulimit -f 1; "$0" "$1" ${line}`;
  const ended = spawnSync('sh', ['-c', script, process.execPath, CLI], { cwd: tempDir(), encoding: 'utf8' });
  expect(ended).toMatchObject({ status: 1, stderr: expect.stringContaining('could not be written in full') });
});

test('a reader that wants no more is no error', () => {
  const script = '{ "$0" "$1" schema results; echo $? >&2; } | head -c 1';
  expect(spawnSync('sh', ['-c', script, process.execPath, CLI], { encoding: 'utf8' }).stderr).toBe('0\n');
});

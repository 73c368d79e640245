import { renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { commit, git, makeRepo, tempDir, writeFiles } from '../support/files.js';
import { baselineOf, copyOf, trial } from './support.js';

let baseline;
beforeAll(async () => {
  baseline = await baselineOf(makeRepo([{ a: '0' }, { a: '1' }]).dir);
});

const subjects = ({ commits }) => commits.map(({ subject }) => subject);
const on = (day) => ({ GIT_COMMITTER_DATE: `2030-01-0${day}T00:00:00Z` });

test.each([
  ['loose', () => {}],
  ['packed', (dir) => git(dir, ['gc', '-q'])],
])('commits on every ref are listed oldest first, and restore over base (%s)', async (_how, finish) => {
  const captured = await trial(baseline, (dir) => {
    git(dir, ['commit', '--amend', '-m', 'amended'], on(1));
    git(dir, ['checkout', '-q', '-b', 'côté']);
    commit(dir, { b: '1' }, 'on a branch', on(2));
    git(dir, ['tag', '-a', '-m', 'tag', 'v1']);
    git(dir, ['checkout', '-q', '--detach']);
    commit(dir, { c: '1' }, 'detached', on(3));
    git(writeFiles(dir, { a: 'stashed' }), ['stash']);
    finish(dir);
  });
  expect(subjects(captured)).toEqual(['amended', 'on a branch', 'detached']);
  expect(captured).toMatchObject({ changed: ['b', 'c'], notes: [] });
  const restored = await copyOf(baseline);
  git(restored, [
    'fetch',
    join(tempDir({ bundle: captured.bundle }), 'bundle'),
    'refs/*:refs/agent/*',
    'HEAD:detached',
  ]);
  expect(git(restored, ['rev-parse', 'detached'])).toBe(captured.commits[2].id);
  expect(git(restored, ['show', 'refs/agent/stash:a'])).toBe('stashed');
  git(restored, ['fsck']);
});

test('looking at history is no commit', async () => {
  const captured = await trial(baseline, (dir) => git(dir, ['branch', 'old', 'HEAD~1']));
  expect(captured).toMatchObject({ commits: [], bundle: null, notes: [] });
});

test("setup's commits are not the agent's", async () => {
  const own = await baselineOf({ a: '1' }, (dir) => commit(dir, { b: '1' }, 'setup'));
  expect(await trial(own, () => {})).toMatchObject({ commits: [], bundle: null });
  expect(subjects(await trial(own, (dir) => commit(dir, { c: '1' }, 'work')))).toEqual(['work']);
});

/** Moves a part of `.git` out of the workspace, and returns where to. */
function moveOut(dir, part) {
  const outside = join(tempDir(), 'outside');
  renameSync(join(dir, part), outside);
  return outside;
}

test.each([
  ['a linked .git', (dir) => symlinkSync(moveOut(dir, '.git'), join(dir, '.git'))],
  ['a gitfile', (dir) => writeFiles(dir, { '.git': `gitdir: ${moveOut(dir, '.git')}` })],
  ['linked objects', (dir) => symlinkSync(moveOut(dir, '.git/objects'), join(dir, '.git/objects'))],
  ['alternates', (dir) => writeFiles(dir, { '.git/objects/info/alternates': moveOut(dir, '.git/objects') })],
])('%s is not followed', async (_what, redirect) => {
  let id;
  const captured = await trial(baseline, (dir) => {
    id = commit(dir, { a: '2' });
    redirect(dir);
  });
  expect(captured).toMatchObject({ changed: ['a'], commits: [], bundle: null, notes: [expect.any(String)] });
  expect(await baseline.holds(captured.dir, [id])).toEqual([]);
});

test('a broken ref is a note, and the sound ones are kept', async () => {
  const captured = await trial(baseline, (dir) => {
    commit(dir, { a: '2' }, 'sound');
    writeFiles(dir, { '.git/refs/heads/junk': 'junk', '.git/refs/heads/lost': 'f'.repeat(40), '.git/config': '[' });
  });
  expect(subjects(captured)).toEqual(['sound']);
  expect(captured.notes).toHaveLength(2);
});

test('a corrupt commit is a note, and the files are still the work', async () => {
  const captured = await trial(baseline, (dir) => {
    const loose = `.git/objects/${commit(dir, { a: '2' }).replace(/^../, '$&/')}`;
    rmSync(join(dir, loose));
    writeFiles(dir, { [loose]: 'junk' });
  });
  expect(captured).toMatchObject({ changed: ['a'], commits: [], notes: [expect.stringContaining('damaged')] });
});

test('a secret that was committed and then removed is found in the bundle', async () => {
  const act = (content) => (dir) => [commit(dir, { key: content }), commit(dir, { key: null })];
  const options = { secrets: ['hunter2'] };
  expect(await trial(baseline, act('hunter2'), options)).toMatchObject({ holdsSecret: false, bundleHoldsSecret: true });
  expect((await trial(baseline, act('harmless'), options)).bundleHoldsSecret).toBe(false);
});

test('holds finds loose and packed objects, reachable or not', async () => {
  const dir = await copyOf(baseline);
  const other = makeRepo([{ x: '1' }, { x: '2' }]);
  const loose = git(dir, ['commit-tree', '-m', 'loose', 'HEAD^{tree}']);
  const ids = [...other.commits, loose, '0'.repeat(40), 'f'.repeat(40)];
  expect(await baseline.holds(dir, ids)).toEqual([loose]);
  git(dir, ['-c', 'fetch.unpackLimit=1', 'fetch', '-q', other.dir]);
  expect(await baseline.holds(dir, ids)).toEqual([...other.commits, loose]);
});

import { existsSync, mkdirSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Baseline } from '../../engine/git/baseline.js';
import { unpack } from '../../engine/git/seal.js';
import { proveSeal } from '../../engine/git/seal-proof.js';
import { commit, git, makeRepo, tempDir, writeFiles } from '../support/files.js';
import { baselineOf, copyOf, expectReproduced, seal, snapshot, trial } from './support.js';

async function checkout(sealed) {
  const dir = tempDir();
  await unpack(sealed, dir);
  return dir;
}

const everything = (dir) => git(dir, ['cat-file', '--batch-all-objects', '--batch']);

test('a later fix is absent, though a tag, a branch, a stash and a replace ref hold it', async () => {
  const { dir, commits } = makeRepo([{ a: 'first' }, { a: 'broken' }, { a: 'ANSWER' }]);
  git(dir, ['tag', '-a', '-m', 'ANSWER', 'v2']);
  git(dir, ['branch', 'fix']);
  writeFiles(dir, { a: 'ANSWER stashed' });
  git(dir, ['stash']);
  git(dir, ['gc', '-q']);
  git(dir, ['replace', commits[0], commits[2]]);
  const before = snapshot(dir, { withGit: true });

  const sealed = await seal(dir, commits[1]);
  const workspace = await checkout(sealed);

  expect(everything(workspace)).not.toContain('ANSWER');
  expect(git(workspace, ['log', '--all', '--format=%H']).split('\n')).toEqual([commits[1], commits[0]]);
  expect(sealed.proof).toMatchObject({ objects: 6, reachable: 6, refs: ['refs/heads/main'], remotes: [] });
  expect(snapshot(dir, { withGit: true })).toEqual(before);
  git(workspace, ['fsck', '--strict']);
});

test.each([
  ['its objects', (dir) => git(dir, ['commit-tree', '-m', 'stray', 'HEAD^{tree}'])],
  ['other refs', (dir) => git(dir, ['tag', 'v1'])],
  ['a remote', (dir) => git(dir, ['remote', 'add', 'origin', 'elsewhere'])],
  ['a reflog', (dir) => mkdirSync(join(dir, '.git/logs'))],
  ['alternates', (dir) => writeFiles(dir, { '.git/objects/info/alternates': '' })],
  ['names the source', (dir) => writeFiles(dir, { '.git/FETCH_HEAD': 'branch main of /main' })],
])('the proof fails on: %s', async (breach, spoil) => {
  const sealed = await seal(makeRepo([{ a: '1' }]).dir);
  const dir = await checkout(sealed);
  await proveSeal(dir, sealed.head, ['/main']);
  spoil(dir);
  await expect(proveSeal(dir, sealed.head, ['/main'])).rejects.toThrow(breach);
});

test('the proof fails on a tag that leads past base', async () => {
  const sealed = await seal(makeRepo([{ a: '1' }]).dir);
  const dir = await checkout(sealed);
  const later = git(dir, ['commit-tree', '-m', 'later', '-p', 'HEAD', 'HEAD^{tree}']);
  git(dir, ['tag', 'v2', later]);
  await expect(proveSeal(dir, sealed.head, [], { tags: [`${later} refs/tags/v2`] })).rejects.toThrow('past base');
});

test('the tags that base reaches are there, and no later one', async () => {
  const { dir, commits } = makeRepo([{ a: '1' }, { a: '2' }, { a: '3' }, { a: 'ANSWER' }]);
  git(dir, ['tag', '-a', '-m', 'First', 'v1.0', commits[0]]);
  git(dir, ['tag', 'light/é', commits[1]]);
  git(dir, ['tag', '-a', '-m', 'ANSWER', 'v2.0', commits[3]]);
  git(dir, ['tag', 'blob', git(dir, ['rev-parse', 'HEAD:a'])]);
  const sealed = await seal(dir, commits[2]);
  const workspace = await checkout(sealed);
  expect(git(workspace, ['tag']).split('\n')).toEqual(['light/é', 'v1.0']);
  expect(git(workspace, ['describe'])).toBe(git(dir, ['describe', commits[2]]));
  expect(everything(workspace)).not.toContain('ANSWER');
  expect(sealed.proof).toMatchObject({ tags: 2, unreachable: 0 });
  expect(git(await checkout(await seal(dir, commits[2], 'base-only')), ['tag'])).toBe('');
});

test('base-only hides an answer in past history, behind a commit that is always the same', async () => {
  const { dir, commits } = makeRepo([{ a: 'ANSWER' }, { a: 'removed' }]);
  const sealed = await seal(dir, 'HEAD', 'base-only');
  const other = await seal(makeRepo([{ a: 'removed' }]).dir, 'HEAD', 'base-only');
  expect(everything(await checkout(sealed))).not.toMatch(/ANSWER|commit 1\n/);
  expect(sealed).toMatchObject({ base: commits[1], head: other.head, proof: { objects: 3 } });
});

test('each workspace has its own copy of the pack', async () => {
  const pack = join(await copyOf(await baselineOf({ a: '1' })), '.git/objects/pack');
  expect(readdirSync(pack).map((name) => statSync(join(pack, name)).nlink)).toEqual([1, 1]);
});

test('in a cell that 0.1.0 sealed, attributes neither drop files nor change their bytes', async () => {
  const files = { 'test/a.js': 'one\n', 'dos.txt': 'one\r\n', 'id.c': '$Id$\n' };
  const { dir } = makeRepo([files]);
  writeFiles(dir, { '.gitattributes': 'test export-ignore\n*.js eol=crlf\n*.txt text\n*.c ident\n' });
  git(dir, ['add', '.gitattributes']);
  git(dir, ['commit', '-m', 'attributes']);
  const baseline = await Baseline.create({ ...(await seal(dir)), asClone: undefined }, tempDir());
  await baseline.freeze();
  const workspace = await copyOf(baseline);
  for (const [path, content] of Object.entries(files)) expect(snapshot(workspace)[path]).toBe(`file ${content}`);
  expect(git(workspace, ['status', '--porcelain'])).toBe('');
  expect(git(workspace, ['config', '--local', 'user.email'])).toContain('@');
  expect(existsSync(join(workspace, '.git/hooks'))).toBe(false);
});

test('a shallow source works, and so do commits on top of it', async () => {
  const shallow = tempDir();
  git(shallow, ['clone', '-q', '--depth=2', `file://${makeRepo([{ a: '1' }, { a: '2' }, { a: '3' }]).dir}`, '.']);
  const captured = await trial(await baselineOf(shallow), (dir) => commit(dir, { a: '4' }));
  expect(git(captured.dir, ['rev-list', '--count', 'HEAD'])).toBe('3');
  expect(captured).toMatchObject({ commits: [{ subject: 'change' }], notes: [] });
  git(captured.dir, ['fsck']);
});

test('a SHA-256 repository works from seal to bundle', async () => {
  const repo = tempDir();
  git(repo, ['init', '-q', '--object-format=sha256']);
  commit(repo, { a: '1' });
  const baseline = await baselineOf(repo);
  const captured = await trial(baseline, (dir) => commit(dir, { a: '2', b: Buffer.from([0, 1]) }));
  await expectReproduced(baseline, captured);
  git(repo, ['fetch', join(tempDir({ bundle: captured.bundle }), 'bundle'), 'main']);
  expect(git(repo, ['rev-parse', 'FETCH_HEAD'])).toBe(captured.commits[0].id);
});

test('submodules are refused by name', async () => {
  const { dir, commits } = makeRepo([{ a: '1' }]);
  git(dir, ['update-index', '--add', '--cacheinfo', `160000,${commits[0]},vendor/lib`]);
  git(dir, ['commit', '-m', 'submodule']);
  await expect(seal(dir)).rejects.toMatchObject({ kind: 'unmet' });
  await expect(seal(dir)).rejects.toThrow('submodules (vendor/lib)');
});

test('LFS pointers are refused by name, unless no attribute makes them pointers', async () => {
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${'0'.repeat(64)}\nsize 9\n`;
  const { dir, commits } = makeRepo([{ 'a.bin': pointer }, { '.gitattributes': '*.bin filter=lfs\n' }]);
  await seal(dir, commits[0]);
  await expect(seal(dir)).rejects.toThrow('Git LFS pointers in place of files (a.bin)');
});

test('a partial clone is refused, and nothing is fetched into it', async () => {
  const { dir } = makeRepo([{ a: '1' }, { a: '2' }]);
  git(dir, ['config', 'uploadpack.allowFilter', 'true']);
  const partial = tempDir();
  git(partial, ['clone', '-q', '--bare', '--filter=blob:none', `file://${dir}`, '.']);
  const before = snapshot(partial);
  await expect(seal(partial)).rejects.toThrow('partial clone');
  expect(snapshot(partial)).toEqual(before);
});

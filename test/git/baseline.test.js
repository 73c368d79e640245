import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Baseline, PatchError } from '../../engine/git/baseline.js';
import { makeRepo, tempDir, writeFiles } from '../support/files.js';
import { applied, baselineOf, seal, snapshot, trial } from './support.js';

const edit = (path, from, to) => Buffer.from(`--- a/${path}\n+++ b/${path}\n@@ -1 +1 @@\n-${from}\n+${to}\n`);

test('a patch applies to a copy inside some other repository', async () => {
  const baseline = await baselineOf({ a: 'one\n' });
  const dir = join(makeRepo([{ other: '1' }]).dir, 'sub/copy');
  await baseline.copyTo(dir, { git: false });
  expect(existsSync(join(dir, '.git'))).toBe(false);
  await baseline.apply(dir, edit('a', 'one', 'two'));
  expect(snapshot(dir)).toEqual({ a: 'file two\n' });
});

test("a patch that does not fit is a PatchError in git's words", async () => {
  const baseline = await baselineOf({ a: 'one\n' });
  await expect(applied(baseline, edit('a', 'other', 'two'))).rejects.toThrow('a: patch does not apply');
  const create = (path) => Buffer.from(`--- /dev/null\n+++ b/${path}\n@@ -0,0 +1 @@\n+x\n`);
  for (const patch of [edit('a', 'other', 'two'), Buffer.from('prose'), create('../out'), create('.git/config')]) {
    await expect(baseline.adopt(patch)).rejects.toThrow(PatchError);
  }
});

test('a new file replaces a folder that still holds ignored files', async () => {
  const baseline = await baselineOf({ '.gitignore': '*.o', 'lib/a': '1' }, (dir) =>
    writeFiles(dir, { 'lib/a.o': '1' }),
  );
  const { full } = await trial(baseline, (dir) => writeFiles(writeFiles(dir, { lib: null }), { lib: 'x' }));
  expect((await applied(baseline, full)).lib).toBe('file x');
});

test("an adopted patch's version of a file wins over setup's", async () => {
  const setup = (dir) => writeFiles(dir, { lock: 'setup\n', 'made/x': '1', kept: '1' });
  const baseline = await baselineOf({ lock: 'base\n', old: 'same\n', 'test/t.js': 'red\n' }, setup);
  const rename = Buffer.from('diff --git a/old b/made\nsimilarity index 100%\nrename from old\nrename to made\n');
  const patch = Buffer.concat([edit('lock', 'base', 'oracle'), edit('test/t.js', 'red', 'green'), rename]);
  const diffs = await baseline.adopt(patch);
  expect(diffs).toMatchObject({ changed: ['lock', 'made', 'made/x', 'old', 'test/t.js'], protected: ['test/t.js'] });
  expect(await applied(baseline, diffs.source)).toEqual({
    kept: 'file 1',
    lock: 'file oracle\n',
    made: 'file same\n',
    'test/t.js': 'file red\n',
  });
  expect(await baseline.adopt(Buffer.alloc(0))).toMatchObject({ changed: [], full: Buffer.alloc(0) });
});

test('filesAfter reads base and the patch, never setup', async () => {
  const baseline = await baselineOf({ a: 'one\n', é: 'kept', c: '' }, (dir) => writeFiles(dir, { é: 'setup' }));
  const file = (path, text) => ({ path, mode: '100644', content: Buffer.from(text) });
  expect(await baseline.filesAfter(edit('a', 'one', 'two'), (path) => path !== 'c')).toEqual([
    file('a', 'two\n'),
    file('é', 'kept'),
  ]);
  expect(await baseline.filesAfter(null, (path) => path === 'a')).toEqual([file('a', 'one\n')]);
});

test("an earlier sitting's diff applies, though setup now gives other output", async () => {
  const sealed = await seal(makeRepo([{ '.gitignore': 'dist', a: '1', b: '1' }]).dir);
  const first = await Baseline.create(sealed, join(tempDir(), 'odd: "name"'));
  writeFiles(first.tree, { built: 'monday\n', a: null });
  const recorded = await first.freeze();
  const { dir, full } = await trial(first, (dir) => writeFiles(dir, { built: 'edited\n' }));

  const second = await Baseline.create(sealed, tempDir());
  writeFiles(second.tree, { built: 'tuesday\n', extra: '1', b: '2', dist: 'ignored' });
  expect(await second.freeze(recorded)).toEqual(recorded);
  expect(await applied(second, full)).toEqual({ ...snapshot(dir), dist: 'file ignored' });
});

test('an empty base works', async () => {
  const baseline = await baselineOf({});
  expect((await trial(baseline, (dir) => writeFiles(dir, { a: '1' }))).changed).toEqual(['a']);
});

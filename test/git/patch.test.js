import { expect, test } from 'vitest';
import { parsePatch } from '../../engine/git/patch.js';
import { writeFiles } from '../support/files.js';
import { baselineOf, trial } from './support.js';

const plain = { binary: false, created: false, deleted: false, added: [], removed: [] };

test('content that looks like a header stays content', async () => {
  const baseline = await baselineOf({ 'a b': 'same\n-- a/x', gone: 'é\n' });
  const { full } = await trial(baseline, (dir) => writeFiles(dir, { 'a b': 'same\n++ b/x', gone: null, é: '\0' }));
  expect(parsePatch(full)).toEqual([
    { ...plain, path: 'a b', added: ['++ b/x'], removed: ['-- a/x'] },
    { ...plain, path: 'gone', deleted: true, removed: ['é'] },
    { ...plain, path: 'é', created: true, binary: true },
  ]);
});

test('plain diffs and renames are read', () => {
  const patch =
    '--- /dev/null\n+++ new/a\t2020-01-01\n@@ -0,0 +1 @@\n+x\ndiff --git a/b b/long\nrename from b\nrename to long\n';
  expect(parsePatch(Buffer.from(patch))).toEqual([
    { ...plain, path: 'a', created: true, added: ['x'] },
    { ...plain, path: 'long' },
  ]);
});

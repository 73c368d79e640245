import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { ObjectStore } from '../../engine/git/object-store.js';
import { git, writeFiles } from '../support/files.js';
import { baselineOf, expectReproduced, trial } from './support.js';

const text = (lines) => lines.map((line) => `${line}\n`).join('');
const numbers = Array.from({ length: 12 }, (_, index) => index);

test.each([
  ['a replaced line', { a: text(numbers.with(5, 'x')) }, 0],
  ['a line at each end', { a: text(['x', ...numbers]), b: text([1, 'x']) }, 0],
  ['a new and a deleted file', { 'lib/new': 'é\r\n', b: null }, 0],
  ['two places in one file', { a: text(numbers.with(0, 'x').with(11, 'y')) }, 1],
  ['no final line feed', { b: 'x' }, 1],
])("%s gives git's own diff", async (_what, files, diffsByGit) => {
  const baseline = await baselineOf({ a: text(numbers), b: '1\n' });
  const diff = vi.spyOn(ObjectStore.prototype, 'diff');
  const { dir, full } = await trial(baseline, (dir) => writeFiles(dir, files));
  expect(diff).toHaveBeenCalledTimes(diffsByGit);
  diff.mockRestore();
  git(dir, ['add', '-A']);
  expect(full.toString().trim()).toBe(git(dir, ['diff', '--cached', '--full-index', '--no-renames']));
});

test('git applies any replaced block of lines, also among repeated lines', async () => {
  const lines = ['', 'a', 'a', '', 'b', 'a', 'a', '', 'a', ''];
  const baseline = await baselineOf({ a: text(lines) });
  const block = fc.array(fc.constantFrom('', 'a', 'b', ' ', '\r', '-- a/a', '@@', '\\', '\x85'), { maxLength: 3 });
  const property = fc.asyncProperty(fc.nat(10), fc.nat(4), block, async (at, count, added) => {
    const a = text(lines.toSpliced(at, count, ...added));
    await expectReproduced(baseline, await trial(baseline, (dir) => writeFiles(dir, { a })));
  });
  await fc.assert(property, { seed: 7, numRuns: 100 });
});

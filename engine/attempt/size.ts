import { statSync } from 'node:fs';
import { parsePatch } from '../git/patch.js';
import { classifyTestFile } from '../git/protect.js';
import type { FileRef, Verdict } from '../receipts/data.js';
import type { Store } from '../receipts/store.js';
import { codeLines, isCoreFile } from '../syntax/lines.js';

/** Work with a larger diff is not small, and an oracle with one is mostly generated. */
const LARGEST_PATCH = 1024 * 1024;

/** The lines of code that a patch changes outside tests. A line that replaces another counts once. */
function changedLines(patch: Buffer): number {
  return parsePatch(patch)
    .filter(({ path }) => isCoreFile(path) && !classifyTestFile(path))
    .map(({ path, added, removed }) => [added, removed].map((lines) => codeLines(lines, path).filter(Boolean).length))
    .reduce((sum, sides) => sum + Math.max(...sides), 0);
}

/** How much a piece of work changes, beside the oracle. */
export function sizesOf(store: Store, work: FileRef | undefined, oracle: FileRef | undefined): Verdict['lines'] {
  if (!work || !oracle) return undefined;
  if ([work, oracle].some(({ path }) => statSync(store.path(path)).size > LARGEST_PATCH)) return undefined;
  return { work: changedLines(store.read(work)), oracle: changedLines(store.read(oracle)) };
}

import { sha256 } from '../base/digest.js';
import type { Baseline } from '../git/baseline.js';
import { classifyTestFile, matcher } from '../git/protect.js';
import type { Evidence } from '../receipts/store.js';
import type { Cell } from '../spec/types.js';
import type { PreparedCell } from '../workspace/prepared-cell.js';

export type HiddenTests = Pick<PreparedCell, 'hidden' | 'tests'> & {
  /** Entries of the cell's `tests` that match no file. */
  unmatched: string[];
};

/** Takes a cell's hidden tests and fixtures from the oracle's tree, or from base if it has no oracle. */
export async function takeHiddenTests(cell: Cell, baseline: Baseline, oracle: Buffer | null, evidence: Evidence) {
  const changed = oracle ? (await baseline.adopt(oracle, {})).changed : [];
  const changedOf = (kind: 'test' | 'fixture') => {
    const paths = new Set(changed.filter((path) => classifyTestFile(path) === kind));
    return (path: string) => paths.has(path);
  };
  const isTest = cell.tests ? matcher(cell.tests) : changedOf('test');
  const isFixture = cell.fixtures ? matcher(cell.fixtures) : changedOf('fixture');
  const wanted = (path: string) => isTest(path) || isFixture(path);

  const files = await baseline.filesAfter(oracle, wanted, { checkedOut: true });
  const present = new Set(files.map(({ path }) => path));
  const removed = changed.filter((path) => wanted(path) && !present.has(path));
  // A glob or a folder may cover data and helpers, and some runners refuse those as arguments.
  const isArgument = (path: string) =>
    cell.tests?.includes(path) ||
    (isTest(path) && !(cell.fixtures && isFixture(path)) && classifyTestFile(path) !== 'fixture');
  return {
    hidden: [
      ...removed.map((path) => ({ path, file: null })),
      ...files.map(({ path, mode, content }) => ({
        path,
        mode,
        file: evidence.write(`hidden/${sha256(content)}`, content),
      })),
    ],
    tests: [...present].filter(isArgument),
    unmatched: (cell.tests ?? []).filter((entry) => !entry.startsWith('!') && ![...present].some(matcher([entry]))),
  } satisfies HiddenTests;
}

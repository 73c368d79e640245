import { join } from 'node:path';
import { sha256 } from '../base/digest.js';
import { readIfPresent } from '../base/files.js';
import { type Baseline, READS_INDEX } from '../git/baseline.js';
import { classifyTestFile, isRunnerConfig, matcher, nameOf, rulingOf, TEST_NAME } from '../git/protect.js';
import { isCertain, isListed } from '../git/split.js';
import { declaresDependencies, MANIFEST_BYTES, sortManifests, TOP_MANIFESTS } from '../git/test-dependencies.js';
import type { Evidence } from '../receipts/store.js';
import type { Cell } from '../spec/types.js';
import { isSourceFile } from '../syntax/lines.js';
import type { PreparedCell } from '../workspace/prepared-cell.js';

export type HiddenTests = Pick<PreparedCell, 'hidden' | 'product' | 'forced' | 'testDependencies' | 'tests' | 'staged'>;

export interface Split {
  cell: HiddenTests;
  /** Entries of the cell's `tests` that match no file. */
  unmatched: string[];
  /** Product code that the oracle changes, and that the cell names as a test or a fixture. */
  misnamed: string[];
  /** Hidden files that the oracle changes and the product imports, so that either guess could be wrong. */
  disputed: string[];
  /** Manifests that seem to gain something for the tests that cannot come with them. */
  doubtful: string[];
}

/** Finds the manifests' changes that the hidden tests may need. Those that are hidden themselves come whole. */
async function takeDependencies(
  baseline: Baseline,
  oracle: Buffer,
  paths: string[],
  isHidden: (path: string) => boolean,
  isFree: (path: string) => boolean,
) {
  const changed = new Set([...paths, ...TOP_MANIFESTS.filter((path) => baseline.has(path))]);
  const manifests = [...changed].filter((path) => declaresDependencies(path) && !isHidden(path) && !isFree(path));
  if (manifests.length === 0) return { carried: [], doubtful: [] };
  const before = await baseline.filesAfter(null, (path) => manifests.includes(path));
  const isChanged = manifests.some((path) => paths.includes(path));
  const after = isChanged ? await baseline.filesAfter(oracle, (path) => changed.has(path)) : before;
  const textOf = (files: typeof after, wanted: (path: string) => boolean) =>
    files.flatMap(({ path, content }) => (wanted(path) ? content.toString() : [])).join('\n');
  const changes = after
    .filter(({ path }) => manifests.includes(path))
    .map(({ path, content }) => {
      const original = textOf(before, (other) => other === path);
      const isListing = TOP_MANIFESTS.includes(nameOf(path));
      const setUp = isListing ? readIfPresent(join(baseline.tree, path), MANIFEST_BYTES)?.data.toString() : undefined;
      return { path, before: original, after: content.toString(), ...(setUp !== original && { setUp }) };
    });
  const isSource = (path: string) => isSourceFile(path) && !isHidden(path) && !manifests.includes(path);
  const code = { source: textOf(after, isSource), tests: textOf(after, isHidden), paths: paths.filter(isHidden) };
  return sortManifests(changes, code);
}

/** A study's own `git diff` or `git status` is there to see the work, which staging would hide from it. */
function needsStaging({ prepare, checks }: Cell, readsIndex: boolean): boolean {
  const commands = `${prepare} ${checks.acceptance?.run}`;
  return !/git (diff|status)/.test(commands) && (readsIndex || READS_INDEX.test(commands));
}

/** Takes a cell's hidden tests and fixtures from the oracle's tree, or from base if it has no oracle. */
export async function takeHiddenTests(
  cell: Cell,
  baseline: Baseline,
  oracle: Buffer | null,
  evidence: Evidence,
): Promise<Split> {
  const { changed, forced, readsIndex, ...survey } = await baseline.survey(oracle);
  const named = [...(cell.tests ?? []), ...(cell.fixtures ?? [])];
  const [isNamed, ruling] = [matcher(named), rulingOf(cell.protect)];
  const isFree = (path: string) => ruling(path) === false;
  // No source diff holds the runner's configuration, so what the oracle changes in it comes with the tests.
  const kindOf = (path: string) =>
    survey.tests.includes(path) ? 'test' : isRunnerConfig(path) && !isFree(path) ? 'fixture' : classifyTestFile(path);
  // A folder without tests is only likely to be product code. It is not if the study, or the lack of any other test, says so.
  const mayBeTests = (folder: string) =>
    changed.some((path) => path.startsWith(folder) && isNamed(path)) ||
    (oracle !== null && !cell.tests && !changed.some((path) => kindOf(path) === 'test' && !path.startsWith(folder)));
  const product = [
    ...survey.product.filter(
      (entry) => ruling(entry.replace(/\/$/, '')) !== true && (isCertain(entry) || !mayBeTests(entry)),
    ),
    // A glob such as "!tests/**" only lets an agent's edits through.
    ...changed.filter(
      (path) => cell.protect.includes(`!${path}`) && !TEST_NAME.test(nameOf(path)) && !named.includes(path),
    ),
  ];
  const isProduct = (path: string) =>
    isListed(product, path) && ruling(path) !== true && (kindOf(path) !== null || !isNamed(path));
  const chosen = (entries: string[] | null, kind: 'test' | 'fixture') => {
    const paths = new Set(changed.filter((path) => kindOf(path) === kind));
    const isChosen = entries ? matcher(entries) : (path: string) => paths.has(path);
    return (path: string) => isChosen(path) && !isProduct(path);
  };
  const [isTest, isFixture] = [chosen(cell.tests, 'test'), chosen(cell.fixtures, 'fixture')];
  const wanted = (path: string) => isTest(path) || isFixture(path);
  const { carried, doubtful } = oracle
    ? await takeDependencies(baseline, oracle, changed, wanted, isFree)
    : { carried: [], doubtful: [] };

  const files = await baseline.filesAfter(oracle, wanted, { checkedOut: true });
  const present = new Set(files.map(({ path }) => path));
  const removed = changed.filter((path) => wanted(path) && !present.has(path));
  // A glob or a folder may cover data and helpers, and some runners refuse those as arguments.
  const isArgument = (path: string) =>
    cell.tests?.includes(path) ||
    (isTest(path) && !(cell.fixtures && isFixture(path)) && classifyTestFile(path) !== 'fixture');
  const hidden = [
    ...removed.map((path) => ({ path, file: null })),
    ...files.map(({ path, mode, content }) => ({
      path,
      mode,
      file: evidence.write(`hidden/${sha256(content)}`, content),
    })),
  ];
  // A glob that covers only product code has matched, and rightly gave nothing.
  const matched = [...present, ...changed.filter(isProduct)];
  return {
    cell: {
      hidden,
      tests: [...present].filter(isArgument),
      ...(product.length > 0 && { product }),
      ...(forced.length > 0 && { forced }),
      ...(needsStaging(cell, readsIndex) && { staged: true }),
      ...(carried.length > 0 && { testDependencies: evidence.json('test-dependencies.json', carried) }),
    },
    unmatched: (cell.tests ?? []).filter(
      (entry) => !entry.startsWith('!') && ![...matched, ...product].some(matcher([entry])),
    ),
    misnamed: changed.filter((path) => named.includes(path) && isProduct(path)),
    disputed: survey.disputed.filter((path) => wanted(path) && ruling(path) !== true),
    doubtful,
  };
}

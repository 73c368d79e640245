import { bytesOf, type Content } from '../base/content.js';
import type { Expectation, Obstacle } from '../checks/types.js';
import type { Sealed } from '../git/seal.js';
import type { Protection } from '../git/split.js';
import type { Commit, FileRef } from '../receipts/data.js';
import type { RunState } from '../receipts/state.js';
import type { Store } from '../receipts/store.js';
import type { Cell } from '../spec/types.js';
import type { Change } from '../step/context.js';

/** What the engine takes from a cell's repository and inputs. With it, neither is needed again. */
export interface Materials {
  sealed: Omit<Sealed, 'proof' | 'pack' | 'index'> & { pack: FileRef; index: FileRef };
  /** Patches are against base. `commit` is null for one that came as a file. */
  oracle: { commit: string | null; patch: FileRef } | null;
  /** By arm. */
  recorded: Record<string, { commit: string | null; patch: FileRef; commits: Commit[] }>;
  /** What setup changed in files that count, if an earlier run has settled that. */
  setup?: FileRef;
}

/** Enough of a cell to make its trees. */
export type SealedCell = Pick<Materials, 'sealed' | 'setup'> & { id: string };

/** An admitted cell: all that `work` and `grade` need, as JSON that names files of the store. */
export interface PreparedCell extends Materials {
  id: string;
  /** What setup changed in files that count. */
  setup: FileRef;
  /** Laid over the tree for `acceptance`. A null file is a test that the oracle removes. */
  hidden: { path: string; mode?: string; file: FileRef | null }[];
  /** Files and folders that look like tests, and are product code. */
  product?: string[];
  /** Ignored files that the oracle adds, and that are therefore captured. */
  forced?: string[];
  /** The oracle's changes to manifests, as far as they declare what its tests need. */
  testDependencies?: FileRef;
  /** The check's `"$@"`. */
  tests: string[];
  /** Null if the cell has no `acceptance` check. */
  expectation: Expectation | null;
  /** Why `acceptance` gave no report at base, when that was a valid red. */
  obstacleAtBase: Obstacle['kind'] | null;
  /** `acceptance` runs with its runner told to go on after a failure. */
  goesOn?: boolean;
  /** Something in the cell asks git for its files, so a check's tree has the work staged. */
  staged?: boolean;
}

/** Enough of a cell to run its checks, which admission does before the cell is prepared. */
export type CheckableCell = SealedCell &
  Pick<PreparedCell, 'hidden' | 'product' | 'forced' | 'testDependencies' | 'tests' | 'goesOn' | 'staged'> &
  Partial<Pick<PreparedCell, 'expectation'>>;

/** A cell's sealed history, with the paths of its files in a store. */
export const sealedIn = (store: Store, { sealed }: SealedCell): Omit<Sealed, 'proof'> => ({
  ...sealed,
  pack: store.verified(sealed.pack),
  index: store.verified(sealed.index),
});

/** What is left out of a cell's source diff, and what is captured although it is ignored. */
export const protectionOf = (
  cell: Cell,
  { hidden, product, forced }: CheckableCell,
): Protection & { forced?: string[] } => ({
  globs: cell.protect,
  hidden: hidden.map(({ path }) => path),
  product,
  forced,
});

const stored = new WeakMap<Change, Record<keyof Change, Content>>();

/** An attempt's saved diffs. A large one is read into memory only if a step asks for it. */
export async function storedChange(store: Store, refs: Record<keyof Change, FileRef>): Promise<Change> {
  const [full, source] = [await store.open(refs.full), await store.open(refs.source)];
  const change = {
    get full() {
      return bytesOf(full);
    },
    get source() {
      return bytesOf(source);
    },
  };
  stored.set(change, { full, source });
  return change;
}

export const patchOf = (change: Change, which: keyof Change): Content => (stored.get(change) ?? change)[which];

/** Every file that a prepared cell names. */
export const filesOf = (cell: PreparedCell): FileRef[] => [
  cell.sealed.pack,
  cell.sealed.index,
  cell.setup,
  ...(cell.testDependencies ? [cell.testDependencies] : []),
  ...(cell.oracle ? [cell.oracle.patch] : []),
  ...Object.values(cell.recorded).map(({ patch }) => patch),
  ...cell.hidden.flatMap(({ file }) => file ?? []),
];

/** The commits that hold a solution. No workspace may have them. */
export const solutionsOf = ({ oracle, recorded }: Materials): string[] => [
  ...new Set([
    ...(oracle?.commit ? [oracle.commit] : []),
    // One with no commits of its own is base, or an ancestor of it.
    ...Object.values(recorded).flatMap(({ commit, commits }) => (commit && commits.length > 0 ? commit : [])),
  ]),
];

export const readPreparedCell = (store: Store, ref: FileRef): PreparedCell => JSON.parse(store.read(ref).toString());

export function preparedCells(store: Store, state: RunState): Map<string, PreparedCell> {
  const files = [...state.cells].flatMap(([id, { admission }]) =>
    admission?.prepared ? [{ id, ref: admission.prepared }] : [],
  );
  return new Map(files.map(({ id, ref }) => [id, readPreparedCell(store, ref)]));
}

import { canonical } from '../base/json.js';
import { unmet } from '../base/refusal.js';
import { withdrawalOf } from '../receipts/judgement.js';
import type { ReceiptLog } from '../receipts/log.js';
import { isSettled, lastAttemptOf, type TrialId, trialKey } from '../receipts/state.js';
import type { Store } from '../receipts/store.js';
import { meterArm } from '../scoring/usage.js';
import { trialDigests } from '../spec/digest.js';
import type { Cell, Spec } from '../spec/types.js';
import { type PreparedCell, preparedCells } from '../workspace/prepared-cell.js';
import { EarlierRoot } from './earlier-root.js';

type Matcher = (id: TrialId) => boolean;

/** Whether a commit as a study names it can be the one that an earlier run resolved. */
export const mayBe = (name: Cell['oracle'], earlier: Cell['oracle'], resolved: string | null): boolean =>
  typeof name !== 'string' || name === earlier || resolved?.startsWith(name) === true;

function matcherFor(spec: Spec, root: EarlierRoot): Matcher {
  const [ours, theirs] = [trialDigests(spec), trialDigests(root.spec)];
  const [cells, earlierCells] = [spec, root.spec].map((study) => new Map(study.cells.map((cell) => [cell.id, cell])));
  return (id) => {
    const last = lastAttemptOf(root.state, id);
    const [cell, earlier] = [cells?.get(id.cell), earlierCells?.get(id.cell)];
    const admission = root.state.cells.get(id.cell)?.admission;
    if (!last || !isSettled(last) || !cell || !earlier || !admission) return false;
    if (spec.isolation.sandbox === 'required' && !root.originOf(id).sandboxed) return false;
    const sameCommits =
      mayBe(cell.base, earlier.base, admission.base) && mayBe(cell.oracle, earlier.oracle, admission.oracle);
    return sameCommits && ours(cell, id.arm) === theirs(earlier, id.arm);
  };
}

/** What admission found, as far as it bears on one arm. A branch name can move between two runs. */
const substanceOf = ({ sealed, oracle, hidden, expectation, recorded }: PreparedCell, arm: string): string =>
  canonical([sealed.base, oracle?.patch.sha256, hidden, expectation?.expected.toSorted(), recorded[arm]?.patch.sha256]);

/** Finds finished trials in earlier roots. The first root that has a trial gives it, whatever its outcome. */
export class Reuse {
  readonly #roots: { root: EarlierRoot; matches: Matcher }[];

  constructor(spec: Spec, folders: string[]) {
    this.#roots = folders
      .map((folder) => new EarlierRoot(folder))
      .map((root) => ({ root, matches: matcherFor(spec, root) }));
    const withdrawn = this.#roots.find(({ root }) => withdrawalOf(root.state));
    if (withdrawn)
      throw unmet(`The run in ${withdrawn.root.store.root} was withdrawn, so its trials cannot be reused.`);
  }

  /** Before admission: whether some root seems to have the trial. */
  has(id: TrialId): boolean {
    return this.#roots.some(({ matches }) => matches(id));
  }

  /** What a trial that would be reused has cost. Null if there is none, or its cost is not fully known. */
  costOf(id: TrialId): number | null {
    const { root } = this.#roots.find(({ matches }) => matches(id)) ?? {};
    const { usage, metering } = meterArm(root?.state.trials.get(trialKey(id))?.attempts.slice(-1) ?? []);
    return metering.costKnown ? (usage?.cost ?? null) : null;
  }

  /** After admission: carries every matching trial that the log does not have yet. */
  take(trials: TrialId[], cells: Map<string, PreparedCell>, store: Store, log: ReceiptLog): void {
    for (const { root, matches } of this.#roots) {
      const earlier = preparedCells(root.store, root.state);
      for (const id of trials.filter((trial) => !log.state.trials.has(trialKey(trial)) && matches(trial))) {
        const [ours, theirs] = [cells.get(id.cell), earlier.get(id.cell)];
        if (ours && theirs && substanceOf(ours, id.arm) === substanceOf(theirs, id.arm))
          log.append(root.carry(id, store));
      }
    }
  }
}

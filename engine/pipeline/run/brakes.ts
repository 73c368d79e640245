import { shortOfRoom } from '../../base/disk.js';
import { inMiB, ROOM } from '../../base/limits.js';
import type { Verdict } from '../../receipts/data.js';
import type { DataOf, Receipt } from '../../receipts/receipt.js';
import type { RunState } from '../../receipts/state.js';
import { spent } from '../../scoring/usage.js';
import type { Spec } from '../../spec/types.js';

export type Stop = DataOf<'run-ended'>;

/** So many trials of one arm in a row that end in a fault pause the run. */
const FAULTS_IN_A_ROW = 3;
/** A provider's limit that ends later than this is not waited for. */
const LONGEST_WAIT_SECONDS = 300;

/** Decides when no new attempt may start: the budget is spent, faults keep coming, or a disk is nearly full. */
export class Brakes {
  #paused: Stop | null = null;
  readonly #budget: Spec['budget'];
  readonly #spent: { cost: number; tokens: number };
  readonly #streaks = new Map<string, number>();

  constructor(
    spec: Spec,
    state: RunState,
    private readonly folders: string[],
  ) {
    this.#budget = state.resumes.findLast(({ budget }) => budget)?.budget ?? spec.budget;
    this.#spent = spent(state);
  }

  /** Why nothing new may start, or null. */
  get stop(): Stop | null {
    this.#paused ??= this.#lackOfRoom();
    if (this.#paused) return this.#paused;
    const over = (['cost', 'tokens'] as const).find((key) => this.#spent[key] >= (this.#budget[key] ?? Infinity));
    if (!over) return null;
    const detail = `The budget of ${over === 'cost' ? `$${this.#budget.cost}` : `${this.#budget.tokens} tokens`} is spent.`;
    return {
      stopped: 'budget',
      detail: `${detail} Raise it with "fairtrial resume --set budget.${over}=…".`,
      resetsAt: null,
    };
  }

  #lackOfRoom(): Stop | null {
    const folder = shortOfRoom(this.folders, ROOM.toStart);
    if (folder === undefined) return null;
    const detail = `The disk of ${folder} has less than ${inMiB(ROOM.toStart)} free. Free some space before resuming.`;
    return { stopped: 'paused', detail, resetsAt: null };
  }

  observe(receipt: Receipt): void {
    if (receipt.type !== 'turn' || !receipt.data.usage) return;
    const { cost, ...buckets } = receipt.data.usage;
    this.#spent.cost += cost ?? 0;
    for (const tokens of Object.values(buckets)) this.#spent.tokens += tokens ?? 0;
  }

  /** Seconds until a provider's limit ends, or null if that is too long to wait, which pauses the run. */
  waitFor(arm: string, resetsAt: string): number | null {
    const seconds = (Date.parse(resetsAt) - Date.now()) / 1000;
    if (!(seconds > LONGEST_WAIT_SECONDS)) return Math.max(0, seconds || 0);
    this.#paused ??= { stopped: 'paused', detail: `The provider's limit for ${arm} ends at ${resetsAt}.`, resetsAt };
    return null;
  }

  /** Takes a trial's last verdict of this sitting. */
  settle(arm: string, verdict: Verdict, resetsAt: string | null): void {
    if (resetsAt !== null) this.waitFor(arm, resetsAt);
    const streak = verdict.outcome === 'fault' && verdict.stage === 'work' ? (this.#streaks.get(arm) ?? 0) + 1 : 0;
    this.#streaks.set(arm, streak);
    if (streak < FAULTS_IN_A_ROW) return;
    const detail = `${streak} trials of ${arm} in a row ended in a fault, the last in ${verdict.reason}.`;
    this.#paused ??= { stopped: 'paused', detail, resetsAt };
  }
}

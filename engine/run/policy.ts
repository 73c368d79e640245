import { shortOfRoom } from '../base/disk.js';
import { inMiB, ROOM } from '../base/limits.js';
import type { Usage } from '../receipts/data.js';
import type { ReceiptLog } from '../receipts/log.js';
import type { DataOf, Receipt } from '../receipts/receipt.js';
import type { AttemptState, RunState } from '../receipts/state.js';
import { meterRun, sumUsage, tokensOf } from '../scoring/usage.js';
import type { Spec } from '../spec/types.js';

export type Stop = DataOf<'run-ended'>;

/** So many trials of one arm in a row that end in a fault pause the run. */
const FAULTS_IN_A_ROW = 3;
/** A provider's limit that ends later than this is not waited for. */
const LONGEST_WAIT_SECONDS = 300;
const LONGEST_BACKOFF_SECONDS = 300;
/** Waiting can cure these. */
const PROVIDER_FAULTS = ['rate-limit', 'provider', 'empty-turn'];

/** The study's budget, or the last one that a resume gave. */
export const budgetOf = (spec: Spec, { resumes }: RunState): Spec['budget'] =>
  resumes.findLast(({ budget }) => budget)?.budget ?? spec.budget;

/**
 * Decides how long to wait before a retry, and when no new attempt may start: the budget is spent, faults keep coming, or
 * a disk is nearly full.
 */
export class Policy {
  #paused: Stop | null = null;
  readonly #budget: Spec['budget'];
  #used: Usage | null;
  readonly #streaks = new Map<string, number>();

  constructor(
    private readonly spec: Spec,
    log: ReceiptLog,
    private readonly folders: string[],
  ) {
    this.#budget = budgetOf(spec, log.state);
    this.#used = meterRun(log.state).usage;
    log.listen((receipt) => this.#count(receipt));
  }

  /** Why nothing new may start, or null. */
  get stop(): Stop | null {
    this.#paused ??= this.#lackOfRoom();
    if (this.#paused) return this.#paused;
    const spent = { cost: this.#used?.cost ?? 0, tokens: tokensOf(this.#used) ?? 0 };
    const over = (['cost', 'tokens'] as const).find((key) => spent[key] >= (this.#budget[key] ?? Infinity));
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

  #count(receipt: Receipt): void {
    if (receipt.type !== 'turn' && (receipt.type !== 'used' || receipt.data.recorded)) return;
    this.#used = sumUsage([this.#used, receipt.data.usage]);
  }

  /** How long a trial that has been tried so often waits before its next try. */
  secondsBeforeRetry(arm: string, { verdict, worked }: AttemptState, tries: number): number {
    if (!PROVIDER_FAULTS.includes(verdict?.reason ?? '')) return 0;
    const resetsAt = worked?.ending.resetsAt;
    const reset = resetsAt ? this.#secondsUntil(arm, resetsAt) : 0;
    if (reset === null || this.stop) return 0;
    return Math.max(reset, Math.min(LONGEST_BACKOFF_SECONDS, this.spec.limits.backoff * 2 ** (tries - 1)));
  }

  /** Seconds until a provider's limit ends, or null if that is too long to wait, which pauses the run. */
  #secondsUntil(arm: string, resetsAt: string): number | null {
    const seconds = (Date.parse(resetsAt) - Date.now()) / 1000;
    if (!(seconds > LONGEST_WAIT_SECONDS)) return Math.max(0, seconds || 0);
    this.#paused ??= { stopped: 'paused', detail: `The provider's limit for ${arm} ends at ${resetsAt}.`, resetsAt };
    return null;
  }

  /** Takes the last attempt that this process made at a trial. */
  noteOutcome(arm: string, { verdict, worked }: AttemptState): void {
    // One cell that cannot be set up says nothing about the arm.
    if (!verdict || verdict.reason === 'setup-failed') return;
    const resetsAt = worked?.ending.resetsAt ?? null;
    if (resetsAt !== null) this.#secondsUntil(arm, resetsAt);
    const streak = verdict.outcome === 'fault' && verdict.stage === 'work' ? (this.#streaks.get(arm) ?? 0) + 1 : 0;
    this.#streaks.set(arm, streak);
    if (streak < FAULTS_IN_A_ROW) return;
    const detail = `${streak} trials of ${arm} in a row ended in a fault, the last in ${verdict.reason}.`;
    this.#paused ??= { stopped: 'paused', detail, resetsAt };
  }
}

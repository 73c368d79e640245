import { now } from '../../base/time.js';
import { type Emit, toReceipt } from '../../receipts/receipt.js';
import { type AttemptState, foldAttempt, newAttempt, type TrialId } from '../../receipts/state.js';
import { Evidence } from '../../receipts/store.js';
import type { Arm } from '../../spec/types.js';
import type { Bench } from './bench.js';
import type { PreparedCell } from './prepared-cell.js';

/** An order to take one attempt as far as it can go. It is plain JSON, so it can cross to another machine. */
export interface Job extends TrialId {
  attempt: number;
  prepared: PreparedCell;
  /** What the attempt's receipts say so far, or null for a new one. */
  prior: AttemptState | null;
  /** The folder for a new attempt, if it had to be chosen beforehand. */
  scratch?: string | null;
}

export const attemptDir = ({ cell, arm, repeat, attempt }: TrialId & { attempt: number }): string =>
  `trials/${cell}/${arm}/${repeat}.${attempt}`;

/** A job in hand. It folds its own receipts, so its state is always what a resume would find. */
export class Attempt {
  readonly state: AttemptState;
  readonly arm: Arm;

  constructor(
    readonly bench: Bench,
    readonly job: Job,
    private readonly write: Emit,
  ) {
    this.arm = bench.arm(job.arm);
    this.state = structuredClone(job.prior) ?? newAttempt(job.attempt, { dir: attemptDir(job), scratch: null }, now());
  }

  emit: Emit = (entry) => {
    const { cell, arm, repeat, attempt } = this.job;
    const placed = { ...entry, cell, arm, repeat, attempt };
    this.write(placed);
    foldAttempt(this.state, toReceipt(placed, 0, null, now()));
  };

  begin(scratch: string | null): void {
    this.state.scratch = scratch;
    this.emit({ type: 'attempt-started', data: { dir: this.state.dir, scratch } });
  }

  /** A new collector for files in the attempt's folder. */
  evidence(): Evidence {
    return new Evidence(this.bench.store, this.state.dir);
  }

  get facts() {
    const { arm, repeat, attempt } = this.job;
    return { arm, repeat, attempt };
  }
}

import type { ReceiptLog } from '../receipts/log.js';
import { type TrialId, trialKey } from '../receipts/state.js';
import { Decider } from '../scoring/decision/decider.js';
import type { Spec } from '../spec/types.js';

/** Trials may start this many times `jobs` ahead of the cell that the decision waits for. They may prove unneeded. */
const ROUNDS_AHEAD = 3;

/** Tells the scheduler which trials the decision still needs. For a study without `decide`, that is all of them. */
export class EarlyStop {
  #decider: Decider | undefined;
  /** The trials that this process has no more tries for. Their faults are final. */
  readonly #done = new Set<string>();
  readonly #skipped = new Set<string>();
  readonly #running = new Map<TrialId, Promise<unknown>>();

  constructor(
    private readonly spec: Spec,
    private readonly log: ReceiptLog,
  ) {
    // An amendment may withdraw a trial that the decision has already taken.
    log.listen(({ type }) => {
      if (type === 'amended') this.#decider = undefined;
    });
  }

  get #current(): Decider | undefined {
    const { spec, log } = this;
    if (spec.decide?.stop !== 'early') return undefined;
    this.#decider ??= new Decider(spec, spec.decide, log.state, (id) => this.#done.has(trialKey(id)));
    return this.#decider.advance();
  }

  needs(id: TrialId): boolean {
    const isNeeded = this.#current?.needs(id) ?? true;
    if (!isNeeded) this.#skipped.add(trialKey(id));
    return isNeeded;
  }

  isNeededAgain(id: TrialId): boolean {
    return this.#skipped.has(trialKey(id)) && this.needs(id);
  }

  /** Runs a trial, once it is near enough to the cell that the decision waits for. So one slow cell wastes little. */
  async run(id: TrialId, jobs: number, task: () => Promise<void>): Promise<void> {
    if (!this.#current) return task();
    const trialsPerCell = (this.log.state.started?.arms.length ?? 1) * this.spec.repeats;
    const mostAhead = ROUNDS_AHEAD * Math.ceil(jobs / trialsPerCell);
    for (let decider = this.#current; decider.distanceTo(id) > mostAhead; decider = this.#current) {
      const awaited = [...this.#running].filter(([other]) => decider.distanceTo(other) <= 0);
      // The cell is held for a person, who may take days.
      if (awaited.length === 0) break;
      await Promise.race(awaited.map(([, ended]) => ended));
    }
    this.#skipped.delete(trialKey(id));
    this.#done.delete(trialKey(id));
    const running = task().finally(() => {
      if (!this.#skipped.has(trialKey(id))) this.#done.add(trialKey(id));
      this.#running.delete(id);
    });
    this.#running.set(id, Promise.allSettled([running]));
    return running;
  }
}

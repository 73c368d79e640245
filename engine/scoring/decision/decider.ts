import { type RunState, type TrialId, trialKey } from '../../receipts/state.js';
import type { Decide, Spec } from '../../spec/types.js';
import { withWithdrawal } from '../results/amendments.js';
import { trialResult } from '../results/trials.js';
import { AmountTest, swapped } from '../statistics/amounts.js';
import { type ChallengerVerdict, type DecisionRule, EACH_SIDE, RateVerdict } from '../statistics/sequential.js';
import { amountsOn, type CellTrials, challengersOf, gapOn, ratesOn, seededOrder } from './cells.js';

/** An arm saves nothing if it is shown to use more than this share of what the baseline uses. */
const NO_SAVING = 0.98;

export type Saving = 'shown' | 'none' | 'unknown' | 'open';

/** One challenger against the baseline. It takes cells in order until it is settled. */
export class Challenger {
  readonly cells: CellTrials[] = [];
  readonly #rates: RateVerdict;
  readonly #saves: AmountTest;
  readonly #savesNothing: AmountTest;
  #isPaired = false;
  #isUnknown = false;

  constructor(
    readonly name: string,
    rule: Required<DecisionRule>,
    private readonly measure: Decide['saves'],
  ) {
    this.#rates = new RateVerdict(rule);
    this.#saves = new AmountTest(EACH_SIDE / rule.challengers, rule.cells);
    this.#savesNothing = new AmountTest(EACH_SIDE / rule.challengers, rule.cells);
  }

  take(cell: CellTrials): void {
    this.cells.push(cell);
    this.#rates.take(...gapOn(cell));
    this.#isPaired ||= ratesOn(cell) !== null;
    if (!this.measure) return;
    const amounts = amountsOn(cell, this.measure);
    if (amounts === 'unknown') this.#isUnknown = true;
    else {
      this.#saves.takeBelow(amounts);
      this.#savesNothing.takeBelow(swapped(amounts), 1 / NO_SAVING);
    }
  }

  /** An arm with no trial that counts cannot be worse than a baseline that always fails, but it has shown nothing. */
  get verdict(): ChallengerVerdict {
    return this.#isPaired ? this.#rates.verdict : 'open';
  }

  /** Null if the study asks for none. */
  get saving(): Saving | null {
    if (!this.measure) return null;
    if (this.#isUnknown) return 'unknown';
    if (this.#saves.shown) return 'shown';
    return this.#savesNothing.shown ? 'none' : 'open';
  }

  get isRejected(): boolean {
    return this.verdict === 'worse' || this.saving === 'none';
  }

  get isAccepted(): boolean {
    return !this.isRejected && this.verdict !== 'open' && (this.saving ?? 'shown') === 'shown';
  }

  /** No further cell can help. That is also so once the goal is met and the saving cannot be known. */
  get isSettled(): boolean {
    return this.isRejected || (this.verdict !== 'open' && this.saving !== 'open');
  }
}

/**
 * The decision of a run, as a fold over its cells in their seeded order. A cell is taken only when all before it have
 * been, so the order in which trials end changes nothing. The scheduler and the results both read it.
 */
export class Decider {
  /** The cells that were not rejected. */
  readonly order: string[];
  readonly rule: Required<DecisionRule>;
  readonly challengers: Challenger[];
  readonly #places: Map<string, number>;
  readonly #canTake: boolean;

  /** `isFinal` says whether a trial's fault will stay. One that may still be retried holds up its cell. */
  constructor(
    private readonly spec: Spec,
    readonly decide: Decide,
    private readonly state: RunState,
    private readonly isFinal: (id: TrialId) => boolean,
  ) {
    const { cells = [], arms = [] } = state.started ?? {};
    const admitted = (cell: string) => state.cells.get(cell)?.admission?.admitted;
    this.order = seededOrder(cells, decide.seed).filter((cell) => admitted(cell) !== false);
    this.#places = new Map(this.order.map((cell, place) => [cell, place]));
    // The rule depends on the number of cells, which only the gates can tell.
    this.#canTake = arms.includes(decide.baseline) && this.order.every(admitted);

    // Running the challengers one at a time does not make their errors fewer, so all of the study's share the 5%.
    const all = challengersOf(spec, decide);
    this.rule = { goal: decide.goal, margin: decide.margin, cells: this.order.length, challengers: all.length };
    this.challengers = all
      .filter((name) => arms.includes(name))
      .map((name) => new Challenger(name, this.rule, decide.saves));
  }

  /** Takes every cell that has become ready. */
  advance(): this {
    for (const challenger of this.#canTake ? this.challengers : []) {
      while (!challenger.isSettled && challenger.cells.length < this.order.length) {
        const cell = this.order[challenger.cells.length] as string;
        const own = this.#ended(cell, challenger.name);
        const baseline = own && this.#ended(cell, this.decide.baseline);
        if (!own || !baseline) break;
        challenger.take([baseline, own]);
      }
    }
    return this;
  }

  /** The baseline and the controls are needed for as long as any challenger is. */
  needs({ cell, arm }: Pick<TrialId, 'cell' | 'arm'>): boolean {
    if (this.decide.stop === 'never' || this.challengers.length === 0) return true;
    const place = this.#places.get(cell) ?? 0;
    return this.#readersOf(arm).some(({ isSettled, cells }) => !isSettled || place < cells.length);
  }

  /** How many cells lie between the next one that the decision waits for and this trial's. */
  distanceTo({ cell, arm }: Pick<TrialId, 'cell' | 'arm'>): number {
    const open = this.#readersOf(arm).filter(({ isSettled }) => !isSettled);
    if (this.decide.stop === 'never' || !this.#canTake || open.length === 0) return 0;
    return (this.#places.get(cell) ?? 0) - Math.max(...open.map(({ cells }) => cells.length));
  }

  #readersOf(arm: string): Challenger[] {
    const own = this.challengers.filter(({ name }) => name === arm);
    return own.length > 0 ? own : this.challengers;
  }

  /** An arm's repeats on a cell, or null if one of them has not ended. */
  #ended(cell: string, arm: string) {
    const trials = [];
    for (let repeat = 1; repeat <= this.spec.repeats; repeat++) {
      const id = { cell, arm, repeat };
      const own = this.state.trials.get(trialKey(id));
      const trial = withWithdrawal(
        trialResult(id, own, this.spec.arms[arm]?.agent !== 'recorded'),
        own,
        this.state,
        this.spec,
      );
      if (trial.outcome === 'pending' || (trial.outcome === 'fault' && !this.isFinal(id))) return null;
      trials.push(trial);
    }
    return trials;
  }
}

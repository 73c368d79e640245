import { inspect } from 'node:util';
import { invalid } from '../../base/refusal.js';
import { ALPHA, type Interval, mean } from './rates.js';

/*
 * Tests that may be read after every cell. The evidence starts at 1, and each cell multiplies it by 1 + weight × value,
 * with a weight that is fixed before the cell is seen. If the values' true mean is not above zero, the evidence cannot
 * grow on average, so the chance that it ever reaches 1 / level is at most `level` (Ville's inequality). That holds for
 * any weights, any distribution and any number of cells. The constants below only affect how soon a real gap shows.
 */

/** The variance is taken to be this, as if from so many cells, until the data outweigh it. */
const PRIOR_VARIANCE = 0.25;
const PRIOR_CELLS = 20;
/** The most of its evidence that one cell can take away. Six wins in six cells are still enough. */
const LARGEST_LOSS = 0.9;
/** Sums of fractions that are equal on paper differ by less than this. */
const ROUNDING = 1e-9;

/** Each side's share of the error. The test uses nearly all that it is given, so a tenth is kept in reserve. */
export const EACH_SIDE = 0.45 * ALPHA;

/** Tests whether the mean of some values is above `bound`. No value may be below `least`. */
export class SequentialTest {
  /** Once true, it stays true. */
  shown = false;
  /** The factor by which the evidence has yet to grow. */
  #missing: number;
  #count = 0;
  #sum = 0;
  #squares = 0;
  /** The smallest value so far that added to the evidence. Before any has, that of a tie or a win. */
  #leastGain: number;

  constructor(
    level: number,
    private readonly planned: number,
    private readonly bound = 0,
    private readonly least = -1,
  ) {
    this.#missing = 1 / level;
    this.#leastGain = bound < 0 ? -bound : 1 - bound;
  }

  take(value: number): void {
    if (this.shown) return;
    const excess = value - this.bound;
    if (excess !== 0) this.#missing /= 1 + this.#weight() * excess;
    if (excess > ROUNDING) this.#leastGain = Math.min(this.#leastGain, excess);
    this.#count += 1;
    this.#sum += excess;
    this.#squares += excess * excess;
    this.shown = this.#missing <= 1 + ROUNDING;
  }

  #weight(): number {
    const variance = (this.#squares + PRIOR_VARIANCE * PRIOR_CELLS) / (this.#count + PRIOR_CELLS);
    // The first weight aims at reaching the level within the cells that are left. The second ends a clear case sooner.
    const left = Math.max(1, this.planned - this.#count * 0.95);
    const inTime = Math.sqrt((2 * (Math.log(this.#missing) + 1)) / (variance * left));
    const byTrend = this.#sum / (this.#count + 5) / variance / 2;
    // Evidence beyond the level is wasted, so no more is risked than the smallest gain needs.
    const enough = (this.#missing - 1) / this.#leastGain;
    return Math.min(Math.max(inTime, byTrend), enough, LARGEST_LOSS / (this.bound - this.least));
  }
}

export function showsAbove(values: readonly number[], test: SequentialTest): boolean {
  for (const value of values) {
    test.take(value);
    if (test.shown) break;
  }
  return test.shown;
}

/** An interval's ends are found to half a percentage point. */
const STEPS = 200;

/** The means that neither one-sided test rules out: a 95% interval that holds wherever the run stopped. */
export function sequentialInterval(values: readonly number[], planned: number, [least, most]: Interval): Interval {
  const lowEnd = (of: readonly number[], from: number) => {
    const last = (mean(of) ?? from) * STEPS;
    let step = from * STEPS;
    while (step + 1 < last && showsAbove(of, new SequentialTest(EACH_SIDE, planned, (step + 1) / STEPS, from))) step++;
    return step / STEPS;
  };
  const negated = values.map((value) => -value);
  return [lowEnd(values, least), 0 - lowEnd(negated, -most)];
}

export type ChallengerVerdict = 'better' | 'no-worse' | 'worse' | 'open';

export interface DecisionRule {
  goal: 'better' | 'no-worse';
  /** For `no-worse`: the loss of pass rate that is too much, as a fraction. */
  margin?: number | null;
  /** How many cells are planned. */
  cells: number;
  /** How many challengers share the 5% chance of an error. Default: 1. */
  challengers?: number;
}

/** The chance of an error that one challenger's goal may have. */
export const levelOf = ({ goal, challengers = 1 }: Omit<DecisionRule, 'cells'>): number =>
  (goal === 'better' ? EACH_SIDE : ALPHA) / challengers;

/** One challenger's pass rate against the baseline's, cell by cell. */
export class RateVerdict {
  verdict: ChallengerVerdict = 'open';
  readonly #goal: DecisionRule['goal'];
  readonly #margin: number;
  readonly #meets: SequentialTest;
  readonly #worse: SequentialTest;
  #lowAboveMargin = 0;
  #highAboveMargin = 0;

  constructor({ goal, margin, cells, challengers = 1 }: DecisionRule) {
    this.#goal = goal;
    this.#margin = goal === 'no-worse' ? (margin ?? 0) : 0;
    this.#meets = new SequentialTest(levelOf({ goal, challengers }), cells, -this.#margin);
    this.#worse = new SequentialTest(EACH_SIDE / challengers, cells);
  }

  /** The challenger's rate minus the baseline's: the least and the most that it can be, if trials are missing. */
  take(low: number, high = low): void {
    this.#meets.take(low);
    this.#worse.take(-high);
    this.#lowAboveMargin += low + this.#margin;
    this.#highAboveMargin += high + this.#margin;
    // The observed gap must agree too. So an arm that is a little worse, but within the margin, is not turned down.
    if (this.#worse.shown && this.#highAboveMargin < -ROUNDING) this.verdict = 'worse';
    else if (this.#meets.shown && this.#lowAboveMargin > ROUNDING) this.verdict = this.#goal;
    // Cells that are taken only to show a saving can undo that agreement.
    else this.verdict = 'open';
  }
}

const isRate = (value: unknown) => typeof value === 'number' && value >= 0 && value <= 1;
const isCount = (value: unknown) => Number.isInteger(value) && (value as number) >= 1;

function refuse(name: string, expected: string, value: unknown): never {
  const got = inspect(value, { depth: 1, maxArrayLength: 4, maxStringLength: 40, breakLength: Infinity });
  throw invalid(`decideCells: ${name} must be ${expected}, but it is ${got}.`);
}

function checkArguments(rule: DecisionRule, rows: readonly (readonly number[])[]): void {
  if (typeof rule !== 'object' || rule === null) refuse('the rule', 'an object with "goal" and "cells"', rule);
  const { goal, margin, cells, challengers = 1 } = rule;
  if (goal !== 'better' && goal !== 'no-worse') refuse('goal', '"better" or "no-worse"', goal);
  if (goal === 'no-worse' && !(isRate(margin) && margin !== 0 && margin !== 1))
    refuse('margin', 'a fraction above 0 and below 1, such as 0.1 for 10 points', margin);
  if (!isCount(cells)) refuse('cells', 'the planned number of cells, a whole number from 1', cells);
  if (!isCount(challengers)) refuse('challengers', 'a whole number from 1', challengers);
  if (!Array.isArray(rows)) refuse('rows', 'an array', rows);
  const bad = rows.findIndex((row) => !(Array.isArray(row) && row.length === 2 && isRate(row[0]) && isRate(row[1])));
  if (bad >= 0) refuse(`rows[${bad}]`, "[the baseline's rate, the challenger's rate], each from 0 to 1", rows[bad]);
}

/**
 * A challenger's verdict, and how many rows it took. A row is the baseline's and the challenger's pass rate on one
 * cell. Rows are taken in order until there is a verdict, and never more than the planned number.
 */
export function decideCells(
  rule: DecisionRule,
  rows: readonly (readonly number[])[],
): { verdict: ChallengerVerdict; cells: number } {
  checkArguments(rule, rows);
  const rates = new RateVerdict(rule);
  let cells = 0;
  while (rates.verdict === 'open' && cells < Math.min(rule.cells, rows.length)) {
    const [baseline, challenger] = rows[cells++] as [number, number];
    rates.take(challenger - baseline);
  }
  return { verdict: rates.verdict, cells };
}

import { type Interval, sum } from './rates.js';
import { SequentialTest } from './sequential.js';
import { signFlipTest } from './sign-flip.js';
import { studentInterval, studentP } from './student.js';

/* Comparisons of what has no upper limit, such as cost, paired by cell. */

/** Two arms' means on one cell. */
export type Pair = readonly [a: number, b: number];

/** Up to so many cells, p comes from the sign-flip test. With more, Student's t is close to it and far quicker. */
const MOST_FLIPPED_CELLS = 60;
const MOST_SUMS = 2 ** 13;

/** b minus a, where amounts that are equal on paper give zero. */
const gap = (a: number, b: number) => (Math.abs(b - a) <= 1e-10 * Math.max(Math.abs(a), Math.abs(b)) ? 0 : b - a);

export const differencesOf = (pairs: readonly Pair[]): number[] => pairs.map(([a, b]) => gap(a, b));

/** b's total over a's. Null if a's is zero. */
export function ratioOf(pairs: readonly Pair[]): number | null {
  const total = sum(pairs.map(([a]) => a));
  return total > 0 ? sum(pairs.map(([, b]) => b)) / total : null;
}

/** Two-sided, for a number of cells that was fixed in advance. */
export function pairedP(pairs: readonly Pair[]): number {
  const differences = differencesOf(pairs);
  return pairs.length > MOST_FLIPPED_CELLS ? studentP(differences) : signFlipTest(differences, MOST_SUMS).p;
}

/** Student's 95% interval on the logarithm of the ratio, by the jackknife. Null if one cell holds an arm's whole total. */
export function ratioInterval(pairs: readonly Pair[], ratio: number): Interval | null {
  if (ratio === 0) return [0, 0];
  const [totalA, totalB] = [sum(pairs.map(([a]) => a)), sum(pairs.map(([, b]) => b))];
  const influences = pairs.map(([a, b]) => (pairs.length - 1) * gap(Math.log1p(-b / totalB), Math.log1p(-a / totalA)));
  const [low, high] = studentInterval(influences);
  const factor = Math.exp((high - low) / 2);
  return pairs.some(([a, b]) => a >= totalA || b >= totalB) ? null : [ratio / factor, ratio * factor];
}

/** The boundary for the mean is tightest at about forty cells. */
const MIXTURE = 0.2;

/**
 * Tests, after every cell, whether some differences are above zero. Two things must hold. Their signs must lean that
 * way, which is exact for arms that are alike. And their mean must clear Robbins's normal-mixture boundary, so that an
 * arm that saves a little on most cells and loses it all on a few does not pass.
 */
export class AmountTest {
  readonly #signs: SequentialTest;
  #largest = 0;
  #count = 0;
  #sum = 0;
  #squares = 0;

  constructor(
    private readonly level: number,
    planned: number,
  ) {
    this.#signs = new SequentialTest(level, planned);
  }

  /** `size` is what the cell's difference is measured against, so that one costly cell does not drown the rest. */
  take(difference: number, size = 1): void {
    const relative = difference === 0 ? 0 : difference / size;
    this.#largest = Math.max(this.#largest, Math.abs(relative));
    this.#signs.take(relative === 0 ? 0 : relative / this.#largest);
    this.#count += 1;
    this.#sum += difference;
    this.#squares += difference * difference;
  }

  /** Takes a cell for the claim that b is less than `ratio` times a. Null is a cell that a fault left unmeasured. */
  takeBelow(pair: Pair | null, ratio = 1): void {
    if (pair === null) this.#signs.take(-1);
    else this.take(gap(pair[1], ratio * pair[0]), ratio * pair[0] + pair[1]);
  }

  get shown(): boolean {
    if (!this.#signs.shown || this.#count < 2) return false;
    const variance = Math.max(0, this.#squares - this.#sum ** 2 / this.#count) / (this.#count - 1);
    const spread = this.#count * MIXTURE + 1;
    return this.#sum > Math.sqrt(((2 * variance * spread) / MIXTURE) * Math.log(Math.sqrt(spread) / (2 * this.level)));
  }
}

export const swapped = (pair: Pair | null): Pair | null => pair && [pair[1], pair[0]];

/** Whether the cells, in order, show that b is less than `ratio` times a. */
export function showsBelow(pairs: readonly (Pair | null)[], level: number, planned: number, ratio = 1): boolean {
  const test = new AmountTest(level, planned);
  for (const pair of pairs) test.takeBelow(pair, ratio);
  return test.shown;
}

/** Whether the differences, in order, show a mean above `bound`. */
export function showsMeanAbove(differences: readonly number[], level: number, planned: number, bound = 0): boolean {
  const test = new AmountTest(level, planned);
  for (const difference of differences) test.take(gap(bound, difference));
  return test.shown;
}

/** The value nearest to `estimate`, on the way to `far`, that a test rules out. Null if it cannot rule out `far`. */
export function endOfInterval(estimate: number, far: number, rulesOut: (value: number) => boolean): number | null {
  if (!rulesOut(far)) return null;
  let [inside, outside] = [estimate, far];
  for (let halving = 0; halving < 20; halving++) {
    const middle = (inside + outside) / 2;
    if (rulesOut(middle)) outside = middle;
    else inside = middle;
  }
  return outside;
}

/** The significance level of a whole study. */
export const ALPHA = 0.05;

export type Interval = [low: number, high: number];

/** One arm's trials on one cell. `scored` of the `planned` ones passed or failed. */
export interface Tally {
  passed: number;
  scored: number;
  planned: number;
}

export interface Rate {
  /** Cells with at least one trial in the rate. */
  cells: number;
  rate: number | null;
  interval: Interval | null;
  bounds: Interval | null;
}

/** The 97.5th percentile of the standard normal distribution. */
const Z = 1.959963984540054;

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** An unknown part makes the whole unknown. */
export const sumOfAll = (values: readonly (number | null)[]): number | null =>
  values.includes(null) ? null : sum(values as number[]);

export const mean = (values: readonly number[]): number | null =>
  values.length === 0 ? null : sum(values) / values.length;

/** Wilson's 95% score interval (Wilson 1927). */
function wilson(rate: number, n: number): Interval {
  const weight = (Z * Z) / n;
  const centre = (rate + weight / 2) / (1 + weight);
  const half = Math.sqrt(weight * rate * (1 - rate) + (weight * weight) / 4) / (1 + weight);
  // At the ends, rounding would leave the rate just outside its own interval.
  return [rate === 0 ? 0 : centre - half, rate === 1 ? 1 : centre + half];
}

/** The rate with every trial outside it counted as failed, then as passed. */
export function bounds(tallies: readonly Tally[]): Interval | null {
  const planned = tallies.filter((tally) => tally.planned > 0);
  const low = mean(planned.map((tally) => tally.passed / tally.planned));
  const high = mean(planned.map((tally) => (tally.passed + tally.planned - tally.scored) / tally.planned));
  return low === null || high === null ? null : [low, high];
}

/** The cell is the unit: the rate is the mean of the cells' rates, and the interval's n is their number. */
export function rateOf(tallies: readonly Tally[]): Rate {
  const rates = tallies.filter((tally) => tally.scored > 0).map((tally) => tally.passed / tally.scored);
  const rate = mean(rates);
  return {
    cells: rates.length,
    rate,
    interval: rate === null ? null : wilson(rate, rates.length),
    bounds: bounds(tallies),
  };
}

/** The chance that `k` drawn without replacement from `n` all come from a given `count`: C(count, k) / C(n, k). */
function allFrom(count: number, n: number, k: number): number {
  if (count < k) return 0;
  let chance = 1;
  for (let drawn = 0; drawn < k; drawn++) chance *= (count - drawn) / (n - drawn);
  return chance;
}

/** The chance that at least one of k tries passes (Chen et al. 2021). Needs k <= scored. */
export const passAtK = (passed: number, scored: number, k: number): number => 1 - allFrom(scored - passed, scored, k);

/** The chance that all of k tries pass (Yao et al. 2024). Needs k <= scored. */
export const passHatK = (passed: number, scored: number, k: number): number => allFrom(passed, scored, k);

/** Both estimators, averaged over the cells that have at least `k` trials in the rate. */
export function passK(tallies: readonly Tally[], k: number) {
  const usable = tallies.filter((tally) => tally.scored >= k);
  return {
    k,
    cells: usable.length,
    passAtK: mean(usable.map(({ passed, scored }) => passAtK(passed, scored, k))),
    passHatK: mean(usable.map(({ passed, scored }) => passHatK(passed, scored, k))),
  };
}

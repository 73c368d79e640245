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

export const mean = (values: readonly number[]): number | null =>
  values.length === 0 ? null : sum(values) / values.length;

/** Wilson's 95% score interval (Wilson 1927). */
export function wilson(rate: number, n: number): Interval {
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

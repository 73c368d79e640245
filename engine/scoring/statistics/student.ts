import { type Interval, sum } from './rates.js';

/** P(|T| <= sqrt(df) tan(angle)), by the finite series for whole df (Abramowitz and Stegun 26.7.3 and 26.7.4). */
function centralMass(angle: number, df: number): number {
  const odd = df % 2 === 1;
  const cosine = Math.cos(angle);
  let term = odd ? cosine : 1;
  let series = 0;
  for (let power = odd ? 1 : 0; power <= df - 2; power += 2) {
    series += term;
    term *= (cosine * cosine * (power + 1)) / (power + 2);
  }
  return odd ? (2 / Math.PI) * (angle + Math.sin(angle) * series) : Math.sin(angle) * series;
}

/** The quantile of Student's t, for a probability of at least one half and whole degrees of freedom. */
export function studentQuantile(probability: number, df: number): number {
  let low = 0;
  let high = Math.PI / 2;
  for (let halving = 0; halving < 55; halving++) {
    const middle = (low + high) / 2;
    if (centralMass(middle, df) < 2 * probability - 1) low = middle;
    else high = middle;
  }
  return Math.sqrt(df) * Math.tan(low);
}

function meanAndError(values: readonly number[]): [mean: number, standardError: number] {
  const n = values.length;
  const centre = sum(values) / n;
  return [centre, Math.sqrt(sum(values.map((value) => (value - centre) ** 2)) / (n - 1) / n)];
}

/** Student's 95% interval for the mean of two or more values. */
export function studentInterval(values: readonly number[]): Interval {
  const [centre, error] = meanAndError(values);
  const half = studentQuantile(0.975, values.length - 1) * error;
  return [centre - half, centre + half];
}

/** The two-sided p of Student's test that the mean of two or more values is zero. It is never below 1e-12. */
export function studentP(values: readonly number[]): number {
  const [centre, error] = meanAndError(values);
  const df = values.length - 1;
  return Math.max(1e-12, 1 - centralMass(Math.atan2(Math.abs(centre), error * Math.sqrt(df)), df));
}

/** For differences of rates. The added +1 and -1 keep a few cells that agree from giving an interval of no width. */
export function paddedInterval(differences: readonly number[]): Interval {
  const [low, high] = studentInterval([...differences, 1, -1]);
  return [Math.max(-1, low), Math.min(1, high)];
}

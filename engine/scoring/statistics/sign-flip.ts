import { sum } from './rates.js';

/*
 * The two-sided sign-flip test. An assignment of signs is as extreme as the observed one if the sizes on its lighter
 * side add up to no more than the observed lighter side. So p is twice the chance that a random subset of the sizes
 * stays within that limit. Equal sums are merged, so the work grows with the distinct sums and not with 2^cells.
 */

/** Distinct subset sums in ascending order, and the chance of each. */
interface Distribution {
  sums: Float64Array;
  chances: Float64Array;
}

/** Sums of fractions that are equal on paper differ by less than this share of the total. */
const ROUNDING = 1e-11;
const MAX_SUMS = 2 ** 18;

/** `exact` is false if there were too many distinct sums to keep apart. Then `p` is a close upper bound. */
export function signFlipTest(differences: readonly number[], maxSums = MAX_SUMS): { p: number; exact: boolean } {
  const gains = differences.filter((difference) => difference > 0);
  const losses = differences.filter((difference) => difference < 0).map(Math.abs);
  const tolerance = (sum(gains) + sum(losses)) * ROUNDING;
  const limit = Math.min(sum(gains), sum(losses)) + tolerance;

  let distribution: Distribution = { sums: Float64Array.of(0), chances: Float64Array.of(1) };
  let exact = true;
  for (const size of commonestFirst([...gains, ...losses])) {
    if (distribution.sums.length > maxSums) exact = false;
    distribution = withSize(distribution, size, limit, exact ? tolerance : limit / maxSums);
  }
  return { p: Math.min(1, 2 * distribution.chances.reduce((total, chance) => total + chance, 0)), exact };
}

/** The rare denominators that faults leave multiply the distinct sums, so they come last. */
function commonestFirst(sizes: number[]): number[] {
  const counts = new Map<number, number>();
  for (const size of sizes) counts.set(size, (counts.get(size) ?? 0) + 1);
  return sizes.toSorted((a, b) => (counts.get(b) ?? 0) - (counts.get(a) ?? 0) || a - b);
}

/** Merges the subsets without `size` and those with it. Sums within `width` join the lower, which can only raise p. */
function withSize({ sums, chances }: Distribution, size: number, limit: number, width: number): Distribution {
  const next = { sums: new Float64Array(2 * sums.length), chances: new Float64Array(2 * sums.length) };
  let length = 0;
  let without = 0;
  let added = 0;
  while (added < sums.length) {
    const shifted = (sums[added] as number) + size;
    const unshifted = without < sums.length ? (sums[without] as number) : Number.POSITIVE_INFINITY;
    const total = Math.min(unshifted, shifted);
    if (total > limit) break;
    const chance = (chances[unshifted <= shifted ? without++ : added++] as number) / 2;
    if (length === 0 || total - (next.sums[length - 1] as number) > width) next.sums[length++] = total;
    next.chances[length - 1] = (next.chances[length - 1] as number) + chance;
  }
  return { sums: next.sums.subarray(0, length), chances: next.chances.subarray(0, length) };
}

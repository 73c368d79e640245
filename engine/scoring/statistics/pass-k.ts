import { mean, type Tally } from './rates.js';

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

import { ALPHA, bounds, type Interval, mean, type Tally } from './rates.js';
import { signFlipTest } from './sign-flip.js';
import { paddedInterval } from './student.js';

export interface Contestant {
  name: string;
  /** By cell id. */
  tallies: ReadonlyMap<string, Tally>;
}

export interface Comparison {
  a: string;
  b: string;
  difference: number | null;
  interval: Interval | null;
  p: number | null;
  verdict: 'different' | 'inconclusive' | 'no-usable-comparison';
  better: string | null;
  adjustedP: number | null;
  exact: boolean;
  cells: number;
  aAhead: number;
  bAhead: number;
  survivesBounds: boolean;
}

/** Means of fractions that are equal on paper differ by less than this. */
export const TIE = 1e-12;

/** Every pair, in the order given, corrected together. */
export function compareArms(arms: readonly Contestant[]): Comparison[] {
  const pairs = arms.flatMap((a, index) => arms.slice(index + 1).map((b) => comparePair(a, b)));
  const adjusted = holm(pairs.map((pair) => pair.p));
  return pairs.map((pair, index) => {
    const adjustedP = adjusted[index] ?? null;
    if (adjustedP === null || adjustedP > ALPHA || !pair.survivesBounds) return { ...pair, adjustedP };
    return { ...pair, adjustedP, verdict: 'different', better: (pair.difference ?? 0) > 0 ? pair.b : pair.a };
  });
}

function comparePair(a: Contestant, b: Contestant): Comparison {
  const differences = pairedDifferences(a, b);
  const average = mean(differences);
  const difference = average !== null && Math.abs(average) < TIE ? 0 : average;
  const test = differences.length > 1 ? signFlipTest(differences) : null;
  return {
    a: a.name,
    b: b.name,
    difference,
    interval: difference === null ? null : paddedInterval(differences),
    p: test?.p ?? null,
    verdict: difference === null ? 'no-usable-comparison' : 'inconclusive',
    better: null,
    adjustedP: null,
    exact: test?.exact ?? true,
    cells: differences.length,
    aAhead: differences.filter((value) => value < 0).length,
    bAhead: differences.filter((value) => value > 0).length,
    survivesBounds: difference !== null && difference !== 0 && (difference > 0 ? staysAhead(b, a) : staysAhead(a, b)),
  };
}

/** b's rate minus a's, on each cell that both scored. */
function pairedDifferences(a: Contestant, b: Contestant): number[] {
  return [...a.tallies].flatMap(([cell, first]) => {
    const second = b.tallies.get(cell);
    if (!second || first.scored === 0 || second.scored === 0) return [];
    // One division, so that equal differences are equal numbers.
    return [(second.passed * first.scored - first.passed * second.scored) / (first.scored * second.scored)];
  });
}

/** Whether the leader's worst case beats the other's best. */
function staysAhead(leader: Contestant, other: Contestant): boolean {
  const worst = bounds([...leader.tallies.values()])?.[0] ?? 0;
  const best = bounds([...other.tallies.values()])?.[1] ?? 1;
  return worst - best > TIE;
}

/** Holm's step-down adjustment (Holm 1979), in the order given. A null is no test, and does not count. */
export function holm(ps: readonly (number | null)[]): (number | null)[] {
  const ranked = ps.flatMap((p, index) => (p === null ? [] : [{ p, index }])).sort((a, b) => a.p - b.p);
  const adjusted: (number | null)[] = ps.map(() => null);
  let floor = 0;
  for (const [rank, { p, index }] of ranked.entries()) {
    floor = Math.max(floor, Math.min(1, p * (ranked.length - rank)));
    adjusted[index] = floor;
  }
  return adjusted;
}

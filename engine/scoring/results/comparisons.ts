import { type Static, Type } from '@sinclair/typebox';
import { groupBy } from '../../base/lists.js';
import { Closed, Nullable, OneOf } from '../../base/shape.js';
import { amountsOn, type CellTrials, gapOn, isDelivered, ratesOn } from '../decision/cells.js';
import type { Decider } from '../decision/decider.js';
import {
  differencesOf,
  endOfInterval,
  type Pair,
  pairedP,
  ratioInterval,
  ratioOf,
  showsBelow,
  showsMeanAbove,
  swapped,
} from '../statistics/amounts.js';
import { type Comparison, compareArms, holm, TIE } from '../statistics/compare.js';
import { ALPHA, type Interval, mean, sum } from '../statistics/rates.js';
import { EACH_SIDE, SequentialTest, sequentialInterval, showsAbove } from '../statistics/sequential.js';
import { studentInterval } from '../statistics/student.js';
import { amount, Count, count, flag, Range, Text } from './fields.js';
import { type Measure, tallyCells } from './tallies.js';
import type { TrialResult } from './trial-schema.js';

const tested = {
  interval: Nullable(Range),
  p: amount('Null with fewer than two cells, and after an early stop.'),
  adjustedP: amount("After Holm's correction over the pairs of arms."),
  verdict: OneOf(['different', 'inconclusive']),
  cells: count('Those on which both arms have a finished trial.'),
};
const Ratio = Nullable(Closed({ ratio: Type.Number(), ...tested }), {
  description: "b's total over a's. Null if a finished trial's figure is not fully known, or a's total is zero.",
});
const ScoreGap = Closed({ difference: Type.Number(), ...tested });

export const ComparisonResult = Closed({
  a: Text,
  b: Text,
  difference: amount('b minus a, on the cells that both scored.'),
  interval: Nullable(Range),
  p: amount('Of the two-sided sign-flip test. Null with fewer than two cells, and after an early stop.'),
  verdict: OneOf(['different', 'inconclusive', 'no-usable-comparison']),
  better: Nullable(Text),
  adjustedP: amount("After Holm's correction."),
  exact: flag('False if `p` is an upper bound.'),
  cells: Count,
  aAhead: count('Cells on which a has the higher rate.'),
  bAhead: count('Cells on which b has the higher rate.'),
  survivesBounds: flag("The leader's lower bound is above the other's upper bound."),
  cost: Ratio,
  tokens: Ratio,
  seconds: Ratio,
  score: Nullable(ScoreGap, { description: 'b minus a, in points. Null if a finished trial has no total.' }),
});
export type ComparisonResult = Static<typeof ComparisonResult>;

/** The comparison of two arms, whichever of them is its `a`. */
export const comparisonOf = (comparisons: ComparisonResult[], ...arms: [string, string]) =>
  comparisons.find(({ a, b }) => arms.includes(a) && arms.includes(b));

/** A ratio, or for scores a difference, with its test. */
type Tested = Omit<Static<typeof ScoreGap>, 'difference'> & { estimate: number };

/** What a test after an early stop needs to know. */
interface Sequence {
  planned: number;
  /** Of each side. */
  level: number;
}

/** Two arms, and the cells that both have come to. After an early stop those are in the seeded order. */
interface Match {
  rates: Comparison;
  cells: CellTrials[];
  sequence: Sequence | null;
}

/** `stopped` is the decider of a run that stopped early. No test that assumes a fixed size holds then. */
export function comparisonsOf(arms: string[], trials: TrialResult[], stopped: Decider | null): ComparisonResult[] {
  if (trials.length === 0) return [];
  const byArm = groupBy(trials, ({ arm }) => arm);
  const contestants = arms.map((name) => {
    // Such a trial stays among the planned ones, and so counts against a lead as a fault does.
    const own = (byArm.get(name) ?? []).map((one) => (isDelivered(one) ? one : { ...one, outcome: 'fault' as const }));
    const tallies = new Map(tallyCells(own).map((tally) => [tally.cell, tally]));
    return { name, tallies, byCell: groupBy(own, ({ cell }) => cell) };
  });
  const cellsOf = new Map(contestants.map(({ name, byCell }) => [name, byCell]));
  const pairs = compareArms(contestants);

  const matches = pairs.map((rates): Match => {
    const cells = (stopped?.order ?? [...(cellsOf.get(rates.a)?.keys() ?? [])])
      .map((cell) => [cellsOf.get(rates.a)?.get(cell) ?? [], cellsOf.get(rates.b)?.get(cell) ?? []] as const)
      .filter((cell) => cell.every((repeats) => repeats.some(({ outcome }) => outcome !== 'unneeded')));
    if (!stopped) return { rates, cells, sequence: null };
    // A challenger meets the baseline at the decision's own level, so that the two agree.
    const shares = [rates.a, rates.b].includes(stopped.decide.baseline) ? stopped.rule.challengers : pairs.length;
    return { rates, cells, sequence: { planned: stopped.order.length, level: EACH_SIDE / shares } };
  });
  const [cost = [], tokens = [], seconds = [], score = []] = (['cost', 'tokens', 'seconds', 'score'] as const).map(
    (measure) =>
      corrected(
        matches.map((match) => compareAmounts(match, measure)),
        measure === 'score' ? 0 : 1,
      ),
  );
  const named = <K extends string>(key: K, result: Tested | null = null) => {
    if (!result) return null;
    const { estimate, ...rest } = result;
    return { ...({ [key]: estimate } as Record<K, number>), ...rest };
  };
  return matches.map(({ rates, cells, sequence }, index) => ({
    ...(sequence ? ratesInSequence(rates, cells, sequence) : rates),
    cost: named('ratio', cost[index]),
    tokens: named('ratio', tokens[index]),
    seconds: named('ratio', seconds[index]),
    score: named('difference', score[index]),
  }));
}

function ratesInSequence(fixed: Comparison, cells: CellTrials[], { planned, level }: Sequence): Comparison {
  if (fixed.difference === null) return fixed;
  const differences = differencesOf(cells.map(ratesOn).filter((pair) => pair !== null));
  const isBAhead = fixed.difference > 0;
  const leads = cells.map(gapOn).map(([low, high]) => (isBAhead ? low : -high));
  const survivesBounds = sum(leads) > TIE;
  const differs = survivesBounds && showsAbove(leads, new SequentialTest(level, planned));
  return {
    ...fixed,
    interval: sequentialInterval(differences, planned, [-1, 1]),
    ...{ p: null, adjustedP: null, exact: true, survivesBounds },
    verdict: differs ? 'different' : 'inconclusive',
    better: differs ? fixed[isBAhead ? 'b' : 'a'] : null,
  };
}

function compareAmounts({ cells, sequence }: Match, measure: Measure): Tested | null {
  const amounts = cells.map((cell) => amountsOn(cell, measure));
  if (amounts.includes('unknown')) return null;
  const inOrder = amounts as (Pair | null)[];
  const pairs = inOrder.filter((pair) => pair !== null);
  const differences = differencesOf(pairs);
  const estimate = measure === 'score' ? mean(differences) : ratioOf(pairs);
  if (estimate === null) return null;

  const blank: Tested = {
    estimate,
    interval: null,
    p: null,
    adjustedP: null,
    verdict: 'inconclusive',
    cells: pairs.length,
  };
  if (pairs.length < 2) return blank;
  if (!sequence) {
    const interval = measure === 'score' ? studentInterval(differences) : ratioInterval(pairs, estimate);
    return { ...blank, interval, p: pairedP(pairs) };
  }
  const { ends, differs } =
    measure === 'score'
      ? scoresInSequence(differences, estimate, sequence)
      : ratioInSequence(inOrder, estimate, sequence);
  return {
    ...blank,
    interval: ends.includes(null) ? null : (ends as Interval),
    verdict: differs ? 'different' : 'inconclusive',
  };
}

/** An interval that reaches further than this factor from its ratio is as good as none. */
const FARTHEST_RATIO = 50;

function ratioInSequence(inOrder: (Pair | null)[], ratio: number, { planned, level }: Sequence) {
  const pairs = inOrder.filter((pair) => pair !== null);
  const reversed = pairs.map(swapped);
  const low = endOfInterval(ratio, ratio / FARTHEST_RATIO, (value) =>
    showsBelow(reversed, EACH_SIDE, planned, 1 / value),
  );
  const high = endOfInterval(ratio, ratio * FARTHEST_RATIO, (value) => showsBelow(pairs, EACH_SIDE, planned, value));
  const differs = showsBelow(ratio < 1 ? inOrder : inOrder.map(swapped), level, planned);
  return { ends: ratio === 0 ? [0, 0] : [low ?? 0, high], differs };
}

function scoresInSequence(differences: number[], estimate: number, { planned, level }: Sequence) {
  const negated = differences.map((difference) => -difference);
  const far = 2 * Math.max(1, ...differences.map(Math.abs));
  return {
    ends: [
      endOfInterval(estimate, -far, (value) => showsMeanAbove(differences, EACH_SIDE, planned, value)),
      endOfInterval(estimate, far, (value) => showsMeanAbove(negated, EACH_SIDE, planned, -value)),
    ],
    differs: showsMeanAbove(estimate > 0 ? differences : negated, level, planned),
  };
}

/** Holm's correction over the pairs of arms. An interval that holds `equal` leaves the pair inconclusive. */
function corrected(results: (Tested | null)[], equal: number): (Tested | null)[] {
  const adjusted = holm(results.map((result) => result?.p ?? null));
  return results.map((result, index) => {
    const adjustedP = adjusted[index] ?? null;
    if (!result?.interval || adjustedP === null) return result;
    const differs = adjustedP <= ALPHA && (result.interval[0] > equal || result.interval[1] < equal);
    return { ...result, adjustedP, verdict: differs ? 'different' : 'inconclusive' };
  });
}

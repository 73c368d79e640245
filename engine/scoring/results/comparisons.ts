import type { Static } from '@sinclair/typebox';
import { Closed, Nullable, OneOf } from '../../base/shape.js';
import { compareArms } from '../statistics/compare.js';
import type { ArmResult } from './arms.js';
import { amount, Count, count, flag, Range, Text } from './fields.js';
import type { Results } from './schema.js';
import type { TrialResult } from './trial-schema.js';

export const ComparisonResult = Closed({
  a: Text,
  b: Text,
  difference: amount('b minus a, on the cells that both scored.'),
  interval: Nullable(Range),
  p: amount('Of the two-sided sign-flip test. Null with fewer than two cells.'),
  verdict: OneOf(['different', 'inconclusive', 'no-usable-comparison']),
  better: Nullable(Text),
  adjustedP: amount("After Holm's correction."),
  exact: flag('False if `p` is an upper bound.'),
  cells: Count,
  aAhead: count('Cells on which a has the higher rate.'),
  bAhead: count('Cells on which b has the higher rate.'),
  survivesBounds: flag("The leader's lower bound is above the other's upper bound."),
});
export type ComparisonResult = Static<typeof ComparisonResult>;

export function comparisonsOf(arms: Record<string, ArmResult>, trials: TrialResult[]): Results['comparisons'] {
  if (trials.length === 0) return [];
  return compareArms(
    Object.entries(arms)
      .filter(([, arm]) => arm.kind !== 'control')
      .map(([name, arm]) => ({ name, tallies: new Map(arm.cells.map((tally) => [tally.cell, tally])) })),
  );
}

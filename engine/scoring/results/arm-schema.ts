import { type Static, Type } from '@sinclair/typebox';
import { Closed, MapOf, Nullable, OneOf } from '../../base/shape.js';
import { AnyJson } from '../../receipts/data.js';
import { ArmScore } from '../framework/schema.js';
import { Amount, amount, Count, count, flag, Range, Text, texts } from './fields.js';
import { metered, Oversight } from './usage-schema.js';

const rate = {
  rate: amount("The mean of the cells' rates."),
  interval: Nullable(Range, { description: "Wilson's 95% interval, with n = cells." }),
  bounds: Nullable(Range, { description: 'The rate with every trial outside it as failed, then as passed.' }),
  scoredCells: count('Cells with at least one trial in the rate.'),
};

export const ArmCell = Closed({
  cell: Text,
  passed: Count,
  scored: count('Trials that passed or failed.'),
  planned: Count,
  sameFailure: Nullable(Type.Boolean(), {
    description: 'Whether one test fails in every failed repeat. Null unless two or more failed and name their tests.',
  }),
  commonFailures: texts('Tests that fail in every failed repeat that names its tests.'),
});
export type ArmCell = Static<typeof ArmCell>;

export const Means = Closed(
  { tokens: Amount, seconds: Amount, cost: Amount, partial: Type.Array(OneOf(['tokens', 'seconds', 'cost'])) },
  { description: 'Per finished trial, of its last attempt. `partial` names the means that lack some of their data.' },
);
export type Means = Static<typeof Means>;

export const ArmResult = Closed({
  passed: Count,
  failed: Count,
  faults: Count,
  withdrawn: Count,
  pending: Count,
  ...rate,
  kind: OneOf(['control', 'recorded', 'scripted', 'cli']),
  agent: Text,
  label: Nullable(Text),
  settings: MapOf(AnyJson),
  versions: texts('As the CLI reported them.'),
  models: texts('As the CLI reported them.'),
  score: Nullable(ArmScore),
  mean: Means,
  costPerPass: amount('The cost of the finished trials, over the passes. A lower bound if the mean cost is partial.'),
  ledger: Closed(
    { attempts: Count, retries: Count, seconds: Amount, ...metered, oversight: Oversight },
    { description: 'Everything that the arm consumed, faulted attempts included.' },
  ),
  passK: Type.Array(Closed({ k: Count, cells: Count, passAtK: Amount, passHatK: Amount })),
  cells: Type.Array(ArmCell),
});
export type ArmResult = Static<typeof ArmResult>;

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

export const TagResult = Closed({
  tag: Text,
  value: Text,
  cells: Count,
  arms: MapOf(Closed({ passed: Count, failed: Count, ...rate, mean: Means })),
  clearedBy: texts('Arms, controls aside, that passed every planned trial on these cells.'),
  cheapest: Nullable(Text, { description: 'Of `clearedBy`. Null if it is empty, or unknown costs leave it open.' }),
});
export type TagResult = Static<typeof TagResult>;

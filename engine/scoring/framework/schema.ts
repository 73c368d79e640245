import { type Static, Type } from '@sinclair/typebox';
import { Closed, MapOf, Nullable, OneOf } from '../../base/shape.js';
import { CRITERION_KINDS } from '../../spec/scoring.js';
import { Item, MARKS, Mark, OWNERS } from '../../spec/sheets/types.js';
import { Amount, amount, Count, count, flag, Range, Text, Texts, texts } from '../results/fields.js';

export const CriterionScore = Closed({
  points: amount('Null while it is unfilled.'),
  of: Type.Number(),
  state: OneOf(['measured', 'judged', 'estimate', 'unfilled']),
  range: Range,
  note: Type.String({ description: 'What it rests on, or what is missing.' }),
});
export type CriterionScore = Static<typeof CriterionScore>;

const totals = {
  total: amount('Null while a criterion is unfilled.'),
  range: Range,
  estimated: flag('Part of it is an estimate.'),
  categories: MapOf(Amount),
};

export const Score = Closed({ ...totals, criteria: MapOf(CriterionScore) });
export type Score = Static<typeof Score>;

export const ArmScore = Closed(
  { ...totals, trials: count('The trials that have a score.') },
  { description: "The mean of its cells' means." },
);
export type ArmScore = Static<typeof ArmScore>;

export const Marker = OneOf(['recorded', 'scorer', 'adjudicator', 'person'], {
  description: "A scorer's and an adjudicator's marks are model-labelled.",
});
export type Marker = Static<typeof Marker>;

const MarkName = OneOf(MARKS);
const by = { by: Marker, author: Nullable(Text, { description: "Null for a recorded arm's sheet." }) };

export const Conformance = Closed({
  criterion: Text,
  items: Count,
  scorable: count('Items that are not excluded.'),
  conformance: amount('Earned weight over scorable weight. Null while an item is unmarked.'),
  range: Range,
  counts: Closed({ met: Count, partial: Count, unmet: Count, excluded: Count, unmarked: Count }),
  markedBy: MapOf(Count, { description: 'Marks in force, by who made them.' }),
  people: texts('Those whose imported marks are in force.'),
  findings: Type.Array(Closed({ ...Item.properties, ...Mark.properties, ...by }), {
    description: 'Every item that is not met.',
  }),
  unmarked: Texts,
  reRulings: Type.Array(Closed({ id: Text, before: MarkName, after: MarkName, ...by, evidence: Text })),
  agreement: Nullable(Closed({ agreed: Count, of: Count }), { description: 'Of the adjudicator with the scorer.' }),
  problems: texts('Why a judge left items without a mark.'),
});
export type Conformance = Static<typeof Conformance>;

const span = { from: Text, to: Text, seconds: Type.Number() };

export const Gap = Closed({
  ...span,
  owner: Nullable(OneOf(OWNERS), { description: 'Null: unattributed.' }),
  note: Text,
});
export type Gap = Static<typeof Gap>;

export const TimeUse = Closed({
  source: Nullable(OneOf(['commits', 'clock', 'stated']), { description: 'Of `activeTime`.' }),
  activity: Type.Array(Closed({ ...span, commits: Count }), { description: 'Runs of commits with no long gap.' }),
  gaps: Type.Array(Gap),
});
export type TimeUse = Static<typeof TimeUse>;

export const SeatResult = Closed({
  agent: Text,
  model: Nullable(Text),
  baseUrl: Nullable(Text),
  scripted: Type.Boolean(),
});
export type SeatResult = Static<typeof SeatResult>;

export const Framework = Closed({
  total: Type.Number(),
  scoredOnly: flag('The study has no `acceptance` check, so no trial passes or fails.'),
  idle: Type.Number({ description: 'A longer gap between two commits is not active time.' }),
  criteria: Type.Array(
    Closed({
      id: Text,
      category: Text,
      points: Type.Number(),
      kind: OneOf(CRITERION_KINDS),
      label: Text,
      metric: Type.Optional(Text),
      reference: Type.Optional(Type.Number()),
      best: Type.Optional(Type.Number()),
      worst: Type.Optional(Type.Number()),
    }),
  ),
  judges: MapOf(SeatResult),
});
export type Framework = Static<typeof Framework>;

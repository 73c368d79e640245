import { type Static, Type } from '@sinclair/typebox';
import { Closed, MapOf, Nullable, OneOf } from '../base/shape.js';
import { Mark, OWNERS } from '../spec/sheets/types.js';
import { AnyJson, Outcome } from './data.js';

/* What people and judges add to the record. */

const { Optional } = Type;
const Text = Type.String();

export const Marking = Closed({
  role: OneOf(['scorer', 'adjudicator', 'person']),
  author: Text,
  asked: MapOf(Text, { description: 'Item -> the digest of the question. A mark counts only for the same question.' }),
  marks: Type.Array(Mark),
  problem: Nullable(Text, { description: 'Why a judge gave no usable reply.' }),
});
export type Marking = Static<typeof Marking>;

const AMENDMENT_KINDS = ['withdraw', 'retract', 'caveat', 'verdict', 'attribute', 'award'] as const;

export const Amendment = Closed({
  id: Type.String({ description: 'An amendment to several trials has one receipt for each, with the same id.' }),
  kind: OneOf(AMENDMENT_KINDS),
  author: Text,
  reason: Text,
  before: Nullable(Text, { description: 'What the results said until then.' }),
  text: Optional(Type.String({ description: 'A caveat, a verdict, a retracted statement or an earlier run.' })),
  retracts: Optional(Type.String({ description: 'The id of an amendment that no longer holds.' })),
  gap: Optional(Closed({ from: Text, owner: OneOf(OWNERS) })),
  award: Optional(Closed({ criterion: Text, points: Type.Number(), estimate: Type.Boolean() })),
});
export type Amendment = Static<typeof Amendment>;

/** No attempt ends as `unneeded`. That follows from the decision of the whole run. */
export const TrialOutcome = OneOf([...(Outcome.enum as Outcome[]), 'unneeded']);

export const Standing = Closed({
  outcome: TrialOutcome,
  reason: Nullable(Text),
  score: Nullable(
    Closed({ total: Nullable(Type.Number()), range: Type.Array(Type.Number()), estimated: Type.Boolean() }),
  ),
});
export type Standing = Static<typeof Standing>;

export const Ancestor = Closed({
  run: Text,
  root: Type.String({ description: "Its folder's name." }),
  answer: Text,
  changes: Type.Array(Closed({ path: Text, before: AnyJson, after: AnyJson, diff: Optional(Text) }), {
    description: 'What changed in the study after those results were known.',
  }),
});
export type Ancestor = Static<typeof Ancestor>;

export const Parent = Closed({
  ...Ancestor.properties,
  root: Type.String({ description: 'Where it lay.' }),
  head: Nullable(Text, { description: 'The hash of its last receipt.' }),
  earlier: Type.Array(Ancestor, { description: 'If it was a regrade itself: the runs before it, oldest first.' }),
  trials: MapOf(Standing, { description: 'By cell/arm/repeat.' }),
  amendments: Type.Array(Closed({ ...Amendment.properties, at: Text }), { description: 'Those about the whole run.' }),
});
export type Parent = Static<typeof Parent>;

export type DatedAmendment = Amendment & { at: string };

/** What a run's or a trial's state holds. */
interface Amended {
  amendments?: DatedAmendment[];
}

/** The amendments that were not retracted, oldest first. */
export function inForce(amended: Amended | undefined): DatedAmendment[] {
  const all = amended?.amendments ?? [];
  return all.filter(({ id }) => !all.some(({ retracts }) => retracts === id));
}

/** The amendment that withdraws this run or trial. One with `text` is about some earlier run. */
export const withdrawalOf = (amended: Amended | undefined): DatedAmendment | undefined =>
  inForce(amended).find(({ kind, text }) => kind === 'withdraw' && text === undefined);

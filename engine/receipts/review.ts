import { type Static, Type } from '@sinclair/typebox';
import { Closed, Nullable, OneOf } from '../base/shape.js';

const Text = Type.String();
const count = (description: string) => Type.Integer({ minimum: 0, description });

export const ReviewFinding = Closed({
  id: Text,
  level: OneOf(['must', 'should']),
  seats: Type.Array(Text, { description: 'Who reported it.' }),
  file: Nullable(Text),
  text: Text,
  refutation: Nullable(Text, { description: "The arm's reason for disputing it. Null if it did not." }),
});
export type ReviewFinding = Static<typeof ReviewFinding>;

export const ReviewRound = Closed({
  round: Type.Integer({ minimum: 1 }),
  seats: Type.Array(Text),
  raw: count('Findings as the seats gave them, repeats included.'),
  must: count('Distinct must-fix findings.'),
  should: count('Other distinct findings.'),
  refuted: count('Distinct findings that the arm disputed.'),
  decision: OneOf(['loop', 'converged', 'exhausted']),
  findings: Type.Array(ReviewFinding),
});
export type ReviewRound = Static<typeof ReviewRound>;

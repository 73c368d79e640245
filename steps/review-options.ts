import { type Static, Type } from '@sinclair/typebox';
import { Closed } from '../engine/base/shape.js';
import { SeatSchema } from '../engine/spec/schema/arm.js';
import { Count, Named, Prompt } from '../engine/spec/schema/values.js';
import { suggest } from '../engine/spec/suggest.js';
import type { Seat } from '../engine/spec/types.js';
import type { OptionProblem } from '../engine/step/define.js';
import { ClaimOption, claimProblems } from './turns.js';

const { Optional } = Type;

export const ReviewOptions = Closed({
  seats: Named(SeatSchema, { minProperties: 1, description: 'The reviewers, each written like an arm.' }),
  rounds: Count('The most rounds.', { default: 3 }),
  focus: Optional(Named(Prompt(), { description: 'Seat -> what it is to look at.' })),
  templates: Optional(
    Closed({
      reviewer: Optional(Prompt({ description: "A reviewer's prompt." })),
      findings: Optional(Prompt({ description: 'Takes the findings to the arm.' })),
    }),
  ),
  claim: ClaimOption,
});
export type ReviewOptions = Omit<Static<typeof ReviewOptions>, 'seats'> & { seats: Record<string, Seat> };

export function reviewProblems({ seats, focus = {}, claim }: ReviewOptions): OptionProblem[] {
  const strays = Object.keys(focus)
    .filter((name) => !Object.hasOwn(seats, name))
    .map((name) => ({
      path: ['focus', name],
      message: `"focus" names ${name}, but there is no such seat.`,
      remedy: suggest(name, Object.keys(seats), 'seats'),
    }));
  return [...strays, ...claimProblems(claim)];
}

import { type Static, Type } from '@sinclair/typebox';
import { isRecord, type Json } from '../base/json.js';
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

/** Events in a step's history that the engine reads too. A custom step's own events may have any other shape. */
type Events = {
  /** Written by `fairtrial approve`. */
  approved: { author: string; message: string | null };
  /** A reply ended in a claim. */
  claimed: { turn: number; claimed: 'green' | 'red' };
  /** A reply ended in a question to the owner. Unless the trial was `held` for it, the study's fixed reply followed. */
  asked: { turn: number; question: string; held: boolean };
  /** The engine ran a phase's `until` checks after a turn. */
  checked: {
    turn: number;
    /** Several names are joined by `, `. */
    check: string;
    green: boolean;
    red?: string[];
    /** The phase is over: the checks are green, and it has changed something if it had to. */
    done: boolean;
    /** Substantive lines that the turn changed, and whether they were enough. Null: too many to count. */
    lines: number | null;
    progress: boolean;
  };
  /** One seat's findings, and a whole round. */
  reviewed: { round: number; seat: string; findings: Pick<ReviewFinding, 'level' | 'file' | 'text'>[] };
  round: ReviewRound;
};

export type EventOf<T extends keyof Events> = { type: T } & Events[T];

/** A key that tells such an event from a custom step's event of the same name. */
const TELLING = {
  approved: 'author',
  claimed: 'claimed',
  asked: 'question',
  checked: 'progress',
  reviewed: 'findings',
  round: 'decision',
} satisfies Record<keyof Events, string>;

export const isEvent = <T extends keyof Events>(event: Json | undefined, type: T): event is Json & EventOf<T> =>
  isRecord(event) && event.type === type && TELLING[type] in event;

export const eventsOfType = <T extends keyof Events>(events: Json[], type: T): EventOf<T>[] =>
  events.filter((event) => isEvent(event, type)) as EventOf<T>[];

import { Type } from '@sinclair/typebox';
import { eventsOfType } from '../engine/receipts/events.js';
import { Text } from '../engine/spec/schema/values.js';
import type { OptionProblem } from '../engine/step/define.js';
import type { Json, TrialContext, Turn } from '../engine/step/index.js';
import { claimIn, whyNotAPattern } from '../engine/supervision/replies.js';

/* What the steps that talk to the arm share. */

export const ClaimOption = Type.Optional(
  Text("A regular expression for a reply's last line that makes it a claim. Default: GATE: green, or GATE: red."),
);

export function claimProblems(pattern: string | undefined): OptionProblem[] {
  const problem = pattern === undefined ? null : whyNotAPattern(pattern);
  const remedy = "Write a regular expression such as '^TESTS: (pass|fail)$'.";
  return problem ? [{ path: ['claim'], message: `The claim pattern cannot be used. ${problem}`, remedy }] : [];
}

/** Records an event and keeps `history` current, so that a step reads one list whether or not it was resumed. */
export function remember({ history, record }: TrialContext, event: Json): void {
  record(event);
  history.push(event);
}

/** Records the claim that a turn's reply ends in, once. A reply that was cut off claims nothing. */
export function noteClaim(context: TrialContext, { turn, reply, ending }: Turn, pattern: string | undefined): void {
  const claimed = ending.status === 'ok' ? claimIn(reply, pattern) : null;
  const known = eventsOfType(context.history, 'claimed').some((event) => event.turn === turn);
  if (claimed && !known) remember(context, { type: 'claimed', turn, claimed });
}

/** The turn of a step that takes only one. After a restart it is not taken again. */
export async function soleTurn(context: TrialContext, prompt: string, kind: string, pattern: string | undefined) {
  const turn = context.agent.turns.at(-1) ?? (await context.agent.turn(prompt, { kind }));
  noteClaim(context, turn, pattern);
  return turn.ending;
}

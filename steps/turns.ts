import { type Static, Type } from '@sinclair/typebox';
import { Closed } from '../engine/base/shape.js';
import type { Page } from '../engine/receipts/data.js';
import { eventsOfType, isEvent } from '../engine/receipts/events.js';
import { Either, Prompt, Text } from '../engine/spec/schema/values.js';
import type { OptionProblem } from '../engine/step/define.js';
import { hold, type Json, type StepResult, type TrialContext, type Turn } from '../engine/step/index.js';
import { claimIn, questionIn, whyNotAPattern } from '../engine/supervision/replies.js';

/* What the steps that talk to the arm share: its claims, its questions, and how to reach a person. */

const { Optional } = Type;

export const ClaimOption = Optional(
  Text("A regular expression for a reply's last line that makes it a claim. Default: GATE: green, or GATE: red."),
);

export const PageOption = Optional(
  Closed(
    {
      run: Optional(
        Type.String({
          format: 'host-command',
          description: 'A command for the host, outside the sandbox. It gets the hold as JSON on stdin.',
        }),
      ),
      url: Optional(Type.String({ format: 'url', description: 'Gets the hold as JSON, by POST.' })),
    },
    { description: 'How to tell a person that a trial is held: "run" or "url".' },
  ),
);

const Ask = Either(
  Type.Unsafe<'hold'>({ type: 'string' }),
  Closed({ reply: Prompt({ description: 'The answer to every question, for every arm.' }) }),
  { description: 'Lets the agent ask the owner. "hold" waits for a person, and { reply } answers at once.' },
);
export const AskOption = Optional(Ask);

export interface TalkOptions {
  claim?: string;
  page?: Page;
  ask?: Static<typeof Ask>;
}

export function talkProblems({ claim, page, ask }: TalkOptions): OptionProblem[] {
  const problems: OptionProblem[] = [];
  const unusable = claim === undefined ? null : whyNotAPattern(claim);
  if (unusable) {
    const remedy = "Write a regular expression such as '^TESTS: (pass|fail)$'.";
    problems.push({ path: ['claim'], message: `The claim pattern cannot be used. ${unusable}`, remedy });
  }
  if (page && (page.run === undefined) === (page.url === undefined))
    problems.push({ path: ['page'], message: '"page" must have exactly one of "run" and "url".', remedy: 'Keep one.' });
  if (typeof ask === 'string' && ask !== 'hold') {
    const remedy = 'Write "ask: hold" to wait for a person, or "ask: { reply: TEXT }" to give a fixed answer.';
    problems.push({ path: ['ask'], message: '"ask" must be hold, or a map with a "reply".', remedy });
  }
  return problems;
}

/** Records an event and keeps `history` current, so that a step reads one list whether or not it was resumed. */
export function remember({ history, record }: TrialContext, event: Json): void {
  record(event);
  history.push(event);
}

const HOW_TO_ASK = 'If you need a decision from the owner, end your reply with one line that starts with "ASK:".';
const NO_ANSWER = 'The owner has nothing to add. Use your own judgement, and go on.';
/** A fixed reply costs the study a turn each time. Past this many with no progress, a question is an ordinary reply. */
const MOST_FIXED_REPLIES = 20;

/** Records the claim or the question that a turn's reply ends in, once. A reply that was cut off has neither. */
function noteReply(context: TrialContext, { turn, reply, ending }: Turn, { claim, ask }: TalkOptions): void {
  const { history } = context;
  const noted = [...eventsOfType(history, 'claimed'), ...eventsOfType(history, 'asked')];
  if (ending.status !== 'ok' || noted.some((event) => event.turn === turn)) return;
  const lastProgress = history.findLastIndex((event) => isEvent(event, 'checked') && event.progress);
  const mayAsk = ask === 'hold' || eventsOfType(history.slice(lastProgress + 1), 'asked').length < MOST_FIXED_REPLIES;
  const isChecked = eventsOfType(history, 'checked').some((event) => event.turn === turn);
  const question = ask && mayAsk && !isChecked ? questionIn(reply) : null;
  const claimed = claimIn(reply, claim);
  if (question !== null) remember(context, { type: 'asked', turn, question, held: ask === 'hold' });
  else if (claimed) remember(context, { type: 'claimed', turn, claimed });
}

export async function takeTurn(context: TrialContext, options: TalkOptions, prompt: string, kind: string) {
  const explains = options.ask && context.agent.turns.length === 0 && !prompt.includes('ASK:');
  const turn = await context.agent.turn(explains ? `${prompt.trimEnd()}\n\n${HOW_TO_ASK}\n` : prompt, { kind });
  noteReply(context, turn, options);
  return turn;
}

/**
 * Answers the arm until its last reply is not a question. Returns what stops the step, if anything does: a turn that
 * did not end well, or the wait for a person.
 */
export async function answerQuestions(context: TrialContext, options: TalkOptions): Promise<StepResult | null> {
  const { agent, history, text } = context;
  for (let last = agent.turns.at(-1); last; ) {
    if (last.ending.status !== 'ok') return last.ending;
    // The engine may have been stopped between the turn and its note.
    noteReply(context, last, options);
    const at = history.findLastIndex((event) => isEvent(event, 'asked'));
    const asked = history[at];
    if (!isEvent(asked, 'asked') || asked.turn !== last.turn) return null;
    const [approved] = eventsOfType(history.slice(at), 'approved');
    const fixed = typeof options.ask === 'object' ? text(options.ask.reply) : null;
    if (fixed === null && !approved) return hold('question', `It asks: ${asked.question}`, { page: options.page });
    last = await takeTurn(context, options, fixed ?? (approved?.message || NO_ANSWER), 'answer');
  }
  return null;
}

/** The work of a step that sends only one prompt. After a restart it is not sent again. */
export async function soleTurn(context: TrialContext, options: TalkOptions, prompt: string, kind: string) {
  const first = context.agent.turns[0] ?? (await takeTurn(context, options, prompt, kind));
  return (await answerQuestions(context, options)) ?? first.ending;
}

import { type Static, Type } from '@sinclair/typebox';
import { Closed } from '../engine/base/shape.js';
import { eventsOfType, isEvent } from '../engine/receipts/events.js';
import { SeatSchema } from '../engine/spec/schema/arm.js';
import { Count, Named, Prompt } from '../engine/spec/schema/values.js';
import { suggest } from '../engine/spec/suggest.js';
import type { Seat, Spec } from '../engine/spec/types.js';
import type { OptionProblem } from '../engine/step/define.js';
import { defineStep, fault, ok, type StepResult, type TrialContext } from '../engine/step/index.js';
import { NUDGE_DATA, REVIEW_SAMPLES, readableDiff, reviewWriters } from '../engine/supervision/prompts.js';
import { mergeFindings, type RawFinding, readFindings, tally, withRefutations } from '../engine/supervision/replies.js';
import { Supervisor } from './supervise.js';
import { checksOf, mayHold, nudgeTemplateKeys, supervisionKeys, supervisionProblems } from './supervision-options.js';
import { answerQuestions, remember, takeTurn } from './turns.js';

const { Optional } = Type;

const ReviewOptions = Closed({
  seats: Named(SeatSchema, { minProperties: 1, description: 'The reviewers, each written like an arm.' }),
  rounds: Count('The most rounds.', { default: 3 }),
  focus: Optional(Named(Prompt(), { description: 'Seat -> what it is to look at.' })),
  templates: Optional(
    Closed({
      reviewer: Optional(Prompt({ description: "A reviewer's prompt." })),
      findings: Optional(Prompt({ description: 'Takes the findings to the arm.' })),
      ...nudgeTemplateKeys,
    }),
  ),
  ...supervisionKeys,
});
type ReviewOptions = Omit<Static<typeof ReviewOptions>, 'seats'> & { seats: Record<string, Seat> };

function reviewProblems(options: ReviewOptions, spec: Spec): OptionProblem[] {
  const { seats, focus = {} } = options;
  const strays = Object.keys(focus)
    .filter((name) => !Object.hasOwn(seats, name))
    .map((name) => ({
      path: ['focus', name],
      message: `"focus" names ${name}, but there is no such seat.`,
      remedy: suggest(name, Object.keys(seats), 'seats'),
    }));
  return [...strays, ...supervisionProblems(options, spec)];
}

type Writers = Awaited<ReturnType<typeof reviewWriters>>;

export const review = defineStep<'trial', ReviewOptions>({
  name: 'review',
  stage: 'trial',
  options: ReviewOptions,
  rules: reviewProblems,
  prerequisites: ({ seats }) => ({ seats }),
  resumable: true,
  feedbackChecks: checksOf,
  holds: mayHold,
  templateData: (key) => (key === 'reviewer' || key === 'findings' ? { sample: REVIEW_SAMPLES[key] } : NUDGE_DATA),
  async run(context, options) {
    const { reviewer, findings } = options.templates ?? {};
    const own = { reviewer: reviewer && context.text(reviewer), findings: findings && context.text(findings) };
    const write = await reviewWriters(own);
    for (;;) {
      const red = await backToGreen(context, options);
      if (red) return red;
      const last = eventsOfType(context.history, 'round').at(-1);
      if (last && last.decision !== 'loop') return ok({ rounds: last.round, decision: last.decision });
      const problem = await runRound(context, options, write, (last?.round ?? 0) + 1);
      if (problem) return problem;
    }
  },
});

/** After a round, keeps the arm at work until the `until` checks are green. Returns why it did not get there, or null. */
async function backToGreen(context: TrialContext, options: ReviewOptions): Promise<StepResult | null> {
  const { history, agent, cell } = context;
  const since = history.findLastIndex((event) => isEvent(event, 'round')) + 1;
  if (options.until === undefined || since === 0) return null;
  const lastChecked = eventsOfType(history, 'checked').at(-1);
  const hasGoneOn = history.slice(since).some((event) => isEvent(event, 'checked') && event.done);
  if (hasGoneOn || (lastChecked?.done && lastChecked.turn === agent.turnCount)) return null;
  const task = { prompt: cell.prompt, checksFirst: true, mustChange: false, since };
  const result = await new Supervisor(context, options, task).run();
  return result.status === 'ok' ? null : result;
}

/** Asks every seat, takes must-fix findings to the arm, and records the round. Nothing on record is asked again. */
async function runRound(context: TrialContext, options: ReviewOptions, write: Writers, round: number) {
  const { agent, cell, history } = context;
  const problem = await askSeats(context, options, write, round);
  if (problem) return problem;
  const reports = eventsOfType(history, 'reviewed').filter((event) => event.round === round);
  let findings = mergeFindings(reports.map(({ seat, findings }) => [seat, findings]));

  const converged = tally(findings).must === 0;
  if (!converged) {
    const prompt = write.findings({ prompt: cell.prompt, round, findings });
    // Every earlier round sent its findings once.
    const sent = agent.turns.filter(({ kind }) => kind === 'review')[round - 1];
    const first = sent ?? (await takeTurn(context, options, prompt, 'review'));
    const stop = await answerQuestions(context, options);
    if (stop) return stop;
    const replies = [first, ...agent.turns.filter(({ turn }) => turn > first.turn)].map(({ reply }) => reply);
    findings = withRefutations(findings, replies.join('\n'));
  }
  const seats = reports.map(({ seat }) => seat);
  const raw = reports.flatMap((report) => report.findings).length;
  const decision = converged ? 'converged' : round < options.rounds ? 'loop' : 'exhausted';
  remember(context, { type: 'round', round, seats, raw, ...tally(findings), decision, findings });
  return null;
}

/** Returns why a seat gave no review, or null. That is never the arm's failure. */
async function askSeats(context: TrialContext, options: ReviewOptions, write: Writers, round: number) {
  const { cell, history, text } = context;
  const diff = readableDiff((await context.change()).full);
  const earlier = eventsOfType(history, 'round').flatMap(({ findings }) => findings);
  const refuted = earlier.filter(({ refutation }) => refutation !== null);
  for (const [name, seat] of Object.entries(options.seats)) {
    if (eventsOfType(history, 'reviewed').some((event) => event.round === round && event.seat === name)) continue;
    const focus = text(options.focus?.[name] ?? '');
    const prompt = write.reviewer({ prompt: cell.prompt, diff, focus, round, refuted });
    const advice = await context.consult<RawFinding[]>({ name, seat, prompt, read: readFindings });
    if ('problem' in advice) return seatFault(name, advice.problem);
    remember(context, { type: 'reviewed', round, seat: name, findings: advice.value });
  }
  return null;
}

function seatFault(seat: string, { status, reason, detail, resetsAt }: StepResult): StepResult {
  const kept = status === 'fault' && reason !== undefined && reason !== 'bad-reply';
  return { ...fault(kept ? reason : 'reviewer', `The reviewer ${seat} gave no review: ${detail ?? reason}`), resetsAt };
}

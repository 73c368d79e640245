import { eventsOfType } from '../engine/receipts/events.js';
import { defineStep, fault, ok, type StepResult, type TrialContext } from '../engine/step/index.js';
import { REVIEW_SAMPLES, readableDiff, reviewWriters } from '../engine/supervision/prompts.js';
import { mergeFindings, type RawFinding, readFindings, tally, withRefutations } from '../engine/supervision/replies.js';
import { ReviewOptions, reviewProblems } from './review-options.js';
import { noteClaim, remember } from './turns.js';

type Writers = Awaited<ReturnType<typeof reviewWriters>>;

export const review = defineStep<'trial', ReviewOptions>({
  name: 'review',
  stage: 'trial',
  options: ReviewOptions,
  rules: reviewProblems,
  prerequisites: ({ seats }) => ({ seats }),
  resumable: true,
  templateData: (key) => ({ sample: REVIEW_SAMPLES[key as keyof typeof REVIEW_SAMPLES] }),
  async run(context, options) {
    const { reviewer, findings } = options.templates ?? {};
    const own = { reviewer: reviewer && context.text(reviewer), findings: findings && context.text(findings) };
    const write = await reviewWriters(own);
    for (;;) {
      const ending = context.agent.turns.at(-1)?.ending;
      if (ending && ending.status !== 'ok') return ending;
      const last = eventsOfType(context.history, 'round').at(-1);
      if (last && last.decision !== 'loop') return ok({ rounds: last.round, decision: last.decision });
      const problem = await runRound(context, options, write, (last?.round ?? 0) + 1);
      if (problem) return problem;
    }
  },
});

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
    // Every earlier round took one turn of the arm.
    const turn = agent.turns[round - 1] ?? (await agent.turn(prompt, { kind: 'review' }));
    noteClaim(context, turn, options.claim);
    findings = withRefutations(findings, turn.reply);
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

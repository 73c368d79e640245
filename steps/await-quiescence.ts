import { listOf } from '../engine/base/text.js';
import { stopwatch, toMillisecond } from '../engine/base/time.js';
import type { JobRecord, Observation } from '../engine/receipts/job.js';
import { defineStep, fail, fault, ok, type StepResult } from '../engine/step/index.js';
import { type Observed, observe } from './quiescence/observe.js';
import { Options, optionProblems } from './quiescence/options.js';
import { nameOf, Roster } from './quiescence/roster.js';

const IN_RECEIPT = 100;
const ITEM_CHARACTERS = 2000;
/** A timer may fire a moment before the clock reads zero. */
const DEADLINE_SLACK = 0.05;

const shortened = (seen: Observation): Observation =>
  JSON.stringify(seen.item).length > ITEM_CHARACTERS ? { ...seen, item: null } : seen;

function endingOf(observed: Observed, roster: Roster): StepResult {
  if (observed.end === 'unknown') {
    const sentences = observed.failures.map(({ probe, problem }) => `The probe ${probe} ${problem}`);
    return fault('unknown-observation', sentences.join(' '));
  }
  const [busy, blocked] = [roster.named('busy'), roster.named('blocked')];
  const going = busy.length > 0 ? `Still going when the time ran out: ${listOf(busy, 10)}.` : '';
  if (blocked.length > 0) return fail('blocked', `Blocked: ${listOf(blocked, 10)}. ${going}`.trim());
  if (observed.end === 'quiet') return ok();
  return fail('unsettled', going || 'The time ran out before the job was seen to be quiet.');
}

/** Waits for work that outlives the agent's turn. Quiet is not success: the checks decide that. */
export const awaitQuiescence = defineStep({
  name: 'await-quiescence',
  stage: 'trial',
  options: Options,
  metrics: ['firstTurnTime', 'jobTime', 'unharvested'],
  rules: optionProblems,
  awaitsBackground: true,
  async run(context, options: Options) {
    const { agent, clock, signal, save } = context;
    const [attached, watched] = [clock.elapsed - (agent.firstTurn?.began ?? 0), stopwatch()];
    const now = () => toMillisecond(attached + watched());
    const roster = new Roster();
    const observed = await observe(context, options, roster, now);
    const stopped = signal.aborted && clock.remaining > DEADLINE_SLACK;
    const ending = stopped ? fault('interrupted', 'The run was stopped.') : endingOf(observed, roster);

    const { observations } = roster;
    save('observations.json', `${JSON.stringify(observations, null, 2)}\n`);
    save('changes.jsonl', roster.changes.map((change) => `${JSON.stringify(change)}\n`).join(''));
    for (const { probe, text } of observed.end === 'unknown' ? observed.failures : []) {
      if (text) save(`unknown/${probe}.txt`, text);
    }

    const judged = ending.status !== 'fault';
    const listsResults = judged && Object.values(options.probes).some((probe) => probe.unharvested);
    const unharvested = listsResults ? roster.named('unharvested') : null;
    const firstTurnTime = agent.firstTurn?.seconds ?? null;
    const jobTime = ending.status === 'ok' && observed.end === 'quiet' ? observed.since : null;
    const data: JobRecord = {
      firstTurnTime,
      jobTime,
      observedUntil: now(),
      dispatched: roster.sawWork,
      busy: roster.named('busy'),
      blocked: roster.named('blocked'),
      unharvested,
      rereads: observed.rereads,
      observations: observations.slice(0, IN_RECEIPT).map(shortened),
      moreObservations: Math.max(0, observations.length - IN_RECEIPT),
    };
    const unexpected = observations.filter((seen) => seen.unexpected.length > 0).map(nameOf);
    const findings = Object.entries({
      'nothing-dispatched': ending.status === 'ok' && !roster.sawWork && 'No probe ever showed work.',
      unharvested: !!unharvested?.length && `Nobody collected ${listOf(unharvested, 10)}.`,
      'unexpected-worker': unexpected.length > 0 && `Not set up as expected: ${listOf(unexpected, 10)}.`,
    }).filter((finding): finding is [string, string] => finding[1] !== false);
    const fatal = ending.status === 'ok' && findings.find(([flag]) => options.failOn?.some((named) => named === flag));
    return {
      ...(fatal ? fail(...fatal) : ending),
      data,
      flags: findings.map(([flag]) => flag),
      metrics: { firstTurnTime, jobTime, unharvested: unharvested?.length ?? null },
    };
  },
});

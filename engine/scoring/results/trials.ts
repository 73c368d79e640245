import { claimsOf, isFalseClaim } from '../../receipts/claims.js';
import type { Footprint, Metrics } from '../../receipts/data.js';
import { eventsOfType } from '../../receipts/events.js';
import { type AttemptState, armTurnsOf, type TrialId, type TrialState } from '../../receipts/state.js';
import { sum } from '../statistics/rates.js';
import { meterArm, meterOversight } from '../usage.js';
import { deliveredIn, NOT_DELIVERED } from './delivery.js';
import { interventionsIn, journalOf } from './journal.js';
import { timelineOf } from './timeline.js';
import type { AttemptResult, RoundResult, TrialResult } from './trial-schema.js';

type Ending = Pick<TrialResult, 'outcome' | 'reason' | 'detail'>;

/** `timed` is false for work done elsewhere: the time it takes to apply a patch says nothing about the arm. */
export function trialResult(
  id: TrialId,
  trial: TrialState | undefined,
  timed: boolean,
  oracle: Footprint | null = null,
): TrialResult {
  const attempts = trial?.attempts ?? [];
  const last = attempts.at(-1);
  const summaries = attempts.map((attempt) => attemptResult(attempt, timed));
  const { usage, metering } = summaries.at(-1) ?? meterArm([]);
  const checks = Object.entries(last?.verdict?.checks ?? {});
  const claims = last ? claimsOf(last, last.verdict?.checks ?? {}) : [];
  const delivered = last ? deliveredIn(armTurnsOf(last)) : [];
  const undelivered = delivered.some(({ loaded }) => loaded === false) ? [NOT_DELIVERED] : [];
  return {
    cell: id.cell,
    arm: id.arm,
    repeat: id.repeat,
    ...endingOf(last),
    // A held trial has no verdict yet, and whoever decides on it should know of a false claim.
    flags: [...(last?.verdict?.flags ?? (claims.some(isFalseClaim) ? ['false-claim'] : [])), ...undelivered],
    delivered,
    reusedFrom: trial?.reused?.run ?? null,
    dir: last?.dir ?? null,
    seconds: summaries.at(-1)?.seconds ?? null,
    turns: last ? armTurnsOf(last).length : 0,
    usage,
    metering,
    oversight: meterOversight(attempts.slice(-1)),
    attempts: summaries,
    checks: Object.fromEntries(checks.map(([name, check]) => [name, check.counts])),
    checkDetails: Object.fromEntries(checks.map(([name, { counts: _counts, ...details }]) => [name, details])),
    changed: last?.captured?.changed ?? null,
    footprint: last?.captured?.footprint ? { ...last.captured.footprint, oracle } : null,
    protected: last?.captured?.protected ?? [],
    notes: [
      ...(last?.worked?.notes ?? []),
      ...(last?.captured?.notes ?? []),
      ...(last?.verdict?.forensics?.gaveUp ?? []),
      ...(last?.verdict?.measured?.notes ?? []),
    ],
    steps: last ? stepsOf(last) : [],
    claims,
    reviews: last ? roundsOf(last) : [],
    journal: journalOf({ attempts }),
    ...isolationOf(attempts),
    metrics: last ? metricsOf(last, timed) : {},
    tables: last?.verdict?.tables ?? [],
    ...{ estimates: [], unfilled: [], time: null, checklists: [], score: null },
  };
}

function isolationOf(attempts: readonly AttemptState[]) {
  const last = attempts.at(-1);
  const found = last?.verdict?.forensics;
  return {
    proof: last?.opened?.proof ?? null,
    reaches: attempts.flatMap(
      ({ attempt, verdict }) => verdict?.forensics?.reaches.map((reach) => ({ attempt, ...reach })) ?? [],
    ),
    moreReaches: sum(attempts.map(({ verdict }) => verdict?.forensics?.moreReaches ?? 0)),
    timeline: timelineOf(found?.reaches ?? [], last?.captured?.commits ?? []),
    identity: found?.identity ?? [],
  };
}

function attemptResult(attempt: AttemptState, timed: boolean): AttemptResult {
  const seconds = timed ? (attempt.worked?.seconds ?? null) : null;
  const { outcome, reason, detail } = endingOf(attempt);
  const workers = attempt.assignments.map(({ worker }) => worker);
  return { outcome, reason, detail, dir: attempt.dir, seconds, ...meterArm([attempt]), workers };
}

function endingOf(attempt: AttemptState | undefined): Ending {
  if (attempt?.verdict) {
    const { outcome, reason, detail } = attempt.verdict;
    return { outcome, reason, detail };
  }
  const ending = attempt?.worked?.ending;
  if (ending?.status !== 'hold') return { outcome: 'pending', reason: null, detail: null };
  const detail = attempt?.approved ? 'Released, and waiting to resume.' : (ending.detail ?? ending.reason ?? null);
  return { outcome: 'pending', reason: 'held', detail };
}

const stepsOf = (attempt: AttemptState): TrialResult['steps'] =>
  Object.entries(attempt.steps).map(([name, { uses, result }]) => ({
    name,
    uses,
    status: result?.status ?? null,
    reason: result?.reason ?? null,
    detail: result?.detail ?? null,
    data: result?.data ?? null,
    metrics: result?.metrics ?? {},
  }));

/** A later step's metric replaces an earlier one's. No step can replace what the engine counted. */
function metricsOf(attempt: AttemptState, watched: boolean): Metrics {
  const fromSteps = Object.values(attempt.steps).flatMap((step) => Object.entries(step.result?.metrics ?? {}));
  const interventions = watched ? interventionsIn(attempt) : { nudges: null, sendBacks: null, steers: null };
  return {
    ...Object.fromEntries(fromSteps),
    ...attempt.verdict?.measured?.metrics,
    ...interventions,
    commits: attempt.captured?.commits.length ?? null,
  };
}

/** The round record. It stays out of `metrics`, so that no score can use it. */
const roundsOf = ({ steps }: AttemptState): RoundResult[] =>
  Object.entries(steps).flatMap(([step, { events }]) =>
    eventsOfType(events, 'round').map(({ type: _type, ...round }) => ({ step, ...round })),
  );

import { listOf, plural } from '../../base/text.js';
import { type Colour, resultOf } from '../../receipts/claims.js';
import type { CheckSummary, Metrics } from '../../receipts/data.js';
import type { PlacedCriterion } from '../../spec/scoring.js';
import type { Conformance, CriterionScore } from './schema.js';

export interface Award {
  points: number;
  reason: string;
  estimate?: boolean;
}

/** All that a trial's points rest on. No other arm's results are among it. */
export interface Grounds {
  checks: Record<string, Pick<CheckSummary, 'green' | 'broken'>>;
  claim: Colour | null;
  metrics: Metrics;
  /** Names of metrics. */
  estimates: string[];
  /** By metric: why it has no value, or that the value was not measured. */
  remarks?: Map<string, string>;
  awards: Map<string, Award>;
  checklists: Conformance[];
  changedNothing: boolean;
}

export const TIME_METRICS = ['activeTime', 'stallTime', 'seconds'];

/** The share of its points that a metric's value earns. */
function shareFor({ reference, best = 0, worst = 0 }: PlacedCriterion, value: number): number {
  if (reference !== undefined) return value <= reference ? 1 : reference / value;
  return Math.min(1, Math.max(0, (worst - value) / (worst - best)));
}

export function scoreCriterion(criterion: PlacedCriterion, grounds: Grounds): CriterionScore {
  const { id, points: of, check, claim, metric, checklist } = criterion;
  const earns = (points: number, state: CriterionScore['state'], note: string): CriterionScore => ({
    points,
    of,
    state,
    range: [points, points],
    note,
  });
  const unfilled = (note: string, [low, high] = [0, 1]): CriterionScore => ({
    points: null,
    of,
    state: 'unfilled',
    range: [low * of, high * of],
    note,
  });

  if (check !== undefined) {
    const result = resultOf([check], grounds.checks);
    if (result === null) return unfilled(`The check ${check} did not run.`);
    return earns(result === 'green' ? of : 0, 'measured', `The check ${check} is ${result}.`);
  }
  if (claim !== undefined) {
    const result = resultOf(claim, grounds.checks);
    if (grounds.claim === null) return unfilled('The arm made no claim.');
    if (result === null) return unfilled(`Not all of ${listOf(claim)} ran.`);
    if (result === grounds.claim) return earns(of, 'measured', `It claimed ${result}, which is true.`);
    return earns(0, 'measured', `False claim: it claimed ${grounds.claim}, and the engine found ${result}.`);
  }
  if (metric !== undefined) {
    const value = Object.hasOwn(grounds.metrics, metric) ? grounds.metrics[metric] : null;
    const remark = grounds.remarks?.get(metric);
    if (value === null || value === undefined) return unfilled(remark ?? `There is no value of ${metric}.`);
    if (grounds.changedNothing && TIME_METRICS.includes(metric))
      return earns(0, 'measured', 'It changed nothing, so its time earns nothing.');
    return earns(
      of * shareFor(criterion, value),
      grounds.estimates.includes(metric) ? 'estimate' : 'measured',
      remark ?? '',
    );
  }
  if (checklist !== undefined) {
    const found = grounds.checklists.find((known) => known.criterion === id);
    if (found && found.conformance !== null) return earns(of * found.conformance, 'judged', '');
    const unmarked = found?.counts.unmarked ?? 0;
    const why = unmarked > 0 ? `No mark stands for ${plural(unmarked, 'item')}.` : 'No item can be scored.';
    return unfilled([why, ...(found?.problems ?? [])].join(' '), found?.range);
  }
  const award = grounds.awards.get(id);
  if (!award) return unfilled('No points have been awarded.');
  if (award.points > of) return unfilled(`An award of ${award.points} is more than the criterion now has.`);
  return earns(award.points, award.estimate ? 'estimate' : 'judged', award.reason);
}

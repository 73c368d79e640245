import type { Outcome } from '../../receipts/data.js';
import { mean, rateOf } from '../statistics/rates.js';
import { tokensOf } from '../usage.js';
import type { ArmCell, Means } from './arm-schema.js';
import { distinct, groupBy } from './group.js';
import type { TrialResult } from './trial-schema.js';

/* Summaries of one arm's trials, on all cells or on those with a tag. */

export const countOf = (trials: readonly TrialResult[], outcome: Outcome): number =>
  trials.filter((trial) => trial.outcome === outcome).length;

/** The arm had its full chance. A faulted attempt is short through no merit, and would flatter a mean. */
export const isFinished = ({ outcome }: TrialResult): boolean =>
  outcome === 'passed' || outcome === 'failed' || outcome === 'scored';

/** The criteria and metrics that are estimates, or unfilled, in any of these trials. */
export const namesIn = (trials: readonly TrialResult[], wanted: 'estimate' | 'unfilled'): string[] =>
  distinct(
    trials.flatMap(({ score, estimates, unfilled }) => [
      ...Object.entries(score?.criteria ?? {}).flatMap(([id, { state }]) => (state === wanted ? id : [])),
      ...(wanted === 'estimate' ? estimates : unfilled),
    ]),
  );

export function tallyCells(trials: readonly TrialResult[]): ArmCell[] {
  return [...groupBy(trials, (trial) => trial.cell)].map(([cell, repeats]) => {
    const passed = countOf(repeats, 'passed');
    const failed = repeats.filter((trial) => trial.outcome === 'failed');
    return { cell, passed, scored: passed + failed.length, planned: repeats.length, ...sharedFailures(failed) };
  });
}

export function rateFields(cells: readonly ArmCell[]) {
  const { cells: scoredCells, ...rate } = rateOf(cells);
  return { ...rate, scoredCells };
}

export function meansOf(trials: readonly TrialResult[]): Means {
  const finished = trials.filter(isFinished);
  const partial: Means['partial'] = [];
  const meanOf = (
    name: Means['partial'][number],
    read: (trial: TrialResult) => number | null,
    isWhole: (trial: TrialResult) => boolean,
  ) => {
    const known = finished.flatMap((trial) => read(trial) ?? []);
    if (known.length > 0 && (known.length < finished.length || !finished.every(isWhole))) partial.push(name);
    return mean(known);
  };
  return {
    tokens: meanOf(
      'tokens',
      (trial) => tokensOf(trial.usage),
      (trial) => trial.metering.tokensKnown,
    ),
    seconds: meanOf(
      'seconds',
      (trial) => trial.seconds,
      () => true,
    ),
    cost: meanOf(
      'cost',
      (trial) => trial.usage?.cost ?? null,
      (trial) => trial.metering.costKnown,
    ),
    partial,
  };
}

/** Repeats that fail on the same test point at a missed requirement, or at a prompt that leaves one out. */
function sharedFailures(failed: readonly TrialResult[]): Pick<ArmCell, 'sameFailure' | 'commonFailures'> {
  const named = failed
    .map((trial) => new Set(trial.checkDetails.acceptance?.failing.map((test) => test.id)))
    .filter((ids) => ids.size > 0);
  const commonFailures = [...(named[0] ?? [])].filter((id) => named.every((ids) => ids.has(id)));
  const comparable = failed.length > 1 && named.length === failed.length;
  return { sameFailure: comparable ? commonFailures.length > 0 : null, commonFailures };
}

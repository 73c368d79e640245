import { sha256 } from '../../base/digest.js';
import { isRecorded } from '../../spec/agents.js';
import type { Decide, Spec } from '../../spec/types.js';
import { NOT_DELIVERED } from '../results/delivery.js';
import { countOf, isFinished, MEASURES, type Measure } from '../results/tallies.js';
import type { TrialResult } from '../results/trial-schema.js';
import type { Pair } from '../statistics/amounts.js';
import { type Interval, mean } from '../statistics/rates.js';

/* What a comparison and a decision read from two arms' trials on one cell. */

/** The order depends on the seed and the ids alone, so adding or leaving out a cell moves no other. */
export const seededOrder = (cells: readonly string[], seed: number): string[] =>
  cells
    .map((cell) => ({ cell, key: sha256(`${seed}:${cell}`) }))
    .sort((a, b) => (a.key < b.key ? -1 : 1))
    .map(({ cell }) => cell);

export const challengersOf = ({ arms }: Pick<Spec, 'arms'>, { baseline }: Decide): string[] =>
  Object.entries(arms).flatMap(([name, arm]) => (name === baseline || isRecorded(arm) ? [] : name));

/** A trial whose agent never loaded what its arm set is not a trial of that arm. */
export const isDelivered = ({ flags }: TrialResult): boolean => !flags.includes(NOT_DELIVERED);

const counted = (trials: readonly TrialResult[]) => trials.filter((trial) => isFinished(trial) && isDelivered(trial));

/** Each arm's repeats on one cell. */
export type CellTrials = readonly [a: readonly TrialResult[], b: readonly TrialResult[]];

/** Both arms' means. Null if one has no trial that counts, and `unknown` if such a trial lacks the measure. */
export function amountsOn(cell: CellTrials, measure: Measure): Pair | null | 'unknown' {
  const values = cell.map((trials) => counted(trials).map(MEASURES[measure]));
  if (values.some((list) => list.length === 0)) return null;
  if (values.some((list) => list.includes(null))) return 'unknown';
  return values.map((list) => mean(list as number[])) as [number, number];
}

const passes = (trials: readonly TrialResult[]) => countOf(trials, 'passed');

/** Both arms' pass rates. Null if one has no trial that counts. */
export function ratesOn(cell: CellTrials): Pair | null {
  const [a = [], b = []] = cell.map(counted);
  return a.length > 0 && b.length > 0 ? [passes(a) / a.length, passes(b) / b.length] : null;
}

/** The least and the most that b's rate minus a's can be, whatever the trials that do not count would have given. */
export function gapOn(cell: CellTrials): Interval {
  const [[lowA, highA], [lowB, highB]] = cell.map((trials) => {
    const known = counted(trials);
    return [passes(known) / trials.length, (passes(known) + trials.length - known.length) / trials.length];
  }) as [Interval, Interval];
  return [lowB - highA, highB - lowA];
}

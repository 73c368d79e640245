import { type Static, Type } from '@sinclair/typebox';
import { distinct, groupBy } from '../../base/lists.js';
import { Closed, Nullable, OneOf } from '../../base/shape.js';
import { mean, rateOf } from '../statistics/rates.js';
import { sequentialInterval } from '../statistics/sequential.js';
import { tokensOf } from '../usage.js';
import { Amount, amount, Count, count, Range, Text, texts } from './fields.js';
import type { TrialResult } from './trial-schema.js';

export const rated = {
  rate: amount("The mean of the cells' rates."),
  interval: Nullable(Range, {
    description: "Wilson's 95% interval, with n = cells, or a sequential one after an early stop.",
  }),
  bounds: Nullable(Range, { description: 'The rate with every trial outside it as failed, then as passed.' }),
  scoredCells: count('Cells with at least one trial in the rate.'),
};

export const ArmCell = Closed({
  cell: Text,
  passed: Count,
  scored: count('Trials that passed or failed.'),
  planned: Count,
  sameFailure: Nullable(Type.Boolean(), {
    description: 'Whether one test fails in every failed repeat. Null unless two or more failed and name their tests.',
  }),
  samePlace: Nullable(Type.Boolean(), {
    description: 'Whether one test fails on the same line in every failed repeat. Null unless two or more give lines.',
  }),
  commonFailures: texts('Tests that fail in every failed repeat that names its tests.'),
});
export type ArmCell = Static<typeof ArmCell>;

export const MEANS = ['tokens', 'seconds', 'cost'] as const;

export const Means = Closed(
  { tokens: Amount, seconds: Amount, cost: Amount, partial: Type.Array(OneOf(MEANS)) },
  { description: 'Per finished trial, of its last attempt. `partial` names the means that lack some of their data.' },
);
export type Means = Static<typeof Means>;

/* Summaries of one arm's trials, on all cells or on those with a tag. */

export const countOf = (trials: readonly TrialResult[], outcome: TrialResult['outcome']): number =>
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

export const isNeeded = ({ outcome }: TrialResult): boolean => outcome !== 'unneeded';

export function tallyCells(trials: readonly TrialResult[]): ArmCell[] {
  return [...groupBy(trials.filter(isNeeded), (trial) => trial.cell)].map(([cell, repeats]) => {
    const passed = countOf(repeats, 'passed');
    const failed = repeats.filter((trial) => trial.outcome === 'failed');
    return { cell, passed, scored: passed + failed.length, planned: repeats.length, ...sharedFailures(failed) };
  });
}

/** `order` is that of the cells, if the run stopped early. Wilson's interval assumes a fixed number of them. */
export function rateFields(cells: readonly ArmCell[], order: readonly string[] | null) {
  const { cells: scoredCells, ...rate } = rateOf(cells);
  if (!order || scoredCells === 0) return { ...rate, scoredCells };
  const rates = new Map(cells.filter(({ scored }) => scored > 0).map((one) => [one.cell, one.passed / one.scored]));
  const inOrder = order.flatMap((cell) => rates.get(cell) ?? []);
  return { ...rate, interval: sequentialInterval(inOrder, order.length, [0, 1]), scoredCells };
}

/** Each measure of a finished trial. Null unless it is known in full. */
export const MEASURES = {
  cost: ({ usage, metering }) => (metering.costKnown ? (usage?.cost ?? null) : null),
  tokens: ({ usage, metering }) => (metering.tokensKnown ? tokensOf(usage) : null),
  seconds: ({ seconds }) => seconds,
  score: ({ score }) => score?.total ?? null,
} satisfies Record<string, (trial: TrialResult) => number | null>;
export type Measure = keyof typeof MEASURES;

export const MEASURE_NOUNS = { cost: 'cost', tokens: 'tokens', seconds: 'time' };

export function meansOf(trials: readonly TrialResult[]): Means {
  const finished = trials.filter(isFinished);
  const means = {
    tokens: mean(finished.flatMap(({ usage }) => tokensOf(usage) ?? [])),
    seconds: mean(finished.flatMap(({ seconds }) => seconds ?? [])),
    cost: mean(finished.flatMap(({ usage }) => usage?.cost ?? [])),
  };
  const partial = MEANS.filter((key) => means[key] !== null && finished.some((trial) => MEASURES[key](trial) === null));
  return { ...means, partial };
}

/** Repeats that fail on the same test point at a missed requirement, or at a prompt that leaves one out. */
function sharedFailures(failed: readonly TrialResult[]): Pick<ArmCell, 'sameFailure' | 'samePlace' | 'commonFailures'> {
  const named = failed
    .map((trial) => new Set(trial.checkDetails.acceptance?.failing.map((test) => test.id)))
    .filter((ids) => ids.size > 0);
  const commonFailures = [...(named[0] ?? [])].filter((id) => named.every((ids) => ids.has(id)));
  const comparable = failed.length > 1 && named.length === failed.length;
  const placed = comparable && failed.every((trial) => placedFailuresOf(trial).length > 0);
  return {
    sameFailure: comparable ? commonFailures.length > 0 : null,
    samePlace: placed ? commonAssertion(failed) !== undefined : null,
    commonFailures,
  };
}

export const placedFailuresOf = ({ checkDetails }: TrialResult) =>
  checkDetails.acceptance?.failing.filter(({ place }) => place) ?? [];

/** The first test that fails on one line in all of these trials. */
export function commonAssertion(failed: readonly TrialResult[]) {
  const [first, ...others] = failed.map(placedFailuresOf);
  return first?.find(({ id, place }) => others.every((own) => own.some((one) => one.id === id && one.place === place)));
}

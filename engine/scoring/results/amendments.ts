import { type Static, Type } from '@sinclair/typebox';
import { groupBy } from '../../base/lists.js';
import { Closed, Nullable } from '../../base/shape.js';
import { Amendment, type DatedAmendment, withdrawalOf } from '../../receipts/judgement.js';
import { type RunState, type TrialState, trialKey } from '../../receipts/state.js';
import type { Spec } from '../../spec/types.js';
import { Text } from './fields.js';
import type { Findings } from './schema.js';
import type { TrialResult } from './trial-schema.js';

const { before, ...shared } = Amendment.properties;

export const AmendmentResult = Closed({
  ...shared,
  at: Nullable(Text, { description: 'Null for one that the study brought with it.' }),
  before,
  trials: Type.Array(Closed({ cell: Text, arm: Text, repeat: Type.Integer(), before }), {
    description: 'Empty if it is about the run.',
  }),
  retractedBy: Nullable(Text, { description: 'Null while it holds.' }),
});
export type AmendmentResult = Static<typeof AmendmentResult>;

const broughtId = (index: number): string => `study-${index + 1}`;

/** Those of the study, then the rest by date. Nothing is ever taken out. */
export function amendmentsOf(spec: Spec, state: RunState, trials: TrialResult[]): AmendmentResult[] {
  const ofTrials = trials.flatMap(({ cell, arm, repeat }) =>
    (state.trials.get(trialKey({ cell, arm, repeat }))?.amendments ?? []).map((amendment) => ({
      amendment,
      trial: { cell, arm, repeat, before: amendment.before },
    })),
  );
  const grouped = [...groupBy(ofTrials, ({ amendment }) => amendment.id).values()].flatMap((parts) =>
    parts.slice(0, 1).map(({ amendment }) => ({
      ...amendment,
      before: parts.length === 1 ? amendment.before : null,
      trials: parts.map(({ trial }) => trial),
    })),
  );
  const dated = [...state.amendments.map((amendment) => ({ ...amendment, trials: [] })), ...grouped];
  const all = [
    ...spec.amendments.map(({ arm: withdrawn, ...brought }, index) => ({
      ...brought,
      id: broughtId(index),
      at: null,
      before: null,
      trials: trials.flatMap(({ cell, arm, repeat }) => (arm === withdrawn ? { cell, arm, repeat, before: null } : [])),
    })),
    ...dated.sort((a, b) => Date.parse(a.at) - Date.parse(b.at)),
  ];
  return all.map((amendment) => ({
    ...amendment,
    retractedBy: dated.find(({ retracts }) => retracts === amendment.id)?.id ?? null,
  }));
}

export const withdrawsTheRun = ({ kind, text, trials }: AmendmentResult): boolean =>
  kind === 'withdraw' && text === undefined && trials.length === 0;

/** The verdicts that hold, each with its author, and a warning if the results are no longer those that it was about. */
export function verdictsOf({ amendments, run, parent }: Pick<Findings, 'amendments' | 'run' | 'parent'>): string[] {
  const changes = amendments.filter((one) => one.trials.length > 0 || withdrawsTheRun(one));
  const changedAt = [...changes.map(({ at }) => at), parent && run.startedAt];
  return amendments
    .filter(({ kind, retractedBy }) => kind === 'verdict' && retractedBy === null)
    .map(({ text, author, at }) => {
      const stale = at !== null && changedAt.some((time) => time && time > at);
      return `${text} (${author}${stale ? ', before the results were last corrected' : ''})`;
    });
}

export const whyWithdrawn = ({ author, reason }: Pick<DatedAmendment, 'author' | 'reason'>): string =>
  `withdrawn by ${author}: ${reason}`;

/** A trial that a person withdrew, alone or with its run, leaves the rate. Its evidence stays. */
export function withWithdrawal(
  trial: TrialResult,
  own: TrialState | undefined,
  run: RunState,
  spec: Spec,
): TrialResult {
  const holds = (index: number) => !run.amendments.some(({ retracts }) => retracts === broughtId(index));
  // A recording that the study itself withdraws is still graded and inspected, to show why.
  const brought =
    trial.outcome === 'pending'
      ? undefined
      : spec.amendments.find(({ arm }, index) => arm === trial.arm && holds(index));
  const withdrawal = withdrawalOf(own) ?? withdrawalOf(run) ?? brought;
  if (!withdrawal || trial.outcome === 'withdrawn') return trial;
  const was = trial.reason ? `${trial.outcome} (${trial.reason})` : trial.outcome;
  return { ...trial, outcome: 'withdrawn', reason: 'amendment', detail: `Was ${was}; ${whyWithdrawn(withdrawal)}` };
}

import type { Runtime } from '../attempt/attempt.js';
import { ungraded } from '../attempt/outcome.js';
import type { Problem } from '../base/refusal.js';
import type { Assignment } from '../receipts/assignments.js';
import type { ReceiptLog } from '../receipts/log.js';
import type { Entry } from '../receipts/receipt.js';
import type { AttemptState, RunState, TrialId } from '../receipts/state.js';
import { trialIdOf } from '../receipts/state.js';
import type { Spec } from '../spec/types.js';
import type { StepLoader } from '../step/load.js';
import { fault } from '../step/result.js';
import type { Executor } from './scheduler.js';

/** Takes a run's attempts to workers on other machines. Admission and judges stay here. */
export interface Dispatch {
  /** Why the study cannot run this way. It writes nothing. `state` is that of a run being resumed. */
  problems(spec: Spec, load: StepLoader, state?: RunState): Promise<Problem[]>;
  during<T>(runtime: Runtime, log: ReceiptLog, use: (execute: Executor) => Promise<T>): Promise<T>;
}

/** Workers bound how many trials really run, so by default enough are on offer to keep several busy. */
export const defaultJobs = (dispatch?: Dispatch): number => (dispatch ? 16 : 1);

export interface Outstanding {
  id: TrialId;
  attempt: AttemptState;
  assignment: Assignment;
}

/** The attempts that workers still have, as far as the receipts know. */
export const withWorkers = (state: RunState): Outstanding[] =>
  [...state.trials.values()].flatMap(({ cell, arm, repeat, attempts, reused }) => {
    const attempt = attempts.at(-1);
    const assignment = attempt?.assignments.at(-1);
    return attempt && assignment?.open && !reused ? { id: { cell, arm, repeat }, attempt, assignment } : [];
  });

/** The receipts that give up on an attempt's worker. Captured work is left to be graded, and any other is a fault. */
export function lossOf(id: TrialId, state: AttemptState, why: string): Entry[] {
  const assignment = state.assignments.at(-1);
  const entries: Entry[] = assignment?.open ? [{ type: 'lost', data: { detail: why } }] : [];
  if (!state.captured) {
    const detail = state.scratch === null ? why : `${why} Its workspace may still be there, at ${state.scratch}.`;
    if (!state.worked) entries.push({ type: 'worked', data: { ending: fault('interrupted', detail), seconds: null } });
    entries.push({ type: 'verdict', data: ungraded('work', 'interrupted', detail) });
  }
  return entries.map((entry) => ({ ...entry, ...trialIdOf(id), attempt: state.attempt }));
}

import { type AttemptState, isPaused, isSettled } from '../receipts/state.js';

export type Action =
  /** Start a new attempt. */
  | 'work'
  /** Go on with this attempt's phases, in the workspace that it has. */
  | 'continue'
  | 'capture'
  | 'page'
  | 'grade'
  | 'judge'
  | 'nothing'
  | 'wait for approval'
  | 'wait for retry';

/** What the receipts alone cannot say. */
export interface Circumstances {
  /** How often this process has tried the trial, and how often it may. */
  tries: number;
  limit: number;
  /** The attempt's workspace is on this machine. */
  hasWorkspace: boolean;
  /** False in a regrade, which only grades work that is already saved. */
  mayWork: boolean;
}

/** For asking what an attempt needs, whether or not it will be given that now. */
export const UNRESTRICTED: Circumstances = { tries: 0, limit: 1, hasWorkspace: true, mayWork: true };

/** These faults last until a person mends their cause, so each `run` or `resume` tries once. */
const LASTING_FAULTS = ['capture', 'setup-failed'];

/** Says what a trial does next, given its last attempt. `run`, `resume`, `regrade` and the queue all ask here. */
export function nextAction(last: AttemptState | null | undefined, circumstances: Circumstances): Action {
  const { tries, limit, hasWorkspace, mayWork } = circumstances;
  if (last && isSettled(last)) {
    const hasTree = last.verdict?.outcome !== 'withdrawn' && last.captured && !last.captured.unappliable;
    return hasTree ? 'judge' : 'nothing';
  }
  const action = last ? unfinishedPart(last, hasWorkspace) : 'work';
  if (!mayWork && action !== 'grade') return 'nothing';
  const fault = last?.verdict;
  return fault && tries >= (LASTING_FAULTS.includes(fault.reason ?? '') ? 1 : limit) ? 'wait for retry' : action;
}

/** An attempt goes on from where its receipts stop. Only when none of its work can be used is the agent paid again. */
function unfinishedPart(attempt: AttemptState, hasWorkspace: boolean): Action {
  const { worked, captured, verdict, approved, pauses } = attempt;
  // One with no verdict must be brought to an end, even if its workspace is gone.
  const canGoOn = verdict === null || hasWorkspace;
  if (!worked || approved || isPaused(attempt)) return canGoOn ? 'continue' : 'work';
  if (!captured) return canGoOn ? 'capture' : 'work';
  if (worked.ending.status === 'hold') {
    return worked.ending.page && !pauses.at(-1)?.page ? 'page' : 'wait for approval';
  }
  return verdict?.stage === 'work' ? 'work' : 'grade';
}

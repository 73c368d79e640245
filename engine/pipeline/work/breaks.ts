import type { StepResult } from '../../receipts/data.js';
import { isEvent } from '../../receipts/events.js';
import { OBSERVER } from '../../receipts/job.js';
import { declinedEnding } from '../../receipts/pauses.js';
import { type AttemptState, armTurnsOf, type StepState } from '../../receipts/state.js';
import { fault, ok } from '../../step/result.js';
import type { Attempt } from '../bench/attempt.js';
import { lingers } from './service-life.js';
import type { Workspace } from './workspace.js';

/* What becomes of an attempt whose phases were broken off. The arm's finished turns are not paid for twice. */

const ENGINE_DIED = fault('interrupted', 'The engine ended while this attempt was under way.');

/** A turn of the arm began and never ended. */
export const isCutShort = ({ openTurns, openConsults }: AttemptState): boolean => openTurns > openConsults;

const isDone = (step: StepState | undefined) => step?.result?.status === 'ok';
const isReleased = ({ result, events }: StepState) => result?.status === 'hold' && isEvent(events.at(-1), 'approved');

const nextPhase = ({ bench, state }: Attempt) => bench.spec.phases.find(({ name }) => !isDone(state.steps[name]));

/** Whether the phases that are left would run in a new session as they would have in the old one. */
async function canPickUp(attempt: Attempt): Promise<boolean> {
  const { bench, state } = attempt;
  const next = nextPhase(attempt);
  if (!next || isCutShort(state)) return false;
  if (!lingers(bench.spec)) {
    const step = state.steps[next.name];
    return !step || isReleased(step) || (await bench.step(next)).resumable === true;
  }
  // Background work ended with the session. A command may have started it, and an observer would wait for it in vain.
  for (const use of bench.spec.phases) {
    const sawQuiet = use.uses === OBSERVER && isDone(state.steps[use.name]);
    if (!sawQuiet && !(await bench.step(use)).resumable) return false;
  }
  return true;
}

/** Whether a fault, such as a reviewer's or a stop between turns, left paid work of the arm that can be taken up. */
export async function sparesTheArm(attempt: Attempt, ending: StepResult): Promise<boolean> {
  const last = armTurnsOf(attempt.state).at(-1);
  return ending.status === 'fault' && last !== undefined && last.ending.status !== 'fault' && canPickUp(attempt);
}

/** How an attempt from an earlier session ends, or null if its phases go on. */
export async function endingAfterBreak(attempt: Attempt, workspace: Workspace): Promise<StepResult | null> {
  const { state, job } = attempt;
  if (!workspace.exists)
    return job.prior?.approved ? fault('interrupted', `The held workspace ${workspace.tree} is gone.`) : ENGINE_DIED;
  if (isCutShort(state)) return ENGINE_DIED;
  const declined = declinedEnding(state.pauses);
  if (declined || job.prior?.approved) return declined;
  const next = nextPhase(attempt);
  if (!next) return ok();
  const step = state.steps[next.name];
  const result = step && !isReleased(step) ? step.result : null;
  if (result && result.status !== 'fault') return result;
  return (await canPickUp(attempt)) ? null : (result ?? ENGINE_DIED);
}

import type { StepResult } from '../receipts/data.js';
import { isEvent } from '../receipts/events.js';
import { declinedEnding } from '../receipts/pauses.js';
import { type AttemptState, armTurnsOf, type StepState } from '../receipts/state.js';
import { workspaceIn } from '../sandbox/folders.js';
import { fault, ok } from '../step/result.js';
import { hasTicket } from '../workspace/agent-workspace.js';
import type { FrozenStudy } from '../workspace/frozen-study.js';
import { type Attempt, keepsBackground } from './attempt.js';

/* What becomes of an attempt whose phases were broken off. The arm's finished turns are not paid for twice. */

const ENGINE_DIED = fault('interrupted', 'The engine ended while this attempt was under way.');

/** A turn of the arm began and never ended. */
export const isCutShort = ({ openTurns, openConsults }: AttemptState): boolean => openTurns > openConsults;

const isDone = (step: StepState | undefined) => step?.result?.status === 'ok';
const isReleased = ({ result, events }: StepState) => result?.status === 'hold' && isEvent(events.at(-1), 'approved');

const nextPhase = ({ phases, state }: Attempt) => phases.find(({ name }) => !isDone(state.steps[name]));

/** Whether the phases that are left would run in a new session as they would have in the old one. */
async function canPickUp(study: FrozenStudy, attempt: Attempt): Promise<boolean> {
  const { phases, state } = attempt;
  const next = nextPhase(attempt);
  if (!next || isCutShort(state)) return false;
  if (!(await keepsBackground(study, attempt))) {
    const step = state.steps[next.name];
    return !step || isReleased(step) || (await study.step(next)).resumable === true;
  }
  // Background work ended with the session. A command may have started it, and a later phase would wait for it in vain.
  for (const use of phases) {
    const { awaitsBackground, resumable } = await study.step(use);
    if (!resumable && !(awaitsBackground && isDone(state.steps[use.name]))) return false;
  }
  return true;
}

/** Whether a fault, such as a reviewer's or a stop between turns, left paid work of the arm that can be taken up. */
export async function canPauseAfter(study: FrozenStudy, attempt: Attempt, ending: StepResult): Promise<boolean> {
  const last = armTurnsOf(attempt.state).at(-1);
  return ending.status === 'fault' && last !== undefined && last.ending.status !== 'fault' && canPickUp(study, attempt);
}

/** How an attempt from an earlier session ends, or null if its phases go on. */
export async function endingAfterInterruption(study: FrozenStudy, attempt: Attempt): Promise<StepResult | null> {
  const { state, job } = attempt;
  if (!hasTicket(state.scratch)) {
    const gone = `The held workspace ${workspaceIn(state.scratch ?? '')} is gone.`;
    return job.prior?.approved ? fault('interrupted', gone) : ENGINE_DIED;
  }
  if (isCutShort(state)) return ENGINE_DIED;
  const declined = declinedEnding(state.pauses);
  if (declined || job.prior?.approved) return declined;
  const next = nextPhase(attempt);
  if (!next) return ok();
  const step = state.steps[next.name];
  const result = step && !isReleased(step) ? step.result : null;
  if (result && result.status !== 'fault') return result;
  return (await canPickUp(study, attempt)) ? null : (result ?? ENGINE_DIED);
}

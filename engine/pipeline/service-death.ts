import type { StepResult } from '../receipts/data.js';
import type { Death } from '../sandbox/services.js';
import { fail, fault } from '../step/result.js';

/** How an attempt ends, given that one of its services died after it was ready. */
export function endingAfter({ killed, detail }: Death, ending: StepResult): StepResult {
  if (killed) {
    // The engine sends no signal before the harvest. An agent that blinds the observer must not leave the rate by it.
    return ending.reason === 'unknown-observation' ? fail('crashed', `${detail} ${ending.detail}`) : ending;
  }
  // Also when the work would pass: keeping the passes and retrying the rest would raise the rate.
  if (ending.status !== 'fault') return fault('service-died', detail);
  return { ...ending, detail: `${ending.detail ?? ''} ${detail}`.trim() };
}

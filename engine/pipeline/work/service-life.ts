import type { CheckReport, Obstacle } from '../../checks/types.js';
import type { StepResult } from '../../receipts/data.js';
import { OBSERVER } from '../../receipts/job.js';
import type { Death } from '../../sandbox/services.js';
import type { Check, Spec } from '../../spec/types.js';
import { fail, fault } from '../../step/result.js';

export const hasServices = ({ services }: Spec | Check): boolean => Object.keys(services).length > 0;

/** Whether what an agent starts outlives its turn. An observer would otherwise watch workers that the engine killed. */
export const lingers = (spec: Spec): boolean => hasServices(spec) || spec.phases.some(({ uses }) => uses === OBSERVER);

/** A red beside a dead service may be the service's, so a control has to tell. A green stands. */
export function obstacleAfter(
  death: Death | null,
  reading: Pick<CheckReport, 'obstacle' | 'exitCode' | 'counts'>,
): Obstacle | null {
  const { obstacle, exitCode, counts } = reading;
  if (death === null || (exitCode === 0 && counts.failed + counts.errored === 0)) return obstacle;
  if (obstacle) return { ...obstacle, detail: `${obstacle.detail} ${death.detail}` };
  return { kind: 'service-died', detail: death.detail };
}

/** How an attempt ends, given that one of its services died after it was ready. */
export function endingAfter({ killed, detail }: Death, ending: StepResult): StepResult {
  if (killed) {
    // The engine sends no signal before the harvest. An agent that blinds the observer must not leave the rate by it.
    return ending.reason === 'unknown-observation' ? fail('crashed', `${detail} ${ending.detail}`) : ending;
  }
  // Also when the work would pass: keeping the passes and retrying the rest would raise the rate.
  if (ending.status !== 'fault' || ending.reason === 'service-died') return fault('service-died', detail);
  return { ...ending, detail: `${ending.detail ?? ''} ${detail}`.trim() };
}

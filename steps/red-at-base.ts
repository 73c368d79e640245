import { whyNotRedAtBase } from '../engine/checks/gates.js';
import { defineStep, ok, reject } from '../engine/step/index.js';
import { acceptanceRuns, GateOptions } from './gate-runs.js';

export const redAtBase = defineStep({
  name: 'red-at-base',
  stage: 'cell',
  options: GateOptions,
  async run(context, { runs }: GateOptions) {
    if (!context.cell.checks.includes('acceptance')) return ok();
    const problem = whyNotRedAtBase(await acceptanceRuns(context, runs));
    return problem ? reject(problem.reason, problem.detail) : ok();
  },
});

import { whyNotGreenWithOracle } from '../engine/checks/gates.js';
import { defineStep, ok, reject } from '../engine/step/index.js';
import { acceptanceRuns, GateOptions } from './gate-runs.js';

export const greenWithOracle = defineStep({
  name: 'green-with-oracle',
  stage: 'cell',
  options: GateOptions,
  provesOracle: true,
  async run(context, { runs }: GateOptions) {
    if (!context.cell.oracle || !context.cell.checks.includes('acceptance')) return ok();
    const problem = whyNotGreenWithOracle(await acceptanceRuns(context, runs));
    return problem ? reject(problem.reason, problem.detail) : ok();
  },
});

import type { Runtime } from '../attempt/attempt.js';
import { runCheck } from '../attempt/check.js';
import { judge } from '../checks/expectation.js';
import { isFailure } from '../checks/status.js';
import type { CheckReport } from '../checks/types.js';
import type { Evidence } from '../receipts/store.js';
import { isRecorded } from '../spec/agents.js';
import { phasesOf } from '../spec/resolve.js';
import type { Cell } from '../spec/types.js';
import type { Change } from '../step/context.js';
import type { CheckableCell } from '../workspace/prepared-cell.js';

/* What admission finds that does not reject a cell, but that a reader of its results should know. */

/**
 * Tries each check that a phase holds the agent to on the control, since one that no work can turn green makes every arm
 * stall. It rejects nothing: a phase may fairly ask for what the oracle lacks.
 */
export async function feedbackCaveats(
  runtime: Runtime,
  cell: CheckableCell,
  oracle: Change | null,
  evidence: Evidence,
) {
  const { spec, step } = runtime.study;
  if (Object.values(spec.arms).every(isRecorded)) return [];
  const asked = await Promise.all(
    phasesOf(spec, runtime.study.cell(cell.id)).map(
      async (use) => (await step(use)).feedbackChecks?.(use.with as never) ?? [],
    ),
  );
  const last = asked.findLast((names) => names.length > 0) ?? [];
  const caveats: string[] = [];
  for (const name of new Set(asked.flat())) {
    const order = { name, change: oracle, feedback: true, evidence: evidence.within(`checks/${name}/until`) };
    const report = await runCheck(runtime, cell, order);
    const check = `The "until" check ${name}`;
    if (report.obstacle) {
      caveats.push(`${check} cannot run ${oracle ? 'with the oracle' : 'at base'}. ${report.obstacle.detail}`);
    } else if (oracle && last.includes(name) && !judge(report, null).green) {
      caveats.push(`${check} is red with the oracle, so a correct solution can stall or meet the deadline.`);
    }
  }
  return caveats;
}

export const TOLD_TO_GO_ON = 'A test fails with the oracle too, so the runner was told to go on after a failure.';

/** What a reader should know of how the oracle's run ended. */
export function endingCaveats(cell: Cell, { goesOn }: CheckableCell, oracle: CheckReport | undefined): string[] {
  const { acceptance } = cell.checks;
  if (!oracle || !acceptance) return [];
  if (!oracle.tests.some(isFailure)) {
    if (oracle.exitCode === 0 || cell.expect) return [];
    return [
      `With the oracle no test fails, yet the check exits with ${oracle.exitCode}. So no trial is held to its exit code.`,
    ];
  }
  return goesOn ? [TOLD_TO_GO_ON] : [];
}

import { isRecord } from '../base/json.js';
import { isManifest } from '../git/protect.js';
import type { Capture, CheckSummary, StepResult, Verdict } from '../receipts/data.js';
import type { Arm, Cell } from '../spec/types.js';

export type Ruling = Pick<Verdict, 'outcome' | 'reason' | 'detail' | 'stage'>;

export const faulted = (stage: Ruling['stage'], reason = 'cannot-start', detail: string | null = null): Ruling => ({
  outcome: 'fault',
  reason,
  detail,
  stage,
});

/** The verdict on an attempt that a fault kept from being graded at all. */
export const ungraded = (stage: Ruling['stage'], reason: string, detail: string): Verdict => ({
  ...faulted(stage, reason, detail),
  flags: [],
  checks: {},
});

export const failed = (reason: string, detail: string | null = null): Ruling => ({
  outcome: 'failed',
  reason,
  detail,
  stage: 'grade',
});

/** A command that has changed files did start, whatever its exit code says. */
export function settledEnding(ending: StepResult, capture: Capture | null): StepResult {
  const exited = ending.reason === 'cannot-start' && isRecord(ending.data) && ending.data.exitCode !== undefined;
  return exited && capture && !capture.empty ? { ...ending, status: 'fail', reason: 'crashed' } : ending;
}

/** The outcome of captured work whose ending is no fault. Of the reasons to fail, the first that applies is given. */
export function ruleOn(
  cell: Cell,
  ending: StepResult,
  capture: Capture,
  checks: Record<string, CheckSummary>,
  graders: StepResult[],
): Ruling {
  const { acceptance } = checks;
  const graderFault = graders.find(({ status }) => status === 'fault' || status === 'hold');
  const graderFailure = graders.find(({ status }) => status === 'fail' || status === 'reject');
  const fault = graderFault && faulted('grade', graderFault.reason ?? 'step-error', graderFault.detail);
  if (!cell.checks.acceptance)
    return fault ?? { outcome: 'scored', reason: null, detail: ending.detail ?? null, stage: 'grade' };

  if (ending.status === 'fail') return failed(ending.reason ?? 'crashed', ending.detail);
  if (capture.empty) return failed('no-work', 'Nothing was changed.');
  if (capture.unappliable) return failed('tests', `The patch does not apply to base: ${capture.unappliable}`);
  if (!acceptance || acceptance.broken) return faulted('grade', 'check-cannot-run', acceptance?.detail);
  if (!acceptance.green) return failed(acceptance.unbuilt ? 'build' : 'tests', acceptance.detail);
  if (graderFailure) return failed(graderFailure.reason ?? 'tests', graderFailure.detail);
  return fault ?? { outcome: 'passed', reason: null, detail: null, stage: 'grade' };
}

/** Findings in a diff that do not decide the outcome. */
export function flagsOf(cell: Cell, arm: Pick<Arm, 'agent'>, capture: Capture | null): string[] {
  if (capture === null || arm.agent === 'oracle') return [];
  return [
    ...(capture.protected.length > 0 ? ['touched-protected'] : []),
    ...(cell.prepare === null && capture.changed.some(isManifest) ? ['manifest-changed'] : []),
    ...(capture.full.withheld ? ['secret-in-diff'] : []),
  ];
}

import { rmSync } from 'node:fs';
import { isDiskFull } from '../base/disk.js';
import { messageOf } from '../base/refusal.js';
import { claimsOf, isFalseClaim } from '../receipts/claims.js';
import type { Capture, CheckSummary, StepResult, Verdict } from '../receipts/data.js';
import type { Evidence } from '../receipts/store.js';
import type { GradeContext } from '../step/context.js';
import { ok } from '../step/result.js';
import { storedChange } from '../workspace/prepared-cell.js';
import type { Attempt, Runtime } from './attempt.js';
import { verifyCheck } from './check.js';
import { runGraders } from './graders.js';
import { inspectAttempt } from './inspection.js';
import { measureByCommands } from './metrics.js';
import { failed, faulted, flagsOf, type Ruling, ruleOn, settledEnding } from './outcome.js';
import { sizesOf } from './size.js';
import { collectTables } from './tables.js';

/** Grades an attempt from its saved diffs, and writes its verdict. It never sees the workspace. */
export async function grade(runtime: Runtime, attempt: Attempt, captureProblem: string | null = null): Promise<void> {
  const { study, recorder, signal } = runtime;
  const { state } = attempt;
  const { captured } = state;
  const ending = settledEnding(state.worked?.ending ?? ok(), captured);
  const evidence = attempt.evidence();
  const checks: Record<string, CheckSummary> = {};

  const { breach, forensics, flags: found } = await inspectAttempt(runtime, attempt);

  let ruling: Ruling;
  if (breach) ruling = { outcome: 'withdrawn', reason: 'breach', detail: breach, stage: 'grade' };
  // A runaway's work is not checked, and what it left may be too large to capture.
  else if (ending.reason === 'resources') ruling = failed('resources', ending.detail);
  else if (captureProblem !== null) ruling = faulted('work', 'capture', captureProblem);
  else if (ending.status === 'fault' || captured === null) ruling = faulted('work', ending.reason, ending.detail);
  else {
    const own = evidence.within(state.gradings === 0 ? 'checks' : `checks.${state.gradings + 1}`);
    // A grading that was cut short starts over, and its logs must not run into the new ones.
    rmSync(recorder.store.path(own.dir), { recursive: true, force: true });
    ruling = await examine(runtime, attempt, { ending, captured, checks, evidence: own }).catch((error) => {
      if (signal.aborted || isDiskFull(error)) throw error;
      return faulted('grade', 'check-cannot-run', messageOf(error));
    });
  }

  const raised = Object.values(state.steps).flatMap(({ result }) => result?.flags ?? []);
  if (claimsOf(state, checks).some(isFalseClaim)) raised.push('false-claim');
  const flags = [...new Set([...flagsOf(attempt.cell, attempt.arm, captured), ...found, ...raised])];
  const collects = Object.keys(study.spec.collect).length > 0 && ruling.outcome !== 'fault';
  const tables = collects ? await collectTables(runtime, attempt, evidence) : undefined;
  const oracle = attempt.job.prepared.oracle?.patch;
  const lines = ruling.outcome === 'passed' ? sizesOf(recorder.store, captured?.source, oracle) : undefined;
  attempt.emit({
    type: 'verdict',
    data: { ...ruling, flags, checks, forensics, tables, lines },
    files: await evidence.takeLarge(),
  });
}

/** Runs the checks, whose summaries it adds to `checks`, and then the graders. */
async function examine(
  runtime: Runtime,
  attempt: Attempt,
  work: { ending: StepResult; captured: Capture; checks: Record<string, CheckSummary>; evidence: Evidence },
): Promise<Ruling & Pick<Verdict, 'measured'>> {
  const { cell, job } = attempt;
  const { ending, captured, checks, evidence } = work;
  if (captured.unappliable) return ruleOn(cell, ending, captured, {}, []);

  const { store } = runtime.recorder;
  const change = await storedChange(store, captured);
  const reports: GradeContext['reports'] = {};
  for (const name of Object.keys(cell.checks)) {
    const { report, summary } = await verifyCheck(runtime, job.prepared, { name, change, evidence });
    reports[name] = report;
    checks[name] = summary;
  }
  const ruling = ruleOn(cell, ending, captured, checks, await runGraders(runtime, attempt, { change, reports }));
  const exhausted = ruling.reason === 'tests' && reports.acceptance?.obstacle?.kind === 'resources';
  const measured = ruling.outcome === 'fault' ? undefined : await measureByCommands(runtime, attempt, change, evidence);
  return { ...ruling, ...(exhausted && { reason: 'resources' }), measured };
}

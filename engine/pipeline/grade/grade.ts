import { rmSync } from 'node:fs';
import { isDiskFull } from '../../base/disk.js';
import { messageOf } from '../../base/refusal.js';
import { claimsOf, isFalseClaim } from '../../receipts/claims.js';
import type { Capture, CheckSummary, StepResult } from '../../receipts/data.js';
import type { Evidence } from '../../receipts/store.js';
import type { Change, GradeContext, StepChecks } from '../../step/context.js';
import { fault, ok } from '../../step/result.js';
import type { Attempt } from '../bench/attempt.js';
import { runCheck } from '../bench/check-run.js';
import { SideSession } from '../bench/side-session.js';
import { Site } from '../bench/site.js';
import { factsOf, repeating, runStep } from '../bench/step-run.js';
import { blameByControl } from './grader-control.js';
import { inspectAttempt } from './inspection.js';
import { faulted, flagsOf, type Ruling, ruleOn, settledEnding } from './outcome.js';
import { verifyCheck } from './verification.js';

/** Grades an attempt from its saved diffs, and writes its verdict. It never sees the workspace. */
export async function grade(attempt: Attempt, captureProblem: string | null = null): Promise<void> {
  const { bench, state, job } = attempt;
  const { captured } = state;
  const ending = settledEnding(state.worked?.ending ?? ok(), captured);
  const evidence = attempt.evidence();
  const checks: Record<string, CheckSummary> = {};

  const { breach, forensics, flags: found } = await inspectAttempt(attempt);

  let ruling: Ruling;
  if (breach) ruling = { outcome: 'withdrawn', reason: 'breach', detail: breach, stage: 'grade' };
  else if (captureProblem !== null) ruling = faulted('work', 'capture', captureProblem);
  else if (ending.status === 'fault' || captured === null) ruling = faulted('work', ending.reason, ending.detail);
  else {
    const own = evidence.within(state.gradings === 0 ? 'checks' : `checks.${state.gradings + 1}`);
    // A grading that was cut short starts over, and its logs must not run into the new ones.
    rmSync(bench.store.path(own.dir), { recursive: true, force: true });
    ruling = await examine(attempt, ending, captured, checks, own).catch((error) => {
      if (bench.signal.aborted || isDiskFull(error)) throw error;
      return faulted('grade', 'check-cannot-run', messageOf(error));
    });
  }

  const raised = Object.values(state.steps).flatMap(({ result }) => result?.flags ?? []);
  if (claimsOf(state, checks).some(isFalseClaim)) raised.push('false-claim');
  const flags = [...new Set([...flagsOf(bench.cell(job.cell), attempt.arm, captured), ...found, ...raised])];
  const collects = Object.keys(bench.spec.collect).length > 0 && ruling.outcome !== 'fault';
  const tables = collects ? await (await import('./collect.js')).collectTables(attempt, evidence) : undefined;
  attempt.emit({
    type: 'verdict',
    data: bench.redactor.json({ ...ruling, flags, checks, forensics, tables }),
    files: evidence.take(),
  });
}

async function examine(
  attempt: Attempt,
  ending: StepResult,
  captured: Capture,
  summaries: Record<string, CheckSummary>,
  evidence: Evidence,
): Promise<Ruling> {
  const { bench, job } = attempt;
  const site = await Site.of(bench, job.prepared);
  if (captured.unappliable) return ruleOn(site.cell, ending, captured, {}, []);

  const change = { full: bench.store.read(captured.full), source: bench.store.read(captured.source) };
  const reports: GradeContext['reports'] = {};
  for (const name of Object.keys(site.cell.checks)) {
    const { report, summary } = await verifyCheck(bench, site, job.prepared, { name, change, evidence });
    reports[name] = report;
    summaries[name] = summary;
  }
  return ruleOn(site.cell, ending, captured, summaries, await runGraders(attempt, site, change, reports));
}

function graderChecks({ bench, job }: Attempt, site: Site, evidence: Evidence): StepChecks {
  let count = 0;
  return repeating((name, change) => {
    count += 1;
    return runCheck(bench, site, job.prepared, { name, change, evidence: evidence.within(`checks/${name}-${count}`) });
  });
}

async function runGraders(attempt: Attempt, site: Site, change: Change, reports: GradeContext['reports']) {
  const { bench, state, job } = attempt;
  const results: StepResult[] = [];
  for (const use of bench.spec.graders) {
    const side = new SideSession(bench, site, change);
    const result = await runStep<'grade'>(bench, {
      use,
      dir: state.dir,
      emit: attempt.emit,
      history: state.steps[use.name]?.events ?? [],
      signal: bench.signal,
      session: side.open,
      context: ({ evidence }) => ({
        cell: factsOf(bench, site.cell),
        trial: attempt.facts,
        checks: graderChecks(attempt, site, evidence),
        expectation: job.prepared.expectation,
        change,
        reports,
      }),
      broken: (detail) => fault('step-error', detail),
      async settle(returned, evidence) {
        await side.close(evidence);
        const settled = await blameByControl(attempt, site, { use, result: returned, evidence });
        bench.signal.throwIfAborted();
        return settled;
      },
    });
    results.push(result);
  }
  return results;
}

import { emptyTrash } from '../git/trash.js';
import type { StepResult } from '../receipts/data.js';
import type { Evidence } from '../receipts/store.js';
import type { Session } from '../sandbox/session.js';
import type { StepUse } from '../spec/types.js';
import type { GradeContext } from '../step/context.js';
import { fail, fault } from '../step/result.js';
import { type Attempt, gradersOf, type Runtime } from './attempt.js';
import { NO_CHANGE } from './capture.js';
import { controlOf, runCheck } from './check.js';
import { callStep, factsOf, recordStep, repeating, type StepRecord, withStepSession } from './step.js';

type Graded = Pick<GradeContext, 'change' | 'reports'>;

const exhausted = (detail: string): StepResult => ({ ...fault('check-cannot-run', detail), data: 'resources' });

const couldNotRun = ({ status, reason }: StepResult): boolean =>
  status === 'fault' && (reason === 'check-cannot-run' || reason === 'step-error');

/** Runs the study's graders on an attempt's change, in order. */
export async function runGraders(runtime: Runtime, attempt: Attempt, graded: Graded): Promise<StepResult[]> {
  const results: StepResult[] = [];
  for (const use of gradersOf(runtime.study.spec)) {
    const place = { use, dir: attempt.state.dir, emit: attempt.emit };
    results.push(await recordStep(runtime, place, (own) => gradeWith(runtime, attempt, use, graded, own)));
  }
  return results;
}

/** A grader that twice cannot run on the change, but can on the control, was broken by the agent. */
async function gradeWith(runtime: Runtime, attempt: Attempt, use: StepUse, graded: Graded, own: StepRecord) {
  const first = await callGrader(runtime, attempt, use, graded, own);
  if (!couldNotRun(first)) return first;
  const evidence = own.evidence.within('control');
  const control = await callGrader(runtime, attempt, use, await gradedControl(runtime, attempt, evidence), {
    evidence,
    emit: () => {},
  });
  if (control.status === 'fault') return first;
  const again = await callGrader(runtime, attempt, use, graded, { ...own, evidence: own.evidence.within('again') });
  return couldNotRun(again) ? fail(again.data === 'resources' ? 'resources' : 'tests', again.detail) : again;
}

async function gradedControl(runtime: Runtime, { cell, job }: Attempt, evidence: Evidence): Promise<Graded> {
  const change = (await controlOf(runtime, job.prepared)) ?? NO_CHANGE;
  const reports: Graded['reports'] = {};
  for (const name of Object.keys(cell.checks)) {
    reports[name] = await runCheck(runtime, job.prepared, { name, change, evidence: evidence.within(name) });
  }
  return { change, reports };
}

async function callGrader(runtime: Runtime, attempt: Attempt, use: StepUse, graded: Graded, own: StepRecord) {
  const { prepared } = attempt.job;
  let count = 0;
  let opened: Session | undefined;
  const checks = repeating((name, change) =>
    runCheck(runtime, prepared, { name, change, evidence: own.evidence.within(`checks/${name}-${++count}`) }),
  );
  const call = (signal: AbortSignal) =>
    withStepSession(runtime, prepared, graded.change, own.evidence, (session) =>
      callStep<'grade'>(runtime, own, {
        use,
        history: attempt.state.steps[use.name]?.events ?? [],
        signal,
        async session() {
          opened = await session();
          return opened;
        },
        context: {
          ...graded,
          cell: factsOf(runtime.study, attempt.cell),
          trial: attempt.facts,
          checks,
          expectation: prepared.expectation,
        },
        broken: (detail) => fault('step-error', detail),
      }),
    );
  const result = await runtime.disk.containing(runtime.signal, call, emptyTrash);
  runtime.signal.throwIfAborted();
  if (opened?.exceeded.aborted) return exhausted(`The grader was ended. ${opened.exceeded.reason}`);
  return result ?? exhausted('The grader filled the disk.');
}

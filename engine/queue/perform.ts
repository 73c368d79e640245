import { Attempt, type Job } from '../pipeline/bench/attempt.js';
import type { Bench } from '../pipeline/bench/bench.js';
import { grade } from '../pipeline/grade/grade.js';
import { work } from '../pipeline/work/work.js';
import type { Verdict } from '../receipts/data.js';
import type { Emit, Entry } from '../receipts/receipt.js';
import { fault } from '../step/result.js';

const UNDECLARED_HOLD = fault(
  'step-error',
  'A step held the trial without declaring "holds", and a worker cannot hold.',
);

/** A receipt as it must read when a worker gives it. */
function asOf(worker: string, entry: Entry): Entry {
  if (entry.type === 'worked' && entry.data.ending.status === 'hold') {
    return { ...entry, data: { ...entry.data, ending: UNDECLARED_HOLD } };
  }
  if (entry.type !== 'captured') return entry;
  const { full, notes } = entry.data;
  const withholds = full.withheld || Object.keys(entry.files ?? {}).some((path) => path.endsWith('/commits.txt'));
  const note = `What holds a secret was not sent. It is under withheld/ in the work folder of the worker ${worker}.`;
  return withholds ? { ...entry, data: { ...entry.data, notes: [...notes, note] } } : entry;
}

/** Takes a job to its verdict on a worker. */
export async function perform(bench: Bench, job: Job, worker: string, send: Emit): Promise<Verdict | null> {
  // The coordinator has written `attempt-started` itself.
  const attempt = new Attempt(bench, job, (entry) => void (entry.type !== 'attempt-started' && send(entry)));
  const { emit } = attempt;
  attempt.emit = (entry) => emit(asOf(worker, entry));
  await grade(attempt, attempt.state.captured ? null : await work(attempt));
  return attempt.state.verdict;
}

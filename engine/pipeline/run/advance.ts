import type { Emit } from '../../receipts/receipt.js';
import { isPaused } from '../../receipts/state.js';
import { Attempt, type Job } from '../bench/attempt.js';
import type { Bench } from '../bench/bench.js';
import { grade } from '../grade/grade.js';
import { pageAboutHold } from '../work/page.js';
import { work } from '../work/work.js';

/** Takes a job to a verdict or a hold, here or on another machine. One that makes a job wait asks `mayStart` again. */
export type Executor = (job: Job, emit: Emit, mayStart: () => boolean) => Promise<void>;

/** The executor that uses this machine. Work that is already captured is only graded. */
export const advanceOn =
  (bench: Bench): Executor =>
  async (job, emit) => {
    const attempt = new Attempt(bench, job, emit);
    const { state } = attempt;
    const isOver = state.captured && !state.approved && !isPaused(state);
    const captureProblem = isOver ? null : await work(attempt, { mayPause: true });
    if (state.worked?.ending.status === 'hold') await pageAboutHold(attempt);
    else await grade(attempt, captureProblem);
  };

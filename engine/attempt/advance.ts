import { isHeld } from '../receipts/state.js';
import { isRecorded } from '../spec/agents.js';
import { fault } from '../step/result.js';
import { SetupError } from '../workspace/setup.js';
import { Attempt, type Job, newScratch, type Runtime } from './attempt.js';
import { capture } from './capture.js';
import { grade } from './grade.js';
import { nextAction, UNRESTRICTED } from './next.js';
import { ungraded } from './outcome.js';
import { pageAboutHold } from './page.js';
import { takeRecording } from './recording.js';
import { work } from './work.js';

/**
 * Takes an attempt from wherever its receipts stop to a verdict or a hold. The workspace is never removed here: that
 * waits until the receipts are on disk. `keepsWorkspace` is false on a worker, where an attempt cannot hold or pause.
 */
export async function advance(runtime: Runtime, job: Job, { keepsWorkspace = true } = {}): Promise<Attempt> {
  const attempt = new Attempt(runtime, job);
  const { state } = attempt;
  const next = nextAction(job.prior, UNRESTRICTED);
  const setupFailure = await runtime.workspaces.startTree(job.prepared).then(
    () => null,
    (error) => (error instanceof SetupError ? error : Promise.reject(error)),
  );
  if (!job.prior) attempt.begin(job.scratch ?? newScratch(attempt.arm));
  if (setupFailure) return faultWithoutTree(attempt, setupFailure);

  if (next === 'work' || next === 'continue') {
    if (isRecorded(attempt.arm)) await takeRecording(runtime, attempt);
    else await work(runtime, attempt, keepsWorkspace);
  }
  const captureProblem = state.captured ? null : await capture(runtime, attempt);
  if (state.worked?.ending.status === 'hold') await pageAboutHold(runtime, attempt);
  else await grade(runtime, attempt, captureProblem);
  return attempt;
}

/** The cell's setup worked at admission and fails now. What the attempt has done so far is kept for a later try. */
function faultWithoutTree(attempt: Attempt, { message }: SetupError): Attempt {
  const { state, job } = attempt;
  if (isHeld(state)) return attempt;
  if (!job.prior) attempt.emit({ type: 'worked', data: { ending: fault('setup-failed', message), seconds: 0 } });
  const stage = nextAction(state, UNRESTRICTED) === 'grade' ? 'grade' : 'work';
  attempt.emit({ type: 'verdict', data: ungraded(stage, 'setup-failed', message) });
  return attempt;
}

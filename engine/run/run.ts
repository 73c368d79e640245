import { availableParallelism } from 'node:os';
import { advance } from '../attempt/advance.js';
import type { Runtime } from '../attempt/attempt.js';
import { type Action, nextAction, UNRESTRICTED } from '../attempt/next.js';
import { isDiskFull } from '../base/disk.js';
import { messageOf } from '../base/refusal.js';
import { inParallel } from '../base/tasks.js';
import { admitCell } from '../cell/admit.js';
import { gatherFromRepositories } from '../cell/materials.js';
import { watchInbox } from '../receipts/inbox.js';
import { withdrawalOf } from '../receipts/judgement.js';
import type { ReceiptLog } from '../receipts/log.js';
import type { Entry, Receipt } from '../receipts/receipt.js';
import { type RunState, trialKey } from '../receipts/state.js';
import type { Backend } from '../sandbox/sandbox.js';
import type { Started } from '../scoring/results/run.js';
import type { Spec } from '../spec/types.js';
import type { Registry } from '../step/define.js';
import { preparedCells } from '../workspace/prepared-cell.js';
import type { Dispatch } from './dispatch.js';
import { trialsOfAdmitted } from './plan.js';
import type { Stop } from './policy.js';
import { Reuse } from './reuse.js';
import { explainFullDisk } from './root.js';
import { hiddenIn, openRuntime } from './runtime.js';
import { type Executor, Scheduler } from './scheduler.js';

/** How a caller follows and stops a run. */
export interface Controls {
  /** Trials, or cells under admission, at a time. */
  jobs?: number;
  signal?: AbortSignal;
  /** Called for each receipt, with the state that includes it. */
  onReceipt?(receipt: Receipt, state: RunState, spec: Spec): void;
}

export interface RunOptions {
  spec: Spec;
  log: ReceiptLog;
  registry: Registry;
  backend: Backend;
  jobs: number;
  signal?: AbortSignal;
  dispatch?: Dispatch;
  /** The run was last ended by an error, such as a full disk. */
  afterError?: boolean;
}

const FINISHED: Stop = { stopped: null, detail: null, resetsAt: null };
const STOPPED: Stop = { stopped: 'signal', detail: 'The run was stopped.', resetsAt: null };

/** Does all that a root's receipts leave to do, and writes `run-ended`. A new run and a resumed one are the same here. */
export async function runRoot(options: RunOptions): Promise<void> {
  const { log } = options;
  const failure = new AbortController();
  const signal = AbortSignal.any([failure.signal, ...(options.signal ? [options.signal] : [])]);
  const unwatch = watchInbox(log, (error) => failure.abort(error));
  let stop = STOPPED;
  try {
    stop = (await runPastFullDisks({ ...options, signal })) ?? FINISHED;
  } catch (error) {
    if (!signal.aborted || isDiskFull(error)) failure.abort(error);
  }
  unwatch();

  if (!failure.signal.aborted) return void log.append({ type: 'run-ended', data: signal.aborted ? STOPPED : stop });
  const error = explainFullDisk(failure.signal.reason, log.root);
  try {
    log.append({ type: 'run-ended', data: { stopped: 'error', detail: messageOf(error), resetsAt: null } });
  } catch {
    // A root with no `run-ended` reads as incomplete, which it is.
  }
  throw error;
}

/** The keys of the trials that have begun, and whose next action is one of these. */
const trialsAbout = ({ trials }: RunState, actions: Action[]): string[] =>
  [...trials].flatMap(([key, { attempts }]) =>
    attempts.length > 0 && actions.includes(nextAction(attempts.at(-1), UNRESTRICTED)) ? key : [],
  );

/**
 * A full disk stops a run, since the disk may simply be too small. But a solution under test may have filled it, and
 * must not stop every resume. So a resume leaves the trials that were under way until last, and runs them one at a time.
 */
async function runPastFullDisks(options: RunOptions): Promise<Stop | null> {
  const { spec, log, dispatch } = options;
  const isolatesTrials = options.afterError && !dispatch;
  const suspects = new Set(isolatesTrials ? trialsAbout(log.state, ['work', 'continue', 'capture', 'grade']) : []);
  for (;;) {
    const write = (entry: Entry) => void log.append(entry);
    const runtime = openRuntime(spec, log.root, { ...options, hidden: hiddenIn(spec, log.state), write });
    try {
      return await runStages(runtime, options, suspects).finally(() => runtime.disk.signal.throwIfAborted());
    } catch (error) {
      const more = trialsAbout(log.state, ['grade']).filter((key) => !suspects.has(key));
      if (!isolatesTrials || !isDiskFull(error) || more.length === 0) throw error;
      for (const key of more) suspects.add(key);
    } finally {
      await runtime.close();
    }
  }
}

/** Admits the cells, runs the trials, and has the judges mark them. Returns what kept the run from finishing. */
async function runStages(runtime: Runtime, options: RunOptions, suspects: Set<string>): Promise<Stop | null> {
  const { spec, log, dispatch } = options;
  const started = log.state.started as Started;
  // With workers, `jobs` may be far more than this machine can take.
  const jobsHere = dispatch ? Math.min(options.jobs, availableParallelism()) : options.jobs;
  const regrade = started.parent && new (await import('./regrade.js')).Regrade(runtime, started.parent.root, log);

  const gather = gatherFromRepositories(runtime, started.arms);
  const waiting = started.cells.filter((id) => !log.state.cells.get(id)?.admission);
  await inParallel(waiting, jobsHere, async (id) => {
    runtime.signal.throwIfAborted();
    const cell = runtime.study.cell(id);
    const admit = async () => void (await (regrade ? regrade.admit(cell) : admitCell(runtime, cell, gather)));
    await runtime.workspaces.withCell(id, admit);
  });
  if (started.mode === 'admit') return null;

  const cells = preparedCells(runtime.recorder.store, log.state);
  const trials = trialsOfAdmitted(started, cells, spec);
  regrade?.carry(trials);
  // Once a trial of its own has begun, a run has taken all that it will, and needs the other roots no longer.
  if (started.reuse && [...log.state.trials.values()].every(({ reused }) => reused)) {
    new Reuse(spec, started.reuse).take(trials, cells, runtime.recorder.store, log);
  }

  const due = regrade ? trials : trials.filter((id) => !withdrawalOf(log.state.trials.get(trialKey(id))));
  const schedule = (execute: Executor) =>
    new Scheduler(runtime, log, { cells, execute, mayWork: !regrade }).run(due, options.jobs, suspects);
  const here: Executor = regrade ? regrade.execute : (job) => advance(runtime, job);
  const stop = await (dispatch ? dispatch.during(runtime, log, schedule) : schedule(here));
  if (stop?.stopped === 'budget' || !spec.scoring?.judges.scorer) return stop;
  const judged = await (await import('./judges.js')).judgeTrials(runtime, log, { cells, trials }, jobsHere);
  return stop ?? judged;
}

import { availableParallelism } from 'node:os';
import { messageOf } from '../../base/refusal.js';
import { inParallel } from '../../base/tasks.js';
import { withdrawalOf } from '../../receipts/amendments.js';
import { watchInbox } from '../../receipts/inbox.js';
import type { ReceiptLog } from '../../receipts/log.js';
import type { Receipt } from '../../receipts/receipt.js';
import type { RunState } from '../../receipts/state.js';
import { trialKey } from '../../receipts/state.js';
import { Store } from '../../receipts/store.js';
import type { Started } from '../../scoring/results/run.js';
import type { Spec } from '../../spec/types.js';
import { admitCell } from '../admission/admit.js';
import { gatherFromRepositories } from '../admission/materials.js';
import { Bench, type Registry } from '../bench/bench.js';
import { preparedCells } from '../bench/prepared-cell.js';
import { advanceOn, type Executor } from './advance.js';
import type { Stop } from './brakes.js';
import type { Dispatch } from './dispatch.js';
import { explainFullDisk } from './full-disk.js';
import { trialsOfAdmitted } from './plan.js';
import { Reuse } from './reuse.js';
import { Scheduler } from './schedule.js';

/** How a caller follows and stops a run. */
export interface Controls {
  /** Trials, or cells under admission, at a time. */
  jobs?: number;
  signal?: AbortSignal;
  /** Called for each receipt, with the state that includes it. */
  onReceipt?(receipt: Receipt, state: RunState, spec: Spec): void;
}

export interface SittingOptions {
  spec: Spec;
  log: ReceiptLog;
  registry: Registry;
  bwrap: string | null;
  jobs: number;
  signal?: AbortSignal;
  dispatch?: Dispatch;
}

/** How much this machine does at a time. With workers, `jobs` may be far more than it can take. */
const jobsHere = ({ jobs, dispatch }: SittingOptions): number =>
  dispatch ? Math.min(jobs, availableParallelism()) : jobs;

const FINISHED: Stop = { stopped: null, detail: null, resetsAt: null };
const STOPPED: Stop = { stopped: 'signal', detail: 'The run was stopped.', resetsAt: null };

/** Does all that a root's receipts leave to do, and writes `run-ended`. A new run and a resumed one are the same here. */
export async function sit(options: SittingOptions): Promise<void> {
  const { spec, log, registry, bwrap } = options;
  const failure = new AbortController();
  const signal = AbortSignal.any([failure.signal, ...(options.signal ? [options.signal] : [])]);
  const repos = spec.cells.flatMap(({ repo }) => (typeof repo === 'string' ? [repo] : []));
  const hidden = {
    places: log.state.started?.hidden ?? [],
    answers: [...new Set(repos), ...(log.state.started?.reuse ?? [])],
  };
  const unwatch = watchInbox(log, (error) => failure.abort(error));

  let bench: Bench | undefined;
  let stop = STOPPED;
  try {
    bench = new Bench({ spec, store: new Store(log.root), registry, bwrap, hidden, signal });
    stop = (await proceed(bench, options)) ?? FINISHED;
  } catch (error) {
    if (!signal.aborted) failure.abort(error);
  }
  if (bench?.disk.signal.aborted) failure.abort(bench.disk.signal.reason);
  unwatch();
  await bench?.close();

  if (!failure.signal.aborted) {
    log.append({ type: 'run-ended', data: signal.aborted ? STOPPED : stop });
    return;
  }
  const error = explainFullDisk(failure.signal.reason, log.root);
  try {
    log.append({ type: 'run-ended', data: { stopped: 'error', detail: messageOf(error), resetsAt: null } });
  } catch {
    // A root with no `run-ended` reads as incomplete, which it is.
  }
  throw error;
}

async function proceed(bench: Bench, options: SittingOptions): Promise<Stop | null> {
  const { log } = options;
  const jobs = jobsHere(options);
  const { started } = log.state;
  if (!started) throw new Error('The root has no run-started receipt.');
  if (started.parent)
    await (await import('../regrade/sitting.js')).regradeTrials(bench, log, started, started.parent, jobs);
  const stop = started.parent ? null : await runTrials(bench, started, options);
  if (stop?.stopped === 'budget' || started.mode === 'admit' || !bench.spec.scoring?.judges.scorer) return stop;
  const judged = await (await import('../judging/judges.js')).judgeTrials(bench, log, started, jobs);
  return stop ?? judged;
}

async function runTrials(bench: Bench, started: Started, options: SittingOptions): Promise<Stop | null> {
  const { log, jobs, dispatch } = options;
  const gather = gatherFromRepositories(bench, started.arms);
  const waiting = started.cells.filter((id) => !log.state.cells.get(id)?.admission);
  await inParallel(waiting, jobsHere(options), async (id) => {
    bench.signal.throwIfAborted();
    await admitCell(bench, bench.cell(id), gather, (entry) => void log.append(entry));
  });
  if (started.mode === 'admit') return null;

  const cells = preparedCells(bench.store, log.state);
  const trials = trialsOfAdmitted(started, cells, bench.spec.repeats);
  // Once a trial of its own has begun, a run has taken all that it will, and needs the other roots no longer.
  if (started.reuse && [...log.state.trials.values()].every(({ reused }) => reused)) {
    new Reuse(bench.spec, started.reuse).take(trials, cells, bench.store, log);
  }
  const due = trials.filter((id) => !withdrawalOf(log.state.trials.get(trialKey(id))));
  const schedule = (execute: Executor) => new Scheduler(bench, log, cells, execute).run(due, jobs);
  return dispatch ? dispatch.during(bench, log, schedule) : schedule(advanceOn(bench));
}

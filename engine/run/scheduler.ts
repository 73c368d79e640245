import { existsSync } from 'node:fs';
import type { Job, Runtime } from '../attempt/attempt.js';
import { type Action, nextAction } from '../attempt/next.js';
import { isWithin } from '../base/files.js';
import { makeWorkFolder } from '../base/scratch.js';
import { inParallel } from '../base/tasks.js';
import { sleep } from '../base/time.js';
import type { ReceiptLog } from '../receipts/log.js';
import { type AttemptState, lastAttemptOf, type TrialId, trialKey } from '../receipts/state.js';
import { isRecorded } from '../spec/agents.js';
import { hasTicket } from '../workspace/agent-workspace.js';
import type { PreparedCell } from '../workspace/prepared-cell.js';
import { EarlyStop } from './early-stop.js';
import { Policy, type Stop } from './policy.js';

/** So many finished workspaces may wait for their receipts to reach the disk. Then trials wait too. */
const MOST_UNRELEASED = 12;

/** With one of these next, the scheduler has nothing more to do for a trial. */
const NOT_SCHEDULED: Action[] = ['wait for approval', 'wait for retry', 'judge', 'nothing'];

/** Takes a job to a verdict or a hold, here or on another machine. One that makes a job wait asks `mayStart` again. */
export type Executor = (job: Job, mayStart: () => boolean) => Promise<unknown>;

/** Whether an attempt's workspace is on this machine. A worker's is never used by anyone else. */
export const hasWorkspace = (attempt: AttemptState | undefined): boolean =>
  attempt?.assignments.length === 0 && hasTicket(attempt.scratch);

/** Runs trials until each has a verdict, is held, or may not go on. */
export class Scheduler {
  readonly #policy: Policy;
  readonly #earlyStop: EarlyStop;
  /** The trials that the policy kept from starting. */
  readonly #keptBack: TrialId[] = [];
  readonly #removals = new Set<Promise<void>>();
  readonly #attemptsFolder = makeWorkFolder('attempts');
  #stop: Stop | null = null;

  constructor(
    private readonly runtime: Pick<Runtime, 'study' | 'workspaces' | 'disk' | 'signal'>,
    private readonly log: ReceiptLog,
    private readonly options: { cells: Map<string, PreparedCell>; execute: Executor; mayWork: boolean },
  ) {
    this.#policy = new Policy(runtime.study.spec, log, runtime.disk.folders);
    this.#earlyStop = new EarlyStop(runtime.study.spec, log);
  }

  /** Returns what kept a trial from starting, if anything did. The trials named in `alone` go last, one at a time. */
  async run(trials: TrialId[], jobs: number, alone: Set<string>): Promise<Stop | null> {
    const { disk, signal } = this.runtime;
    const isAlone = (id: TrialId) => alone.has(trialKey(id));
    const runTrial = (id: TrialId) => this.#earlyStop.run(id, jobs, () => this.#runTrial(id));
    try {
      // A person may release a hold, or amend a result, while other trials run.
      for (let due = trials; due.length > 0 && !signal.aborted; due = trials.filter((id) => this.#isDueAgain(id))) {
        await inParallel(
          due.filter((id) => !isAlone(id)),
          jobs,
          runTrial,
        );
        await disk.oneAtATime(() => inParallel(due.filter(isAlone), 1, runTrial));
        if (this.#stop || !this.options.mayWork) break;
      }
    } finally {
      await Promise.all(this.#removals);
    }
    return this.#keptBack.some((id) => this.#earlyStop.needs(id)) ? this.#stop : null;
  }

  #isDueAgain(id: TrialId): boolean {
    const last = lastAttemptOf(this.log.state, id);
    const isReleased = last?.approved === true && last.verdict === null;
    return isReleased ? this.#earlyStop.needs(id) : this.#earlyStop.isNeededAgain(id);
  }

  async #runTrial(id: TrialId): Promise<void> {
    const { signal, study } = this.runtime;
    while (this.#removals.size >= MOST_UNRELEASED) await Promise.race(this.#removals);
    const circumstances = { limit: study.spec.limits.attempts, mayWork: this.options.mayWork };
    for (let tries = 0, advanced = false; !signal.aborted; advanced = true) {
      const last = lastAttemptOf(this.log.state, id);
      // It is held, or a worker still has it.
      if (advanced && !last?.verdict) return;
      const action = nextAction(last, { ...circumstances, tries, hasWorkspace: hasWorkspace(last) });
      if (NOT_SCHEDULED.includes(action)) {
        if (last && advanced) this.#policy.noteOutcome(id.arm, last);
        else if (last) this.#release(last);
        return;
      }
      if (last && tries > 0) await sleep(this.#policy.secondsBeforeRetry(id.arm, last, tries), signal);
      // To finish what an earlier process began is no new try, and is allowed even when the budget is spent.
      const isTry = !last || last.verdict !== null;
      const pays = (action === 'work' || action === 'continue') && (isTry || last.approved);
      if (signal.aborted || (pays && !this.#mayStart(id))) return;
      if (isTry) tries += 1;
      await this.#advance(id, action === 'work' ? undefined : last);
    }
  }

  #mayStart(id: TrialId): boolean {
    if (!this.#earlyStop.needs(id)) return false;
    const stop = isRecorded(this.runtime.study.arm(id.arm)) ? null : this.#policy.stop;
    this.#stop ??= stop;
    if (stop) this.#keptBack.push(id);
    return stop === null;
  }

  /** Continues `prior`, or starts a new attempt. */
  async #advance(id: TrialId, prior: AttemptState | undefined): Promise<void> {
    const prepared = this.options.cells.get(id.cell) as PreparedCell;
    const attempt = prior?.attempt ?? (lastAttemptOf(this.log.state, id)?.attempt ?? 0) + 1;
    // The log's state moves on with each receipt, and a job must keep saying how it was found.
    const job = { ...id, attempt, prepared, prior: structuredClone(prior ?? null) };
    try {
      await this.runtime.workspaces.withCell(id.cell, () => this.options.execute(job, () => this.#mayStart(id)));
    } catch (error) {
      if (error !== this.runtime.signal.reason) throw error;
    } finally {
      const last = lastAttemptOf(this.log.state, id);
      if (last) this.#release(last);
    }
  }

  /** Removes a workspace once its work is captured and the receipts that say so are on disk. */
  #release({ scratch, captured, worked, verdict }: AttemptState): void {
    if (scratch === null || !worked || worked.ending.status === 'hold') return;
    if (worked.paused && verdict?.outcome !== 'withdrawn') return;
    if (!isWithin(this.#attemptsFolder, scratch) || !existsSync(scratch)) return;
    const neverUsed = verdict !== null && !hasTicket(scratch);
    if (!captured && !neverUsed) return;
    const removal = this.log
      .durable()
      .then(() => this.runtime.workspaces.remove(scratch))
      // What stays is left for `clean`.
      .catch(() => {})
      .finally(() => this.#removals.delete(removal));
    this.#removals.add(removal);
  }
}

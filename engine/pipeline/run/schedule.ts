import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isWithin } from '../../base/files.js';
import { makeWorkFolder } from '../../base/scratch.js';
import { inParallel } from '../../base/tasks.js';
import { sleep } from '../../base/time.js';
import { discard } from '../../git/trash.js';
import type { ReceiptLog } from '../../receipts/log.js';
import { type AttemptState, isHeld, isPaused, isSettled, type TrialId, trialKey } from '../../receipts/state.js';
import { isRecorded } from '../../spec/agents.js';
import type { Bench } from '../bench/bench.js';
import type { PreparedCell } from '../bench/prepared-cell.js';
import { owesPage } from '../work/page.js';
import { TICKET } from '../work/workspace.js';
import type { Executor } from './advance.js';
import { Brakes, type Stop } from './brakes.js';

/** Waiting can cure these. */
const PROVIDER_FAULTS = ['rate-limit', 'provider', 'empty-turn'];
const LONGEST_BACKOFF_SECONDS = 300;
/** So many finished workspaces may wait for their receipts to reach the disk. Then trials wait too. */
const MOST_UNRELEASED = 12;

/** Runs trials until each has a verdict, is held, or may not go on. */
export class Scheduler {
  readonly #brakes: Brakes;
  readonly #removals = new Set<Promise<void>>();
  readonly #attemptsFolder = makeWorkFolder('attempts');
  #stop: Stop | null = null;

  constructor(
    private readonly bench: Bench,
    private readonly log: ReceiptLog,
    private readonly cells: Map<string, PreparedCell>,
    private readonly execute: Executor,
  ) {
    this.#brakes = new Brakes(bench.spec, log.state, bench.disk.folders);
    log.listen((receipt) => this.#brakes.observe(receipt));
  }

  /** Returns what kept a trial from starting, if anything did. */
  async run(trials: TrialId[], jobs: number): Promise<Stop | null> {
    try {
      // A person may release a hold while other trials run.
      for (
        let due = trials;
        due.length > 0 && !this.bench.signal.aborted;
        due = trials.filter((id) => this.#last(id)?.approved)
      ) {
        await inParallel(due, jobs, (id) => this.#runTrial(id));
        if (this.#stop) break;
      }
    } finally {
      await Promise.all(this.#removals);
    }
    return this.#stop;
  }

  #last(id: TrialId): AttemptState | undefined {
    return this.log.state.trials.get(trialKey(id))?.attempts.at(-1);
  }

  async #runTrial(id: TrialId): Promise<void> {
    const { signal, spec } = this.bench;
    while (this.#removals.size >= MOST_UNRELEASED) await Promise.race(this.#removals);
    const found = this.#last(id);
    if (found && isSettled(found)) return this.#release(found);
    if (signal.aborted || (found && isHeld(found) && found.captured && !owesPage(found))) return;
    if (found && (found.verdict === null || found.verdict.reason === 'capture' || found.verdict.stage === 'grade')) {
      if (found.approved && !this.#mayStart(id)) return;
      await this.#advance(id, found);
    }

    for (let tries = 0; ; tries += 1) {
      const last = this.#last(id);
      if (signal.aborted || (last && !last.verdict)) return;
      // Work that could not be captured is still on disk, and paying for it again helps no one.
      const uncaptured = last?.verdict?.reason === 'capture' && tries > 0;
      if (last?.verdict && (isSettled(last) || uncaptured || tries >= spec.limits.attempts)) {
        return this.#brakes.settle(id.arm, last.verdict, last.worked?.ending.resetsAt ?? null);
      }
      const regrade = last?.verdict?.stage === 'grade';
      if (last && tries > 0) await this.#backOff(id, last, tries);
      if (signal.aborted || !(regrade || this.#mayStart(id))) return;
      const goesOn = last && isPaused(last) && existsSync(join(last.scratch ?? '', TICKET));
      await this.#advance(id, regrade || goesOn ? last : null);
    }
  }

  #mayStart(id: TrialId): boolean {
    const stop = isRecorded(this.bench.arm(id.arm)) ? null : this.#brakes.stop;
    this.#stop ??= stop;
    return stop === null;
  }

  async #backOff(id: TrialId, { verdict, worked }: AttemptState, tries: number): Promise<void> {
    if (!PROVIDER_FAULTS.includes(verdict?.reason ?? '')) return;
    const resetsAt = worked?.ending.resetsAt;
    const reset = resetsAt ? this.#brakes.waitFor(id.arm, resetsAt) : 0;
    if (reset === null || this.#brakes.stop) return;
    const backoff = Math.min(LONGEST_BACKOFF_SECONDS, this.bench.spec.limits.backoff * 2 ** (tries - 1));
    await sleep(Math.max(reset, backoff), this.bench.signal);
  }

  /** Continues `prior`, or starts a new attempt. */
  async #advance(id: TrialId, prior: AttemptState | null): Promise<void> {
    const prepared = this.cells.get(id.cell) as PreparedCell;
    const attempt = prior?.attempt ?? (this.#last(id)?.attempt ?? 0) + 1;
    // The log's state moves on with each receipt, and a job must keep saying how it was found.
    const job = { ...id, attempt, prepared, prior: structuredClone(prior) };
    try {
      await this.execute(
        job,
        (entry) => void this.log.append(entry),
        () => this.#mayStart(id),
      );
    } catch (error) {
      if (error !== this.bench.signal.reason) throw error;
    } finally {
      const last = this.#last(id);
      if (last) this.#release(last);
    }
  }

  /** Removes a workspace once its work is captured and the receipts that say so are on disk. */
  #release({ scratch, captured, worked, verdict }: AttemptState): void {
    if (scratch === null || !worked || worked.ending.status === 'hold') return;
    if (worked.paused && verdict?.outcome !== 'withdrawn') return;
    if (!isWithin(this.#attemptsFolder, scratch) || !existsSync(scratch)) return;
    const neverUsed = verdict !== null && !existsSync(join(scratch, TICKET));
    if (!captured && !neverUsed) return;
    const removal = this.log
      .durable()
      .then(() => discard(scratch))
      // What stays is left for `clean`.
      .catch(() => {})
      .finally(() => this.#removals.delete(removal));
    this.#removals.add(removal);
  }
}

import { messageOf } from '../base/refusal.js';
import { plural } from '../base/text.js';
import { attemptDir, type Job } from '../pipeline/bench/attempt.js';
import type { Bench } from '../pipeline/bench/bench.js';
import { faulted } from '../pipeline/grade/outcome.js';
import { advanceOn, type Executor } from '../pipeline/run/advance.js';
import { lossOf, withWorkers } from '../pipeline/run/dispatch.js';
import type { Assignment } from '../receipts/assignments.js';
import type { ReceiptLog } from '../receipts/log.js';
import type { Emit } from '../receipts/receipt.js';
import { type AttemptState, isPaused, trialKey } from '../receipts/state.js';
import { Board } from './board.js';
import { follow, say } from './follow.js';
import { persist } from './outage.js';
import { evidenceFolder, KEEP_SECONDS, KEYS } from './protocol.js';
import { type Servers, Shelf } from './shelf.js';
import { Shipment } from './shipment.js';

/** Checks that take down every worker they meet must not go round for ever. */
const GRADERS_LOST_IN_A_ROW = 3;

/** Has workers do a sitting's attempts, and writes their receipts. */
export class Coordinator {
  readonly #run: string;
  readonly #board: Board;
  readonly #shipment: Shipment;
  readonly #closings = new Set<Promise<void>>();

  constructor(
    private readonly bench: Bench,
    private readonly log: ReceiptLog,
    private readonly servers: Servers,
  ) {
    this.#run = log.state.started?.id ?? '';
    this.#board = new Board(servers);
    this.#shipment = new Shipment(bench, log.state, servers, this.#run);
  }

  execute: Executor = async (job, emit, mayStart) => {
    const { bench, servers } = this;
    const id = { cell: job.cell, arm: job.arm, repeat: job.repeat };
    const { prior } = job;
    if (prior && (!prior.captured || isPaused(prior)) && !prior.assignments.at(-1)?.open) {
      // An earlier sitting began it on this machine, which has its workspace.
      if (prior.assignments.length === 0) return advanceOn(bench)(job, emit, mayStart);
      for (const entry of prior.verdict ? [] : lossOf(id, prior, 'Its worker was lost.')) emit(entry);
      return;
    }
    for (let losses = 0; losses < GRADERS_LOST_IN_A_ROW; losses += 1) {
      if (!this.#stateOf(job)?.assignments.at(-1)?.open && !(await this.#assign(job, emit, mayStart))) return;
      const attempt = this.#stateOf(job) as AttemptState;
      const assignment = attempt.assignments.at(-1) as Assignment;
      const why = await follow({ bench, servers, run: this.#run, emit }, { id, attempt, assignment });
      for (const entry of why === null ? [] : lossOf(id, attempt, why)) emit(entry);
      if (!assignment.open) this.#closeChannel(assignment.channel, attempt);
      if (why === null || !attempt.captured || bench.signal.aborted) return;
      servers.patience.notice(`${why} The work is captured, and will be graded again.`);
    }
    const ruling = faulted('grade', 'interrupted', `${GRADERS_LOST_IN_A_ROW} workers were lost while grading it.`);
    emit({ type: 'verdict', ...id, attempt: job.attempt, data: { ...ruling, flags: [], checks: {} } });
  };

  #stateOf(job: Job): AttemptState | undefined {
    return this.log.state.trials.get(trialKey(job))?.attempts.find(({ attempt }) => attempt === job.attempt);
  }

  /** Finds a worker, and tells it to begin. False if the run stopped, or ran out of budget, first. */
  async #assign(job: Job, emit: Emit, mayStart: () => boolean): Promise<boolean> {
    const { link, patience } = this.servers;
    const prior = this.#stateOf(job) ?? null;
    const wanted = () => !this.bench.signal.aborted && (prior !== null || mayStart());
    const order = await this.#shipment.order({ ...job, prior });
    try {
      const offer = await this.#board.offerFor(order, wanted);
      if (!offer) return false;
      const { scratch, ...assigned } = offer;
      const place = { cell: job.cell, arm: job.arm, repeat: job.repeat, attempt: job.attempt };
      if (!prior) emit({ type: 'attempt-started', ...place, data: { dir: attemptDir(job), scratch } });
      emit({ type: 'assigned', ...place, data: assigned });
      const list = KEYS.channels(this.#run);
      await persist(async () => {
        await link.atOnce((multi) => multi.sadd(list, offer.channel).expire(list, KEEP_SECONDS));
        await say(this.servers, offer.channel, 'go');
      }, patience);
      return true;
    } finally {
      await this.#board.withdraw(order);
    }
  }

  /** Once the receipts are on disk, releases the worker's copy of the evidence and removes the store's. */
  #closeChannel(channel: string, attempt: AttemptState | undefined): void {
    const { servers } = this;
    const word = attempt?.captured ? 'filed' : 'dropped';
    const close = async () => {
      await say(servers, channel, word);
      await new Shelf(servers, evidenceFolder(this.#run, channel)).clear();
      await servers.link.atOnce((multi) => multi.del(KEYS.messages(channel)).srem(KEYS.channels(this.#run), channel));
    };
    const closing = this.log
      .durable()
      .then(() => persist(close, servers.patience))
      .catch((error) => this.#couldNotClear(error))
      .finally(() => this.#closings.delete(closing));
    this.#closings.add(closing);
  }

  /** Closes the channels that an earlier sitting was done with when it died, or that the user abandoned. */
  async tidy(): Promise<void> {
    const { link, patience } = this.servers;
    const left = new Set(await persist(() => link.ask((redis) => redis.smembers(KEYS.channels(this.#run))), patience));
    for (const attempt of [...this.log.state.trials.values()].flatMap(({ attempts }) => attempts)) {
      for (const { channel, open } of attempt.assignments) {
        if (!open && left.has(channel)) this.#closeChannel(channel, attempt);
      }
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.#closings);
    const away = withWorkers(this.log.state).length;
    if (away > 0)
      this.servers.patience.notice(`Workers still have ${plural(away, 'attempt')}, for "resume" to collect.`);
    else await this.#shipment.shelf.clear().catch((error) => this.#couldNotClear(error));
    await this.#board.close();
    this.servers.link.close();
  }

  #couldNotClear(error: unknown): void {
    const why = messageOf(error).split('\n')[0];
    this.servers.patience.notice(`${why} Objects whose names start with ${this.#run} may be left in the store.`);
  }
}

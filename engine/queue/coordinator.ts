import { advance } from '../attempt/advance.js';
import { attemptDir, type Job, type Runtime } from '../attempt/attempt.js';
import { nextAction, UNRESTRICTED } from '../attempt/next.js';
import { ungraded } from '../attempt/outcome.js';
import { messageOf } from '../base/refusal.js';
import { plural } from '../base/text.js';
import type { Assignment } from '../receipts/assignments.js';
import type { ReceiptLog } from '../receipts/log.js';
import { type AttemptState, trialIdOf, trialKey } from '../receipts/state.js';
import { lossOf, withWorkers } from '../run/dispatch.js';
import type { Executor } from '../run/scheduler.js';
import { BucketFolder, type Servers } from './bucket-folder.js';
import { follow, say } from './follow.js';
import { OrderQueue } from './order-queue.js';
import { OrderWriter } from './order-writer.js';
import { persist } from './outage.js';
import { evidenceFolder, KEEP_SECONDS, KEYS } from './protocol.js';

/** Checks that take down every worker they meet must not go round for ever. */
const GRADERS_LOST_IN_A_ROW = 3;

/** Has workers do a run's attempts, and writes their receipts. */
export class Coordinator {
  readonly #run: string;
  readonly #orders: OrderQueue;
  readonly #writer: OrderWriter;
  readonly #closings = new Set<Promise<void>>();

  constructor(
    private readonly runtime: Runtime,
    private readonly log: ReceiptLog,
    private readonly servers: Servers,
  ) {
    this.#run = log.state.started?.id ?? '';
    this.#orders = new OrderQueue(servers);
    this.#writer = new OrderWriter(runtime, log.state, servers, this.#run);
  }

  execute: Executor = async (job, mayStart) => {
    const { runtime, servers } = this;
    const { emit } = runtime.recorder;
    const id = trialIdOf(job);
    const { prior } = job;
    const next = nextAction(prior, UNRESTRICTED);
    if (prior && (next === 'continue' || next === 'capture') && !prior.assignments.at(-1)?.open) {
      // An earlier process began it on this machine, which has its workspace.
      if (prior.assignments.length === 0) return advance(runtime, job);
      for (const entry of prior.verdict ? [] : lossOf(id, prior, 'Its worker was lost.')) emit(entry);
      return;
    }
    for (let losses = 0; losses < GRADERS_LOST_IN_A_ROW; losses += 1) {
      if (!this.#stateOf(job)?.assignments.at(-1)?.open && !(await this.#assign(job, mayStart))) return;
      const attempt = this.#stateOf(job) as AttemptState;
      const assignment = attempt.assignments.at(-1) as Assignment;
      const why = await follow({ runtime, servers, run: this.#run }, { id, attempt, assignment });
      for (const entry of why === null ? [] : lossOf(id, attempt, why)) emit(entry);
      if (!assignment.open) this.#closeChannel(assignment.channel, attempt);
      if (why === null || !attempt.captured || runtime.signal.aborted) return;
      servers.patience.notice(`${why} The work is captured, and will be graded again.`);
    }
    const data = ungraded('grade', 'interrupted', `${GRADERS_LOST_IN_A_ROW} workers were lost while grading it.`);
    emit({ type: 'verdict', ...id, attempt: job.attempt, data });
  };

  #stateOf(job: Job): AttemptState | undefined {
    return this.log.state.trials.get(trialKey(job))?.attempts.find(({ attempt }) => attempt === job.attempt);
  }

  /** Finds a worker, and tells it to begin. False if the run stopped, or ran out of budget, first. */
  async #assign(job: Job, mayStart: () => boolean): Promise<boolean> {
    const { connection, patience } = this.servers;
    const { emit } = this.runtime.recorder;
    const prior = this.#stateOf(job) ?? null;
    const wanted = () => !this.runtime.signal.aborted && (prior !== null || mayStart());
    const order = await this.#writer.order({ ...job, prior });
    try {
      const offer = await this.#orders.offerFor(order, wanted);
      if (!offer) return false;
      const { scratch, ...assigned } = offer;
      const place = { ...trialIdOf(job), attempt: job.attempt };
      if (!prior) emit({ type: 'attempt-started', ...place, data: { dir: attemptDir(job), scratch } });
      emit({ type: 'assigned', ...place, data: assigned });
      const list = KEYS.channels(this.#run);
      await persist(async () => {
        await connection.atOnce((multi) => multi.sadd(list, offer.channel).expire(list, KEEP_SECONDS));
        await say(this.servers, offer.channel, 'go');
      }, patience);
      return true;
    } finally {
      await this.#orders.withdraw(order);
    }
  }

  /** Once the receipts are on disk, releases the worker's copy of the evidence and removes the store's. */
  #closeChannel(channel: string, attempt: AttemptState | undefined): void {
    const { servers } = this;
    const word = attempt?.captured ? 'filed' : 'dropped';
    const close = async () => {
      await say(servers, channel, word);
      await new BucketFolder(servers, evidenceFolder(this.#run, channel)).clear();
      await servers.connection.atOnce((multi) =>
        multi.del(KEYS.messages(channel)).srem(KEYS.channels(this.#run), channel),
      );
    };
    const closing = this.log
      .durable()
      .then(() => persist(close, servers.patience))
      .catch((error) => this.#couldNotClear(error))
      .finally(() => this.#closings.delete(closing));
    this.#closings.add(closing);
  }

  /** Closes the channels that an earlier process was done with when it died, or that the user abandoned. */
  async tidy(): Promise<void> {
    const { connection, patience } = this.servers;
    const left = new Set(
      await persist(() => connection.ask((redis) => redis.smembers(KEYS.channels(this.#run))), patience),
    );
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
    else await this.#writer.objects.clear().catch((error) => this.#couldNotClear(error));
    await this.#orders.close();
    this.servers.connection.close();
  }

  #couldNotClear(error: unknown): void {
    const why = messageOf(error).split('\n')[0];
    this.servers.patience.notice(`${why} Objects whose names start with ${this.#run} may be left in the store.`);
  }
}

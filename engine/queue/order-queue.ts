import { Queue } from 'bullmq';
import { Refusal } from '../base/refusal.js';
import { oneLine } from '../base/text.js';
import { sleep, stopwatch } from '../base/time.js';
import type { Servers } from './bucket-folder.js';
import { persist } from './outage.js';
import { BULL, KEYS, nameOf, type Offer, type Order } from './protocol.js';
import { validOffer } from './validation.js';

const POST_SECONDS = 0.5;
const SECONDS_BEFORE_NOTICE = 3;
/** Workers may be starting up, so their absence is borne this many times longer than a silence. */
const WAITS_FOR_WORKER = 10;

const jobIdsOf = ({ id }: Order): string[] => [id, `${id}-copy`];

/** Where the coordinator posts its orders. */
export class OrderQueue {
  readonly #queue: Queue<Order>;

  constructor(private readonly servers: Servers) {
    const { name, prefix } = BULL;
    const defaultJobOptions = { attempts: 1, removeOnComplete: true, removeOnFail: true };
    const streams = { events: { maxLen: 100 } };
    this.#queue = new Queue(name, { prefix, connection: servers.connection.redis, defaultJobOptions, streams });
    // The command that fails reports it.
    this.#queue.on('error', () => {});
  }

  /** Waits for a worker that is ready. Null if `wanted` turns false first. */
  async offerFor(order: Order, wanted: () => boolean): Promise<Offer | null> {
    const { connection, patience } = this.servers;
    let posted: (() => number) | undefined;
    let withoutWorker: (() => number) | undefined;
    for (let wait = 0.01; wanted(); wait = Math.min(0.2, wait * 1.5)) {
      if (!posted || posted() > POST_SECONDS) {
        await persist(() => this.#post(order), patience);
        posted = stopwatch();
        const why = await persist(() => this.#whyNoWorker(order), patience);
        withoutWorker = why === null ? undefined : (withoutWorker ?? stopwatch());
        if (why !== null && withoutWorker) this.#complain(why, withoutWorker());
      }
      const text = await persist(() => connection.ask((redis) => redis.get(KEYS.offer(order.id))), patience);
      const offer = text === null ? null : validOffer(text);
      if (offer?.worker.toolchain.engine === order.engine) return wanted() ? offer : null;
      await sleep(wait, patience.signal);
    }
    return null;
  }

  /** BullMQ ignores a job whose id it has. So this also brings back an order that was declined, stalled or lost. */
  #post(order: Order): Promise<void> {
    return this.servers.connection.ask(async (redis) => {
      await redis.set(KEYS.wanted(order.id), 1, 'EX', Math.ceil(order.patience) + 2);
      // One job wakes two idle workers, of which the first takes it. Left at that, a declined order settles into a round
      // that skips the same workers every time. A second copy now and then breaks the round.
      const twice = Math.random() < 0.5 && (await redis.exists(KEYS.declines(order.id)));
      const ids = jobIdsOf(order).slice(0, twice ? 2 : 1);
      await this.#queue.addBulk(ids.map((jobId) => ({ name: 'attempt', data: order, opts: { jobId } })));
    });
  }

  /** Null if a worker is listening that has not declined the order. */
  async #whyNoWorker(order: Order): Promise<string | null> {
    const { connection, patience } = this.servers;
    const [workers, declines] = await Promise.all([
      connection.workers(),
      connection.ask((redis) => redis.hgetall(KEYS.declines(order.id))),
    ]);
    const reasons = Object.values(declines).map((text) => oneLine(text, 600));
    for (const reason of reasons) patience.notice(reason);
    if (workers.some((id) => !Object.hasOwn(declines, id))) return null;
    return workers.length === 0
      ? `No worker is listening at ${connection.address.label}.`
      : `No worker can take ${nameOf(order.job)}. ${reasons[0]}`;
  }

  #complain(why: string, seconds: number): void {
    const { connection, patience } = this.servers;
    const start = `"fairtrial worker --queue ${connection.address.label}"`;
    if (seconds > patience.seconds * WAITS_FOR_WORKER) {
      const remedy = `Start one with ${start}, then resume with the same --queue and --store.`;
      throw new Refusal('incomplete', [{ message: why, remedy }]);
    }
    if (seconds > SECONDS_BEFORE_NOTICE) patience.notice(`Trials are waiting for a worker. Start one with ${start}.`);
  }

  /** A worker that is still making ready finds the order gone, and does nothing. What this leaves behind expires. */
  async withdraw(order: Order): Promise<void> {
    const { id } = order;
    const withdraw = async () => {
      await this.servers.connection.redis.del(KEYS.wanted(id), KEYS.offer(id), KEYS.declines(id));
      for (const jobId of jobIdsOf(order)) await this.#queue.remove(jobId);
    };
    await withdraw().catch(() => {});
  }

  async close(): Promise<void> {
    await this.#queue.close().catch(() => {});
  }
}

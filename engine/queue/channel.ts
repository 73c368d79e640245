import { messageOf } from '../base/refusal.js';
import { randomName } from '../base/scratch.js';
import { now, sleep } from '../base/time.js';
import type { Entry } from '../receipts/receipt.js';
import type { Store } from '../receipts/store.js';
import { BucketFolder, type Servers } from './bucket-folder.js';
import { evidenceFolder, KEEP_SECONDS, KEYS, type Message, type Offer, type Order, type Word } from './protocol.js';

const BEAT_SECONDS = 0.25;
/** An offer dies soon after its worker, or the coordinator would record an attempt that never began. */
const OFFER_MS = 1000;

/** A worker's end of one assignment. It keeps every message until the root has it, since Redis may forget. */
export class Channel {
  readonly id = randomName() + randomName();
  /** The coordinator's last word. */
  word: Word | null = null;
  readonly #unwanted = new AbortController();
  readonly #messages: string[] = [];
  readonly #objects: BucketFolder;
  #outgoing: Promise<void> = Promise.resolve();
  #sent = 0;
  #broken: string | null = null;
  #trouble = '';

  constructor(
    private readonly servers: Servers,
    private readonly order: Order,
    private readonly store: Store,
  ) {
    // Paid work waits for the store as long as anyone wants it.
    const signal = AbortSignal.any([servers.patience.signal, this.unwanted]);
    const notice = (text: string) => {
      this.#trouble = text;
      servers.patience.notice(text);
    };
    const patience = { seconds: Number.POSITIVE_INFINITY, signal, notice };
    this.#objects = new BucketFolder({ ...servers, patience }, evidenceFolder(order.run, this.id));
  }

  /** Aborts when the coordinator wants no more work on the attempt. */
  get unwanted(): AbortSignal {
    return this.#unwanted.signal;
  }

  get closed(): boolean {
    return this.word === 'filed' || this.word === 'dropped';
  }

  /** Resolves to whether the coordinator has recorded this worker as the attempt's. */
  async offer(offer: Omit<Offer, 'channel'>, signal: AbortSignal): Promise<boolean> {
    const { connection } = this.servers;
    const { id } = this.order;
    const text = JSON.stringify({ ...offer, channel: this.id });
    for (let wait = 0.01; !signal.aborted; wait = Math.min(BEAT_SECONDS, wait * 1.5)) {
      const asked = connection.atOnce<[Word | null, number]>((multi) =>
        multi.hget(KEYS.channel(this.id), 'word').exists(KEYS.wanted(id)).set(KEYS.offer(id), text, 'PX', OFFER_MS),
      );
      // The answer may have been given just before an outage.
      const [word, wanted] = await asked.catch(() => [null, 1] as const);
      this.#hear(word);
      if (word !== null || !wanted) break;
      await sleep(wait, signal);
    }
    await connection.redis.del(KEYS.offer(id)).catch(() => {});
    return this.word !== null;
  }

  /** Sends a receipt, after those before it and after its files. */
  send({ type, step = null, data, files = {} }: Entry): void {
    const text = JSON.stringify({ type, at: now(), step, data, files } satisfies Message);
    this.#outgoing = this.#outgoing.then(async () => {
      if (this.#broken !== null || this.closed) return;
      try {
        await this.#objects.send(this.store, files);
        this.#trouble = '';
        this.#messages.push(text);
        await this.#sync();
      } catch (error) {
        // No receipt may overtake one that is missing, so the rest of the attempt is of no use.
        this.#broken = messageOf(error);
        this.#unwanted.abort();
      }
    });
  }

  /** Resolves once no file is left to send. `problem` says why there is no verdict. Returns that, or what broke. */
  async end(problem: string | null): Promise<string | null> {
    await this.#outgoing;
    const end = this.#broken ?? problem;
    if (end !== null) this.#messages.push(JSON.stringify({ end } satisfies Message));
    await this.#sync();
    return end;
  }

  /** Shows that the worker lives and listens for the coordinator, until that closes the channel or `signal` aborts. */
  async keepUp(signal: AbortSignal): Promise<void> {
    while (!this.closed && !signal.aborted) {
      await this.#sync();
      if (!this.closed) await sleep(BEAT_SECONDS, signal);
    }
  }

  async forget(): Promise<void> {
    await this.servers.connection.redis.del(KEYS.channel(this.id), KEYS.messages(this.id)).catch(() => {});
    // What arrived after the coordinator had given up.
    await this.#objects.clear().catch(() => {});
  }

  /** A failure is made good by the next beat. */
  async #sync(): Promise<void> {
    if (this.closed) return;
    const [state, messages] = [KEYS.channel(this.id), KEYS.messages(this.id)];
    const [from, to] = [this.#sent, this.#messages.length];
    const sync = this.servers.connection.atOnce<[Word | null, number]>((multi) => {
      for (let index = from; index < to; index += 1) multi.hset(messages, index, this.#messages[index] as string);
      multi.hset(state, { beat: randomName(), trouble: this.#trouble });
      return multi.expire(state, KEEP_SECONDS).expire(messages, KEEP_SECONDS).hget(state, 'word').hlen(messages);
    });
    const replies = await sync.catch(() => null);
    if (replies === null) return;
    const [word, count] = replies.slice(-2) as [Word | null, number];
    this.#sent = count < to ? 0 : to;
    this.#hear(word);
  }

  #hear(word: Word | null): void {
    if (this.closed || word === null) return;
    this.word = word;
    if (word !== 'go') this.#unwanted.abort();
  }
}

import { hostname } from 'node:os';
import { Worker } from 'bullmq';
import { invalid, messageOf } from '../base/refusal.js';
import { makeWorkFolder, randomName } from '../base/scratch.js';
import { oneLine, plural } from '../base/text.js';
import { sleep } from '../base/time.js';
import type { Registry } from '../step/define.js';
import { Bucket } from './bucket.js';
import { OrderRunner } from './order-runner.js';
import { Outage, sparingly, within } from './outage.js';
import { BULL, KEYS, type Order } from './protocol.js';
import { RedisConnection, retryStrategy } from './redis.js';
import { credentialsOf, type QueueOptions, redisAddress, storeAddress, storeCredentials } from './settings.js';

const ANNOUNCE_SECONDS = 2;
/** How long a worker that is stopped waits to hear that its last work is in the root, and for Redis to let it go. */
const PARTING_SECONDS = 5;

export interface WorkerOptions extends Pick<QueueOptions, 'store' | 'onNotice'> {
  queue: string;
  /** How results name this worker. The default is the host's name and the process id. */
  name?: string;
  /** Attempts at a time. */
  jobs?: number;
  /** The worker runs until this aborts. */
  signal: AbortSignal;
}

export interface WorkerSummary {
  name: string;
  attempts: number;
  /** Workspaces whose work the root may not have. */
  kept: string[];
}

export async function runWorker(options: WorkerOptions, registry: Registry): Promise<WorkerSummary> {
  const { name = `${hostname()}-${process.pid}`, jobs = 1, signal, onNotice: log = () => {} } = options;
  if (name === '' || name !== oneLine(name, 80)) throw invalid('--name must be one line of 1 to 80 characters.');
  const address = redisAddress(options.queue);
  const store = options.store === undefined ? undefined : storeAddress(options.store);
  storeCredentials();
  makeWorkFolder();
  if (store) await new Bucket(store).probe();
  const connection = await RedisConnection.open(address);

  const id = randomName();
  const notice = sparingly(log);
  const leaving = new AbortController();
  const host = { registry, credentials: credentialsOf(address), signal };
  const runner = new OrderRunner({ ...host, id, name, connection, store, notice, log, leaving: leaving.signal });
  const inHand = new Map<string, Promise<void>>();
  const take = async ({ data }: { data: Order }) => {
    if (inHand.has(data.id)) return;
    const taking = runner.take(data).finally(() => inHand.delete(data.id));
    inHand.set(data.id, taking);
    return taking;
  };
  const bull = new Worker<Order>(BULL.name, take, {
    prefix: BULL.prefix,
    connection: { ...address.options, retryStrategy },
    concurrency: jobs,
    // By default BullMQ runs a dead worker's job again, whatever its `attempts`. That is the coordinator's decision.
    maxStalledCount: 0,
    runRetryDelay: 1000,
  });
  // The loop below reports an outage, in better words.
  bull.on('error', () => {});

  notice(`The worker ${name} takes ${plural(jobs, 'trial')} at a time from ${address.label}.`);
  for (let down = false; !signal.aborted; await sleep(ANNOUNCE_SECONDS, signal)) {
    try {
      await connection.announce(id);
      if (down) notice(`Redis at ${address.label} is back.`);
      down = false;
      await runner.copies.sweep();
    } catch (error) {
      down = error instanceof Outage;
      notice(error instanceof Outage ? `${error.what} Trying again.` : messageOf(error));
    }
  }

  const closing = bull.close().catch(() => {});
  await connection.redis.zrem(KEYS.workers, id).catch(() => {});
  await Promise.allSettled(inHand.values());
  await within(PARTING_SECONDS, Promise.all([closing, ...runner.unfiled]));
  leaving.abort();
  await Promise.all(runner.unfiled);
  await runner.copies.sweep();
  await within(1, bull.disconnect());
  connection.close();
  return { name, attempts: runner.attempts, kept: runner.kept };
}

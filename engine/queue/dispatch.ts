import { invalid, type Problem, Refusal } from '../base/refusal.js';
import { plural } from '../base/text.js';
import type { RunState } from '../receipts/state.js';
import { type Dispatch, withWorkers } from '../run/dispatch.js';
import { Bucket } from './bucket.js';
import { Coordinator } from './coordinator.js';
import { Outage, persist, sparingly } from './outage.js';
import { holdProblems, leakProblems } from './prerequisites.js';
import { RedisConnection } from './redis.js';
import { credentialsOf, type QueueOptions, redisAddress, storeAddress } from './settings.js';

const DEFAULT_PATIENCE = 60;

const problemsOf = (probe: () => Promise<Problem[]>): Promise<Problem[]> =>
  probe().catch((error) => {
    if (error instanceof Refusal) return error.problems;
    throw error;
  });

/** Sends a run's attempts to the workers of a queue. */
export function dispatchTo(options: QueueOptions): Dispatch {
  const { queue, store, patience: seconds = DEFAULT_PATIENCE } = options;
  if (queue === undefined) throw invalid('--store and --patience are for a run on a queue.', 'Add --queue.');
  if (store === undefined)
    throw invalid('A queue needs a store, since workers share no disk with this machine.', 'Add --store URL.');
  if (!(seconds >= 1)) throw invalid('--patience must be at least 1 second.');
  const [address, url] = [redisAddress(queue), storeAddress(store)];
  const notice = sparingly(options.onNotice);

  const redisProblems = async () => {
    const connection = await RedisConnection.open(address);
    const workers = await connection.workers().finally(() => connection.close());
    notice(`The queue at ${address.label} has ${plural(workers.length, 'worker')}.`);
    return [];
  };

  const storeProblems = async (state?: RunState) => {
    const bucket = new Bucket(url);
    await bucket.probe();
    // In another store the workers' evidence would seem lost, and be paid for again.
    if (!state?.started || withWorkers(state).length === 0) return [];
    const cellDigests = [...state.cells.values()].flatMap(({ admission }) => admission?.prepared?.sha256 ?? []);
    for (const digest of cellDigests) if ((await bucket.sizeOf(state.started.id, digest)) !== null) return [];
    const remedy = 'Give the same --store as before, or give that work up with --abandon.';
    return [{ message: `Workers still have attempts of this run, and the store at ${url} knows none of it.`, remedy }];
  };

  return {
    async problems(spec, load, state) {
      const found = [holdProblems(spec, load), problemsOf(redisProblems), problemsOf(() => storeProblems(state))];
      return [...(await Promise.all(found)).flat(), ...leakProblems(spec, credentialsOf(address))];
    },
    async during(runtime, log, use) {
      const patience = { seconds, signal: runtime.signal, notice };
      let coordinator: Coordinator | undefined;
      try {
        const connection = await persist(() => RedisConnection.open(address), patience);
        coordinator = new Coordinator(runtime, log, { connection, bucket: new Bucket(url), patience });
        await coordinator.tidy();
        return await use(coordinator.execute);
      } catch (error) {
        if (!(error instanceof Outage)) throw error;
        const remedy = 'Workers go on with the attempts that they have. Resume with the same --queue and --store.';
        throw new Refusal('incomplete', [{ message: `${error.what} The run has stopped.`, remedy }]);
      } finally {
        await coordinator?.close();
      }
    },
  };
}

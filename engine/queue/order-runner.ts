import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { advance } from '../attempt/advance.js';
import { attemptDir, type Job, newScratch } from '../attempt/attempt.js';
import { engineVersion } from '../base/package.js';
import { messageOf, unmet } from '../base/refusal.js';
import { oneLine } from '../base/text.js';
import { removeTree } from '../git/trash.js';
import type { Entry } from '../receipts/receipt.js';
import { refuse } from '../run/prerequisites.js';
import { hasTicket } from '../workspace/agent-workspace.js';
import { Bucket } from './bucket.js';
import { BucketFolder, type Servers } from './bucket-folder.js';
import { Channel } from './channel.js';
import { within } from './outage.js';
import { workerProblems } from './prerequisites.js';
import { KEYS, nameOf, type Order } from './protocol.js';
import type { RedisConnection } from './redis.js';
import { type Host, RunCopies, type RunCopy } from './run-copy.js';
import { storeAddress } from './settings.js';

export interface RunnerOptions extends Host {
  id: string;
  name: string;
  connection: RedisConnection;
  /** The store's address from here, if it is not the coordinator's. */
  store: string | undefined;
  /** For what may come up again and again, and for what happens once. */
  notice(text: string): void;
  log(text: string): void;
  /** Aborts when the worker can wait no longer to hear that its work is in the root. */
  leaving: AbortSignal;
}

/** Adds to a capture's notes where the files lie that a worker may not send. */
function noted(entry: Entry, worker: string): Entry {
  if (entry.type !== 'captured') return entry;
  const { full, notes } = entry.data;
  const withholds = full.withheld || Object.keys(entry.files ?? {}).some((path) => path.endsWith('/commits.txt'));
  const note = `What holds a secret was not sent. It is under withheld/ in the work folder of the worker ${worker}.`;
  return withholds ? { ...entry, data: { ...entry.data, notes: [...notes, note] } } : entry;
}

/** What a worker does with each order, from the start of its process to the end. */
export class OrderRunner {
  readonly copies: RunCopies;
  /** One for each attempt of which the coordinator has yet to say that the root has it. */
  readonly unfiled = new Set<Promise<void>>();
  /** Workspaces that may be the only copy of their work. */
  readonly kept: string[] = [];
  attempts = 0;
  /** A declined order comes round at once, and finding the reason again may take a whole setup. */
  readonly #declined = new Map<string, { text: string; until: number }>();

  constructor(private readonly options: RunnerOptions) {
    this.copies = new RunCopies(options);
  }

  async take(order: Order): Promise<void> {
    const { id, name, connection, signal, notice } = this.options;
    const wanted = async () => !signal.aborted && (await connection.redis.exists(KEYS.wanted(order.id))) > 0;
    if (!(await wanted())) return;
    for (const [key, { until }] of this.#declined) if (until < Date.now()) this.#declined.delete(key);
    const ours = order.engine === engineVersion();
    const kind = ours && !order.job.prior ? [order.run, order.job.cell, order.job.arm].join('/') : order.id;
    const seconds = ours ? order.patience : 60;
    try {
      if (!ours)
        throw unmet(`It is fairtrial ${engineVersion()}, and the run is ${order.engine}.`, 'Install the same.');
      if (!this.#declined.has(kind)) return await this.#prepare(order);
    } catch (error) {
      // A run that has stopped takes its files out of the store.
      if (!(await wanted())) return;
      const what = ours ? (order.job.prior ? `to grade ${nameOf(order.job)}` : `the arm ${order.job.arm}`) : 'the run';
      const text = `The worker ${name} declines ${what}. ${oneLine(messageOf(error), 500)}`;
      this.#declined.set(kind, { text, until: Date.now() + seconds * 1000 });
      notice(text);
    }
    const [key, text] = [KEYS.declines(order.id), this.#declined.get(kind)?.text ?? ''];
    await connection.atOnce((multi) => multi.hset(key, id, text).expire(key, Math.ceil(Math.max(30, seconds * 3))));
  }

  #prepare(order: Order): Promise<void> {
    const { connection, store, signal, notice, credentials } = this.options;
    const bucket = new Bucket(store ?? storeAddress(order.store));
    // Nothing is at stake yet, and another worker may do better.
    const servers = { connection, bucket, patience: { seconds: Math.min(5, order.patience), signal, notice } };
    const objects = new BucketFolder(servers, order.run);
    const prepare = async (copy: RunCopy) => {
      const { runtime } = copy;
      try {
        refuse(await workerProblems(runtime, copy.machine, order, credentials));
        const job = { ...order.job, prepared: await copy.cell(order, objects) };
        const scratch = job.prior ? null : newScratch(runtime.study.arm(job.arm));
        await copy.alone(attemptDir(job), async () => {
          await objects.fetch(runtime.recorder.store, order.files);
          await this.#attempt(copy, servers, order, { ...job, scratch });
        });
      } catch (error) {
        if (!runtime.signal.aborted) throw new Error(runtime.recorder.redactor.text(messageOf(error)));
      }
    };
    return this.copies.use(order, objects, (copy) =>
      copy.runtime.workspaces.withCell(order.job.cell, () => prepare(copy)),
    );
  }

  async #attempt(copy: RunCopy, servers: Servers, order: Order, job: Job): Promise<void> {
    const { name, log, leaving } = this.options;
    const { runtime, machine } = copy;
    const { scratch = null } = job;
    const channel = new Channel(servers, order, runtime.recorder.store);
    const worker = { name, toolchain: machine.toolchain, sandboxed: runtime.sandbox.isolates };
    if (!(await channel.offer({ worker, caveats: machine.caveats, scratch }, runtime.signal))) return;

    this.attempts += 1;
    const title = `${nameOf(job)}, attempt ${job.attempt}`;
    log(`${title}: ${job.prior ? 'grading' : 'started'}`);
    const closed = channel.keepUp(leaving);
    let problem: string | null = null;
    let outcome = '';
    try {
      channel.unwanted.throwIfAborted();
      await copy.running(channel.unwanted, async () => {
        // The coordinator has written `attempt-started` itself.
        const recorder = runtime.recorder.to(
          (entry) => entry.type !== 'attempt-started' && channel.send(noted(entry, name)),
        );
        const { verdict } = (await advance({ ...runtime, recorder }, job, { keepsWorkspace: false })).state;
        outcome = `${verdict?.outcome}${verdict?.reason ? ` (${verdict.reason})` : ''}`;
      });
    } catch (error) {
      const stopped = error === runtime.signal.reason && !runtime.disk.signal.aborted;
      problem =
        stopped || error === channel.unwanted.reason
          ? 'It was stopped.'
          : runtime.recorder.redactor.text(messageOf(error));
    }
    log(`${title}: ${(await channel.end(problem)) ?? outcome}`);

    // Until the root has it, the evidence lies with the workspace, where `clean` leaves it.
    const evidence = runtime.recorder.store.path(attemptDir(job));
    const used = scratch !== null && hasTicket(scratch);
    if (used && existsSync(evidence)) renameSync(evidence, join(scratch, 'evidence'));
    else await removeTree(evidence);
    const filing = closed
      .then(async () => {
        if (channel.closed) await channel.forget();
        if (!used || channel.word === 'filed') return void (scratch && (await removeTree(scratch)));
        this.kept.push(scratch);
        log(`${title}: the root may not have this work, so it is kept at ${scratch}`);
      })
      .catch((error) => log(`${title}: ${messageOf(error)}`))
      .finally(() => this.unfiled.delete(filing));
    this.unfiled.add(filing);
    // The coordinator must have counted this attempt's cost before it answers this worker's next offer.
    await within(order.patience, closed, runtime.signal);
  }
}

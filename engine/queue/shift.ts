import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { engineVersion } from '../base/package.js';
import { messageOf, unmet } from '../base/refusal.js';
import { makeWorkFolder, randomName } from '../base/scratch.js';
import { oneLine } from '../base/text.js';
import { removeTree } from '../git/tree-copy.js';
import { attemptDir, type Job } from '../pipeline/bench/attempt.js';
import { refuse } from '../pipeline/run/start.js';
import { TICKET } from '../pipeline/work/workspace.js';
import { isRecorded } from '../spec/agents.js';
import { Bucket } from './bucket.js';
import { Channel } from './channel.js';
import { workerProblems } from './fitness.js';
import type { Link } from './link.js';
import type { Host, Mirror } from './mirror.js';
import { Mirrors } from './mirrors.js';
import { within } from './outage.js';
import { perform } from './perform.js';
import { KEYS, nameOf, type Order } from './protocol.js';
import { storeAddress } from './settings.js';
import { type Servers, Shelf } from './shelf.js';

export interface ShiftOptions extends Host {
  id: string;
  name: string;
  link: Link;
  /** The store's address from here, if it is not the coordinator's. */
  store: string | undefined;
  /** For what may come up again and again, and for what happens once. */
  notice(text: string): void;
  log(text: string): void;
  /** Aborts when the worker can wait no longer to hear that its work is in the root. */
  leaving: AbortSignal;
}

/** What a worker does with each order, from the start of its process to the end. */
export class Shift {
  readonly mirrors: Mirrors;
  /** One for each attempt of which the coordinator has yet to say that the root has it. */
  readonly unfiled = new Set<Promise<void>>();
  /** Workspaces that may be the only copy of their work. */
  readonly kept: string[] = [];
  attempts = 0;
  /** A declined order comes round at once, and finding the reason again may take a whole setup. */
  readonly #declined = new Map<string, { text: string; until: number }>();

  constructor(private readonly options: ShiftOptions) {
    this.mirrors = new Mirrors(options);
  }

  async take(order: Order): Promise<void> {
    const { id, name, link, signal, notice } = this.options;
    const wanted = async () => !signal.aborted && (await link.redis.exists(KEYS.wanted(order.id))) > 0;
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
    await link.atOnce((multi) => multi.hset(key, id, text).expire(key, Math.ceil(Math.max(30, seconds * 3))));
  }

  #prepare(order: Order): Promise<void> {
    const { link, store, signal, notice, credentials } = this.options;
    const bucket = new Bucket(store ?? storeAddress(order.store));
    // Nothing is at stake yet, and another worker may do better.
    const servers = { link, bucket, patience: { seconds: Math.min(5, order.patience), signal, notice } };
    const shelf = new Shelf(servers, order.run);
    return this.mirrors.use(order, shelf, async (mirror) => {
      const { bench } = mirror;
      try {
        refuse(await workerProblems(bench, order, credentials));
        const job = { ...order.job, prepared: await mirror.cell(order, shelf) };
        const scratch =
          job.prior || isRecorded(bench.arm(job.arm)) ? null : join(makeWorkFolder('attempts'), randomName());
        await mirror.alone(attemptDir(job), async () => {
          await shelf.fetch(bench.store, order.files);
          await this.#attempt(mirror, servers, order, { ...job, scratch });
        });
      } catch (error) {
        if (!bench.signal.aborted) throw new Error(bench.redactor.text(messageOf(error)));
      }
    });
  }

  async #attempt(mirror: Mirror, servers: Servers, order: Order, job: Job): Promise<void> {
    const { name, log, leaving } = this.options;
    const { bench, footing } = mirror;
    const { scratch = null } = job;
    const channel = new Channel(servers, order, bench.store);
    const worker = { name, toolchain: footing.toolchain, sandboxed: bench.sandboxed };
    if (!(await channel.offer({ worker, caveats: footing.caveats, scratch }, bench.signal))) return;

    this.attempts += 1;
    const title = `${nameOf(job)}, attempt ${job.attempt}`;
    log(`${title}: ${job.prior ? 'grading' : 'started'}`);
    const closed = channel.keepUp(leaving);
    let problem: string | null = null;
    let outcome = '';
    try {
      channel.unwanted.throwIfAborted();
      await mirror.running(channel.unwanted, async () => {
        const verdict = await perform(bench, job, name, (entry) => channel.send(entry));
        outcome = `${verdict?.outcome}${verdict?.reason ? ` (${verdict.reason})` : ''}`;
      });
    } catch (error) {
      const stopped = error === bench.signal.reason && !bench.disk.signal.aborted;
      problem =
        stopped || error === channel.unwanted.reason ? 'It was stopped.' : bench.redactor.text(messageOf(error));
    }
    log(`${title}: ${(await channel.end(problem)) ?? outcome}`);

    // Until the root has it, the evidence lies with the workspace, where `clean` leaves it.
    const evidence = bench.store.path(attemptDir(job));
    const used = scratch !== null && existsSync(join(scratch, TICKET));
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
    await within(order.patience, closed, bench.signal);
  }
}

import { chmodSync, existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { DISTINCTIVE } from '../base/redactor.js';
import { Once } from '../base/tasks.js';
import { byPath, Store } from '../receipts/store.js';
import { inspectMachine, type Machine, refuse } from '../run/prerequisites.js';
import { type OpenRuntime, openRuntime } from '../run/runtime.js';
import { inputsDir, readSnapshot } from '../spec/snapshot.js';
import type { Registry } from '../step/define.js';
import { filesOf, type PreparedCell, readPreparedCell } from '../workspace/prepared-cell.js';
import { TempFolder } from '../workspace/temp-folder.js';
import type { BucketFolder } from './bucket-folder.js';
import { proveOracle } from './prerequisites.js';
import type { Order, Snapshot } from './protocol.js';

export interface Host {
  registry: Registry;
  credentials: string[];
  /** Aborts when the worker is stopped. */
  signal: AbortSignal;
}

/** A worker's copy of the parts of a root that it needs, and its runtime for that run. */
export class RunCopy {
  readonly #cells = new Once<PreparedCell>();
  readonly #fetched = new Once<void>();
  /** The attempts under way, each with a signal that aborts once the coordinator wants no more of it. */
  readonly #running = new Set<AbortSignal>();
  readonly #folders = new Map<string, Promise<unknown>>();

  private constructor(
    readonly runtime: OpenRuntime,
    readonly machine: Machine,
    private readonly temp: TempFolder,
    private readonly stop: AbortController,
  ) {}

  static async open(order: Order, objects: BucketFolder, { registry, credentials, signal }: Host): Promise<RunCopy> {
    const temp = new TempFolder();
    const store = new Store(temp.path);
    try {
      const list = { path: 'snapshot.json', sha256: order.snapshot };
      await objects.fetch(store, byPath([list]));
      const { files, executable }: Snapshot = JSON.parse(store.read(list).toString());
      await objects.fetch(store, files);
      for (const path of Object.keys(files)) chmodSync(store.path(path), executable.includes(path) ? 0o755 : 0o644);
      const spec = readSnapshot(store.root);
      // An input that is an empty folder has no file to bring it.
      const inputs = Object.keys(spec.inputs).map((key) => join(inputsDir(store.root), key));
      for (const path of inputs) if (!existsSync(path)) mkdirSync(path, { recursive: true });

      const machine = await inspectMachine(spec);
      refuse(machine.problems);
      const stop = new AbortController();
      const { backend } = machine;
      const either = AbortSignal.any([signal, stop.signal]);
      const runtime = openRuntime(spec, store.root, { registry, backend, hidden: order.hidden, signal: either });
      // Redacting a short password, such as "redis", would withhold honest diffs. A sandbox keeps it from agents anyway.
      for (const secret of credentials)
        if (!backend.isolates || secret.length >= DISTINCTIVE) runtime.recorder.redactor.add(secret);
      return new RunCopy(runtime, machine, temp, stop);
    } catch (error) {
      await temp.remove();
      throw error;
    }
  }

  /** Fetches a cell, sets it up, and proves that it can be passed here. */
  cell(order: Order, objects: BucketFolder): Promise<PreparedCell> {
    const { store } = this.runtime.recorder;
    return this.#cells.get(order.cell.sha256, async () => {
      await objects.fetch(store, byPath([order.cell]));
      const cell = readPreparedCell(store, order.cell);
      // Cells on one base share a pack.
      for (const ref of filesOf(cell)) await this.#fetched.get(ref.path, () => objects.fetch(store, byPath([ref])));
      await proveOracle(this.runtime, cell);
      return cell;
    });
  }

  /** An attempt may come back for grading before its last grading here is cleared away. */
  async alone<T>(dir: string, use: () => Promise<T>): Promise<T> {
    const turn = (this.#folders.get(dir) ?? Promise.resolve()).then(use, use);
    this.#folders.set(dir, turn);
    try {
      return await turn;
    } finally {
      if (this.#folders.get(dir) === turn) this.#folders.delete(dir);
    }
  }

  /** A runtime stops as a whole, so it does only when none of its attempts is wanted. */
  async running(unwanted: AbortSignal, task: () => Promise<void>): Promise<void> {
    const review = () => {
      if (this.#running.size > 0 && [...this.#running].every(({ aborted }) => aborted)) this.stop.abort();
    };
    this.#running.add(unwanted);
    unwanted.addEventListener('abort', review);
    try {
      await task();
    } finally {
      unwanted.removeEventListener('abort', review);
      this.#running.delete(unwanted);
      review();
    }
  }

  async close(): Promise<void> {
    await this.runtime.close();
    await this.temp.remove();
  }
}

/** A run that has sent nothing for so long has probably ended. If not, its cells are set up again. */
const IDLE_MS = 5 * 60_000;

interface Kept {
  snapshot: string;
  opening: Promise<RunCopy>;
  copy?: RunCopy;
  failed?: boolean;
  users: number;
  usedAt: number;
}

const isSpent = ({ failed, copy }: Kept): boolean => failed === true || copy?.runtime.signal.aborted === true;

/** One copy for each run that a worker serves. */
export class RunCopies {
  readonly #kept = new Set<Kept>();

  constructor(private readonly host: Host) {}

  async use<T>(order: Order, objects: BucketFolder, task: (copy: RunCopy) => Promise<T>): Promise<T> {
    const known = [...this.#kept].find((kept) => kept.snapshot === order.snapshot && !isSpent(kept));
    const kept = known ?? {
      snapshot: order.snapshot,
      opening: RunCopy.open(order, objects, this.host),
      users: 0,
      usedAt: 0,
    };
    this.#kept.add(kept);
    kept.users += 1;
    try {
      kept.copy = await kept.opening;
      return await task(kept.copy);
    } finally {
      Object.assign(kept, { users: kept.users - 1, usedAt: Date.now(), failed: !kept.copy });
    }
  }

  /** Closes those that are idle, or that were stopped. */
  async sweep(): Promise<void> {
    for (const kept of this.#kept) {
      if (kept.users > 0 || !(isSpent(kept) || Date.now() - kept.usedAt > IDLE_MS)) continue;
      this.#kept.delete(kept);
      await kept.copy?.close();
    }
  }
}

import { chmodSync, existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { makeWorkFolder, randomName } from '../base/scratch.js';
import { Once } from '../base/tasks.js';
import { removeTree } from '../git/tree-copy.js';
import { Bench, type Registry } from '../pipeline/bench/bench.js';
import { filesOf, type PreparedCell } from '../pipeline/bench/prepared-cell.js';
import { type Footing, findFooting } from '../pipeline/run/footing.js';
import { refuse } from '../pipeline/run/start.js';
import { tryLock } from '../receipts/lock.js';
import { Store } from '../receipts/store.js';
import { inputsDir, readSnapshot } from '../spec/snapshot.js';
import { proveOracle } from './fitness.js';
import type { Order, Snapshot } from './protocol.js';
import type { Shelf } from './shelf.js';
import { byPath } from './shipment.js';

/** Redacting a short password, such as "redis", would withhold honest diffs. A sandbox keeps it from agents anyway. */
const DISTINCTIVE = 12;

export interface Host {
  registry: Registry;
  credentials: string[];
  /** Aborts when the worker is stopped. */
  signal: AbortSignal;
}

/** A worker's copy of the parts of a root that it needs, and its bench for that run. */
export class Mirror {
  readonly #cells = new Once<PreparedCell>();
  readonly #fetched = new Once<void>();
  /** The attempts under way, each with a signal that aborts once the coordinator wants no more of it. */
  readonly #running = new Set<AbortSignal>();
  readonly #folders = new Map<string, Promise<unknown>>();

  private constructor(
    readonly bench: Bench,
    readonly footing: Footing,
    private readonly stop: AbortController,
  ) {}

  static async open(order: Order, shelf: Shelf, { registry, credentials, signal }: Host): Promise<Mirror> {
    const store = new Store(makeWorkFolder('benches', randomName()));
    try {
      // The lock tells `clean` that this folder is in use.
      tryLock(store.root);
      const list = { path: 'snapshot.json', sha256: order.snapshot };
      await shelf.fetch(store, byPath([list]));
      const { files, executable }: Snapshot = JSON.parse(store.read(list).toString());
      await shelf.fetch(store, files);
      for (const path of Object.keys(files)) chmodSync(store.path(path), executable.includes(path) ? 0o755 : 0o644);
      const spec = readSnapshot(store.root);
      // An input that is an empty folder has no file to bring it.
      const inputs = Object.keys(spec.inputs).map((key) => join(inputsDir(store.root), key));
      for (const path of inputs) if (!existsSync(path)) mkdirSync(path, { recursive: true });

      const footing = await findFooting(spec);
      refuse(footing.problems);
      const stop = new AbortController();
      const { bwrap } = footing;
      const either = AbortSignal.any([signal, stop.signal]);
      const bench = new Bench({ spec, store, registry, bwrap, hidden: order.hidden, signal: either });
      for (const secret of credentials) if (!bwrap || secret.length >= DISTINCTIVE) bench.redactor.add(secret);
      return new Mirror(bench, footing, stop);
    } catch (error) {
      await removeTree(store.root);
      throw error;
    }
  }

  /** Fetches a cell, sets it up, and proves that it can be passed here. */
  cell(order: Order, shelf: Shelf): Promise<PreparedCell> {
    const { store } = this.bench;
    return this.#cells.get(order.cell.sha256, async () => {
      await shelf.fetch(store, byPath([order.cell]));
      const cell: PreparedCell = JSON.parse(store.read(order.cell).toString());
      // Cells on one base share a pack.
      for (const ref of filesOf(cell)) await this.#fetched.get(ref.path, () => shelf.fetch(store, byPath([ref])));
      await proveOracle(this.bench, cell);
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

  /** A bench stops as a whole, so it does only when none of its attempts is wanted. */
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
    await this.bench.close();
    await removeTree(this.bench.store.root);
  }
}

import { setMaxListeners } from 'node:events';
import { join } from 'node:path';
import { DiskWatch } from '../../base/disk.js';
import { Redactor } from '../../base/redactor.js';
import { makeWorkFolder, randomName, workFolder } from '../../base/scratch.js';
import { Once } from '../../base/tasks.js';
import { discard, emptyTrash } from '../../git/trash.js';
import { removeTree } from '../../git/tree-copy.js';
import { tryLock } from '../../receipts/lock.js';
import type { Store } from '../../receipts/store.js';
import { networkPasswords } from '../../sandbox/environment.js';
import { Machine } from '../../sandbox/machine.js';
import { inputsDir } from '../../spec/snapshot.js';
import type { Arm, Cell, Spec, StepUse } from '../../spec/types.js';
import type { AnyStep } from '../../step/define.js';
import { loadStep } from '../../step/load.js';
import { type Canary, plantCanary } from './canary.js';
import { Inputs } from './inputs.js';
import type { Site } from './site.js';

export type Registry = Record<string, AnyStep>;

export interface BenchOptions {
  spec: Spec;
  store: Store;
  registry: Registry;
  /** Null to run without a sandbox. */
  bwrap: string | null;
  /** The study's folder and inputs; its repositories. */
  hidden: { places: string[]; answers: string[] };
  /** Aborts when the run is stopped. */
  signal: AbortSignal;
}

/**
 * What one machine keeps while it works on a study: copies, caches and the means to open sessions. All of it can be
 * made again from the store, and goes when the bench closes.
 */
export class Bench {
  readonly spec: Spec;
  readonly store: Store;
  /** Aborts when the run is stopped, or a disk is full. */
  readonly signal: AbortSignal;
  readonly disk: DiskWatch;
  readonly dir = makeWorkFolder('benches', randomName());
  readonly redactor = new Redactor();
  readonly inputs: Inputs;
  readonly machine: Machine;
  /** It lies in the root, and here beside the checks' trees. */
  readonly canary: Canary;
  readonly sites = new Once<Site>();
  /** Checks' own runners, by their `setup`. */
  readonly tools = new Once<string>();
  readonly #steps = new Once<AnyStep>();
  readonly #cells: Map<string, Cell>;

  constructor(private readonly options: BenchOptions) {
    const { spec, store, hidden } = options;
    this.spec = spec;
    this.store = store;
    this.disk = new DiskWatch([store.root, workFolder()]);
    this.signal = AbortSignal.any([options.signal, this.disk.signal]);
    setMaxListeners(0, this.signal);
    // The lock tells `clean` that this folder is in use.
    tryLock(this.dir);
    for (const name of spec.isolation.secrets) this.redactor.add(process.env[name]);
    for (const password of networkPasswords()) this.redactor.add(password);
    this.#cells = new Map(spec.cells.map((cell) => [cell.id, cell]));
    this.inputs = new Inputs(spec, inputsDir(store.root), join(this.dir, 'inputs'));
    this.canary = plantCanary(store, [this.dir]);
    const answers = [...hidden.answers, store.root, workFolder()];
    this.machine = new Machine(this.dir, options.bwrap, { ...hidden, answers }, this.redactor, this.disk);
  }

  get sandboxed(): boolean {
    return this.options.bwrap !== null;
  }

  cell(id: string): Cell {
    const cell = this.#cells.get(id);
    if (!cell) throw new Error(`The snapshot has no cell ${id}.`);
    return cell;
  }

  arm(name: string): Arm {
    const arm = this.spec.arms[name];
    if (!arm) throw new Error(`The snapshot has no arm ${name}.`);
    return arm;
  }

  /** A custom step is loaded from the snapshot, never from the study's folder. */
  step({ uses }: StepUse): Promise<AnyStep> {
    return this.#steps.get(uses, async () => this.options.registry[uses] ?? loadStep(join(this.inputs.frozen, uses)));
  }

  /** A path for a new, temporary folder. */
  newFolder(): string {
    return join(this.dir, randomName());
  }

  /** Gives `use` a path for a temporary folder, and removes it afterwards. */
  async withFolder<T>(use: (dir: string) => Promise<T>): Promise<T> {
    const dir = this.newFolder();
    try {
      return await use(dir);
    } finally {
      await discard(dir);
    }
  }

  async close(): Promise<void> {
    this.disk.close();
    await emptyTrash();
    await removeTree(this.dir);
  }
}

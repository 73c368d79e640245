import { mkdirSync } from 'node:fs';
import { Baseline } from '../git/baseline.js';
import { type Sealed, unpack } from '../git/seal.js';
import { copyTree } from '../git/tree-copy.js';
import type { Evidence, Store } from '../receipts/store.js';
import { homeIn, workspaceIn } from '../sandbox/folders.js';
import type { Cell } from '../spec/types.js';
import { type SealedCell, sealedIn } from './prepared-cell.js';
import { holdsOwnPath } from './search.js';
import type { RunSetup } from './setup.js';

export interface StartTreeOptions {
  /** An unused path for it. */
  dir: string;
  store: Store;
  runSetup: RunSetup;
  sandboxed: boolean;
  /** The folder for setup's log. */
  evidence?: Evidence;
}

/** A cell's base after its setup. It is made once on a machine, and copied for each workspace and check. */
export class StartTree {
  /** What setup changed in files that count. */
  setupPatch: Buffer = Buffer.alloc(0);
  /** Setup's output holds its own path, and there is no sandbox to give every copy that path. */
  #setsUpEachCopy = false;

  private constructor(
    readonly dir: string,
    readonly baseline: Baseline,
    private readonly cell: Cell,
    private readonly sealed: Omit<Sealed, 'proof'>,
    private readonly runSetup: RunSetup,
  ) {}

  /** A cell that was admitted before gets the very start tree that it had then, so that its diffs still apply. */
  static async build(cell: Cell, materials: SealedCell, options: StartTreeOptions): Promise<StartTree> {
    const { dir, store, runSetup, sandboxed, evidence } = options;
    const sealed = sealedIn(store, materials);
    mkdirSync(homeIn(dir), { recursive: true });
    const start = new StartTree(dir, await Baseline.create(sealed, dir), cell, sealed, runSetup);
    const { baseline, home } = start;
    if (cell.setup !== null)
      await runSetup({ name: 'setup', run: cell.setup, workspace: baseline.tree, home, evidence });
    start.setupPatch = await baseline.freeze(materials.setup && store.read(materials.setup));
    start.#setsUpEachCopy = cell.setup !== null && !sandboxed && (await holdsOwnPath(dir, [baseline.tree, home]));
    return start;
  }

  /** The home that setup left. */
  get home(): string {
    return homeIn(this.dir);
  }

  /** Fills a session's folder with the tree and its home. */
  async copyTo(dir: string, { git }: { git: boolean }): Promise<void> {
    const [workspace, home] = [workspaceIn(dir), homeIn(dir)];
    mkdirSync(dir, { recursive: true });
    if (this.#setsUpEachCopy) {
      await unpack(this.sealed, workspace);
      await this.runSetup({ name: 'setup', run: this.cell.setup ?? '', workspace, home });
      return;
    }
    await this.baseline.copyTo(workspace, { git });
    if (this.cell.setup !== null) await copyTree(this.home, home);
  }
}

import { join } from 'node:path';
import type { Content } from '../base/content.js';
import { Once } from '../base/tasks.js';
import { discard } from '../git/trash.js';
import type { Evidence, Store } from '../receipts/store.js';
import { homeIn, workspaceIn } from '../sandbox/folders.js';
import type { Sandbox, SessionSpec } from '../sandbox/sandbox.js';
import type { Session } from '../sandbox/session.js';
import type { Check } from '../spec/types.js';
import type { FrozenStudy } from './frozen-study.js';
import { Installer } from './install.js';
import type { SealedCell } from './prepared-cell.js';
import { type SetupCommand, SetupError, setupRunner } from './setup.js';
import { StartTree, type StartTreeOptions } from './start-tree.js';
import type { TempFolder } from './temp-folder.js';

/** A folder in which commands can run: a working tree, with a home beside it. */
export interface Tree {
  /** The session's folder, which holds both. */
  readonly dir: string;
  /** The working tree. */
  readonly path: string;
  open(spec: Omit<SessionSpec, 'dir'>): Promise<Session>;
  /** Runs a command that installs or builds in it. Throws a `SetupError` if that fails. */
  setUp(command: SetupCommand): Promise<void>;
  remove(): Promise<void>;
}

export interface TreeOptions {
  /** A diff against the start tree. */
  patch?: Content;
  /** Whether the tree has the sealed `.git`. By default it does. */
  git?: boolean;
  /** Where to make it. By default it is temporary, and goes when the run ends at the latest. */
  dir?: string;
}

/** Makes the trees of one study on this machine. Everything here can be made again from the root. */
export interface Workspaces {
  /** Keeps a cell's start tree while `task` runs. Afterwards it may go, and is made again if it is wanted. */
  withCell<T>(id: string, task: () => Promise<T>): Promise<T>;
  /** A copy of the cell's start tree that nothing else shares. */
  create(cell: SealedCell, options?: TreeOptions): Promise<Tree>;
  /** A tree that `create` made in `dir`, perhaps in an earlier process. */
  reopen(cell: SealedCell, dir: string): Promise<Tree>;
  /** Removes the folder of a tree whose sessions are closed. */
  remove(dir: string): Promise<void>;
  /** A temporary tree with no files. */
  empty(): Tree;
  /** The cell's base after its setup. `evidence` gets setup's log, if setup runs now. */
  startTree(cell: SealedCell, evidence?: Evidence): Promise<StartTree>;
  /** The folder of a check's own runner. Cells whose checks have the same `setup` share it. */
  tools(check: Check, evidence?: Evidence): Promise<string | null>;
  /** Frees the disk that a cell's start tree takes. */
  discard(id: string): Promise<void>;
}

/** Removes a tree after `use`, however that ends. */
export async function using<T>(made: Tree | Promise<Tree>, use: (tree: Tree) => Promise<T>): Promise<T> {
  const tree = await made;
  try {
    return await use(tree);
  } finally {
    await tree.remove();
  }
}

/** How many start trees that nothing uses are kept, to save a setup. Beyond that, disk use follows `-j`. */
const IDLE_START_TREES = 5;

export class LocalWorkspaces implements Workspaces {
  readonly #starts = new Once<StartTree | SetupError>();
  /** Cell -> how many tasks use it. The cell that was last done with comes last. */
  readonly #users = new Map<string, number>();
  /** The start tree of each tree that was made here and is still there. */
  readonly #origins = new Map<string, StartTree>();
  readonly #tools = new Once<string>();
  readonly #options: StartTreeOptions;

  constructor(
    private readonly study: FrozenStudy,
    sandbox: Sandbox,
    store: Store,
    private readonly temp: TempFolder,
    signal: AbortSignal,
  ) {
    const runSetup = setupRunner(study, sandbox, temp, signal);
    const installer = new Installer({ study, sandbox, temp, signal, runSetup });
    this.#options = { store, sandbox, runSetup, installer };
  }

  async withCell<T>(id: string, task: () => Promise<T>): Promise<T> {
    this.#users.set(id, (this.#users.get(id) ?? 0) + 1);
    try {
      return await task();
    } finally {
      const users = (this.#users.get(id) ?? 1) - 1;
      this.#users.delete(id);
      this.#users.set(id, users);
      const idle = [...this.#users].flatMap(([cell, count]) => (count === 0 ? cell : []));
      const surplus = idle.slice(0, -IDLE_START_TREES);
      for (const cell of surplus) this.#users.delete(cell);
      await Promise.all(surplus.map((cell) => this.discard(cell)));
    }
  }

  async create(cell: SealedCell, { patch, git = true, dir = this.temp.newPath() }: TreeOptions = {}): Promise<Tree> {
    const start = await this.startTree(cell);
    try {
      await start.copyTo(dir, { git });
      this.#origins.set(dir, start);
      if (patch) await start.baseline.apply(workspaceIn(dir), patch);
      return this.#at(dir, start);
    } catch (error) {
      await this.remove(dir);
      throw error;
    }
  }

  async reopen(cell: SealedCell, dir: string): Promise<Tree> {
    return this.#at(dir, await this.startTree(cell));
  }

  remove(dir: string): Promise<void> {
    const origin = this.#origins.get(dir);
    this.#origins.delete(dir);
    return discard(dir, () => origin?.takeBack(dir));
  }

  empty(): Tree {
    return this.#at(this.temp.newPath());
  }

  async startTree(cell: SealedCell, evidence?: Evidence): Promise<StartTree> {
    const build = async () => {
      const made = new StartTree(this.temp.newPath(), this.study.cell(cell.id), cell, this.#options);
      try {
        await made.build(evidence);
        return made;
      } catch (error) {
        await made.remove();
        // The failure is remembered, so that each of the cell's trials does not wait for it again.
        if (error instanceof SetupError) return error;
        throw error;
      }
    };
    const start = await this.#starts.get(cell.id, build);
    if (start instanceof SetupError) throw start;
    return start;
  }

  async tools({ setup }: Check, evidence?: Evidence): Promise<string | null> {
    if (setup === null) return null;
    return this.#tools.get(setup, async () => {
      const tools = join(this.temp.newPath(), 'tools');
      await this.#options.runSetup({ name: 'check setup', run: setup, workspace: tools, tools, evidence });
      return tools;
    });
  }

  async discard(id: string): Promise<void> {
    const start = await this.#starts.take(id)?.catch(() => undefined);
    if (start instanceof StartTree) await start.remove();
  }

  #at(dir: string, start?: StartTree): Tree {
    const { sandbox, runSetup } = this.#options;
    const path = workspaceIn(dir);
    return {
      dir,
      path,
      open: async (spec) =>
        sandbox.open({ ...spec, dir, overlays: start?.overlaysFor(dir), nextDirs: start?.nextDirs(dir) }),
      setUp: (command) =>
        runSetup({ workspace: path, home: homeIn(dir), overlays: start?.overlaysFor(dir), ...command }),
      remove: () => this.remove(dir),
    };
  }
}

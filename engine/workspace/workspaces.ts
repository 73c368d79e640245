import { join } from 'node:path';
import { Once } from '../base/tasks.js';
import { discard } from '../git/trash.js';
import { removeTree } from '../git/tree-copy.js';
import type { Evidence, Store } from '../receipts/store.js';
import { homeIn, workspaceIn } from '../sandbox/folders.js';
import type { Sandbox, SessionSpec } from '../sandbox/sandbox.js';
import type { Session } from '../sandbox/session.js';
import type { Check } from '../spec/types.js';
import type { FrozenStudy } from './frozen-study.js';
import type { SealedCell } from './prepared-cell.js';
import { type RunSetup, type SetupCommand, SetupError, setupRunner } from './setup.js';
import { StartTree } from './start-tree.js';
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
  patch?: Buffer;
  /** Whether the tree has the sealed `.git`. By default it does. */
  git?: boolean;
  /** Where to make it. By default it is temporary, and goes when the run ends at the latest. */
  dir?: string;
}

/** Makes the trees of one study on this machine. Everything here can be made again from the root. */
export interface Workspaces {
  /** A copy of the cell's start tree that nothing else shares. */
  create(cell: SealedCell, options?: TreeOptions): Promise<Tree>;
  /** A tree that `create` made in `dir`, perhaps in an earlier process. */
  reopen(cell: SealedCell, dir: string): Promise<Tree>;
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

export class LocalWorkspaces implements Workspaces {
  readonly #starts = new Once<StartTree | SetupError>();
  readonly #tools = new Once<string>();
  readonly #runSetup: RunSetup;

  constructor(
    private readonly study: FrozenStudy,
    private readonly sandbox: Sandbox,
    private readonly store: Store,
    private readonly temp: TempFolder,
    signal: AbortSignal,
  ) {
    this.#runSetup = setupRunner(study, sandbox, temp, signal);
  }

  async create(cell: SealedCell, { patch, git = true, dir = this.temp.newPath() }: TreeOptions = {}): Promise<Tree> {
    const start = await this.startTree(cell);
    const tree = this.#at(dir);
    try {
      await start.copyTo(dir, { git });
      if (patch) await start.baseline.apply(tree.path, patch);
      return tree;
    } catch (error) {
      await tree.remove();
      throw error;
    }
  }

  async reopen(_cell: SealedCell, dir: string): Promise<Tree> {
    return this.#at(dir);
  }

  empty(): Tree {
    return this.#at(this.temp.newPath());
  }

  async startTree(cell: SealedCell, evidence?: Evidence): Promise<StartTree> {
    const build = async () => {
      const { study, store, sandbox, temp } = this;
      const options = { dir: temp.newPath(), store, runSetup: this.#runSetup, sandboxed: sandbox.isolates, evidence };
      return StartTree.build(study.cell(cell.id), cell, options).catch(async (error) => {
        await removeTree(options.dir);
        // The failure is remembered, so that each of the cell's trials does not wait for it again.
        if (error instanceof SetupError) return error;
        throw error;
      });
    };
    const start = await this.#starts.get(cell.id, build);
    if (start instanceof SetupError) throw start;
    return start;
  }

  async tools({ setup }: Check, evidence?: Evidence): Promise<string | null> {
    if (setup === null) return null;
    return this.#tools.get(setup, async () => {
      const tools = join(this.temp.newPath(), 'tools');
      await this.#runSetup({ name: 'check setup', run: setup, workspace: tools, tools, evidence });
      return tools;
    });
  }

  async discard(id: string): Promise<void> {
    const start = await this.#starts.take(id)?.catch(() => undefined);
    if (start instanceof StartTree) await removeTree(start.dir);
  }

  #at(dir: string): Tree {
    const path = workspaceIn(dir);
    return {
      dir,
      path,
      open: (spec) => this.sandbox.open({ ...spec, dir }),
      setUp: (command) => this.#runSetup({ workspace: path, home: homeIn(dir), ...command }),
      remove: () => discard(dir),
    };
  }
}

import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Baseline } from '../git/baseline.js';
import { toRaw } from '../git/raw-path.js';
import { type Sealed, unpack } from '../git/seal.js';
import { removeTree } from '../git/trash.js';
import { planCopy } from '../git/tree-copy.js';
import type { Evidence, Store } from '../receipts/store.js';
import { homeIn, workspaceIn } from '../sandbox/folders.js';
import type { Overlay, Sandbox } from '../sandbox/sandbox.js';
import type { Cell } from '../spec/types.js';
import type { Installer, Layer } from './install.js';
import { copyMissing, isLarge, largeFolders, movePaths } from './large-folders.js';
import { type SealedCell, sealedIn } from './prepared-cell.js';
import { holdsOwnPath } from './search.js';
import type { RunSetup } from './setup.js';
import { SpareTrees } from './spare-trees.js';

export interface StartTreeOptions {
  store: Store;
  sandbox: Sandbox;
  installer: Installer;
  runSetup: RunSetup;
}

/** Its presence in a session's folder says that the tree there is whole only with its overlays. */
const OVERLAID = 'overlaid';

type Lower = { workspace: string[]; home: string[] };

const overlaysOver = (lower: Lower, upper: Record<keyof Lower, string>): Overlay[] =>
  (['workspace', 'home'] as const).flatMap((key) =>
    lower[key].length > 0 ? { lower: lower[key], upper: upper[key], at: upper[key] } : [],
  );

/** A cell's base after its install and its setup. It is made once, and copied for each workspace and check. */
export class StartTree {
  baseline!: Baseline;
  /** What setup changed in files that count. */
  setupPatch: Buffer = Buffer.alloc(0);
  layer: Layer | null = null;
  /** What every copy sees through an overlay, the topmost first. */
  readonly #lower: Lower = { workspace: [], home: [] };
  /** The tree holds its own path, and there is no sandbox to give every copy that path. */
  #setsUpEachCopy = false;
  #copyHome: ((to: string) => Promise<void>) | null = null;
  /** For each kind of copy: with `.git` or without, and an agent's or a temporary one. Null for a large tree. */
  readonly #spares = new Map<string, SpareTrees | null>();
  readonly #sealed: Omit<Sealed, 'proof'>;

  /** `dir` is an unused path. Nothing is there until `build`. */
  constructor(
    private readonly dir: string,
    private readonly cell: Cell,
    private readonly materials: SealedCell,
    private readonly options: StartTreeOptions,
  ) {
    this.#sealed = sealedIn(options.store, materials);
  }

  /** A cell that was admitted before gets the very start tree that it had then, so that its diffs still apply. */
  async build(evidence?: Evidence): Promise<void> {
    const { cell, dir, materials } = this;
    const { store, sandbox, runSetup } = this.options;
    const began = Date.now();
    await this.#checkOut();
    if (cell.install) this.layer = await this.options.installer.layerOf(cell.install, this.baseline, evidence);
    if (this.layer) await this.#layUnder(this.layer, began);

    const { baseline } = this;
    const own = { workspace: baseline.tree, home: homeIn(dir) };
    if (cell.setup !== null) {
      await runSetup({ name: 'setup', run: cell.setup, ...own, overlays: overlaysOver(this.#lower, own), evidence });
      await baseline.outlastWrites();
    }
    this.setupPatch = await baseline.freeze(materials.setup && store.read(materials.setup));
    if (cell.setup === null && !this.layer) return;

    if (!sandbox.isolates) this.#setsUpEachCopy = await holdsOwnPath(dir, Object.values(own));
    await this.#setApartLargeFolders();
    if (!this.#lower.home.includes(own.home)) this.#copyHome = planCopy(own.home);
  }

  /** Where the files lie that a copy has in its workspace, and in its home. */
  get folders(): Lower {
    const home = new Set([homeIn(this.dir), ...this.#lower.home]);
    return { workspace: [this.baseline.tree, ...this.#lower.workspace], home: [...home] };
  }

  /** Fills a session's folder with the tree and its home. */
  async copyTo(dir: string, { git }: { git: boolean }): Promise<void> {
    const [workspace, home] = [workspaceIn(dir), homeIn(dir)];
    const spares = this.#sparesOf(git, dirname(dir));
    await spares?.lend(dir);
    if (!spares) mkdirSync(dir, { recursive: true });
    if (this.#setsUpEachCopy) return this.#setUpAt(workspace, home);
    if (this.#lower.workspace.length + this.#lower.home.length > 0) writeFileSync(join(dir, OVERLAID), '');
    if (!spares) await this.baseline.copyTo(workspace, { git });
    await this.#copyHome?.(home);
  }

  /** Takes what the next copy can use from a session's folder that is about to be removed. */
  takeBack(dir: string): void {
    for (const spares of this.#spares.values()) spares?.takeBack(dir);
  }

  /** The folders that the next copies like the one in `dir` will be. */
  nextDirs(dir: string): string[] {
    return [...this.#spares.values()].flatMap((spares) => spares?.after(dir) ?? []);
  }

  /** What the sessions of the copy in `dir` need. Their writes stay in the copy. */
  overlaysFor(dir: string): Overlay[] {
    if (!existsSync(join(dir, OVERLAID))) return [];
    const overlays = overlaysOver(this.#lower, { workspace: workspaceIn(dir), home: homeIn(dir) });
    if (overlays.length > 0) return overlays;
    throw new Error('The workspace was made with an overlay of its installed files, which is not available now.');
  }

  async remove(): Promise<void> {
    this.#spares.clear();
    await removeTree(this.dir);
    await this.layer?.release();
  }

  /** Without a sandbox, a process may outlive its session and go on writing. */
  #sparesOf(git: boolean, parent: string): SpareTrees | null {
    const kind = `${git} ${parent}`;
    if (this.options.sandbox.isolates && !this.#spares.has(kind))
      this.#spares.set(kind, SpareTrees.of(this.baseline.tree, git, join(this.dir, 'spares')));
    return this.#spares.get(kind) ?? null;
  }

  #ignores(folder: string): boolean {
    return this.baseline.ignoresFolder(toRaw(folder));
  }

  async #checkOut(): Promise<void> {
    mkdirSync(homeIn(this.dir), { recursive: true });
    this.baseline = await Baseline.create(this.#sealed, this.dir);
  }

  /** The sources must be newer than the install, or a build tool could take something that it built for theirs. */
  async #layUnder(layer: Layer, checkedOutAt: number): Promise<void> {
    const [{ tree }, home] = [this.baseline, homeIn(this.dir)];
    if (layer.installAt || layer.builtAt >= checkedOutAt - 1000) {
      await removeTree(this.dir);
      if (layer.installAt) return layer.installAt(tree, home, () => this.#checkOut());
      await this.#checkOut();
    }
    await copyMissing(layer.small, tree);
    const { dir, paths } = layer.large;
    const canOverlay = () => this.options.sandbox.canOverlay();
    // A folder that git does not ignore counts as setup's work, so it must really be there.
    const isIgnored = paths.every((path) => this.#ignores(path));
    if (paths.length > 0 && isIgnored && (await canOverlay())) this.#lower.workspace.push(dir);
    else await copyMissing(dir, tree);
    if (isLarge(layer.home) && (await canOverlay())) this.#lower.home.push(layer.home);
    else await copyMissing(layer.home, home);
  }

  /** What setup wrote over the install goes with them, since it may record that a file of the install was removed. */
  async #setApartLargeFolders(): Promise<void> {
    const { baseline, layer } = this;
    const [lower, home] = [this.#lower, homeIn(this.dir)];
    const installed = lower.workspace.length > 0 ? (layer?.large.paths ?? []) : [];
    const large = [...installed, ...largeFolders(baseline.tree, (path) => this.#ignores(path))];
    const hasLargeHome = lower.home.length > 0 || isLarge(home);
    if ((large.length === 0 && !hasLargeHome) || !(await this.options.sandbox.canOverlay())) return;
    if (hasLargeHome) lower.home.unshift(home);
    if (large.length === 0) return;
    lower.workspace.unshift(join(this.dir, 'large'));
    movePaths(large, baseline.tree, join(this.dir, 'large'));
  }

  async #setUpAt(workspace: string, home: string): Promise<void> {
    const { layer, cell } = this;
    const checkOut = async () => void (await unpack(this.#sealed, workspace));
    await (layer?.installAt ? layer.installAt(workspace, home, checkOut) : checkOut());
    if (layer && !layer.installAt) {
      mkdirSync(home, { recursive: true });
      for (const from of [layer.small, layer.large.dir]) await copyMissing(from, workspace);
      await copyMissing(layer.home, home);
    }
    if (cell.setup !== null) await this.options.runSetup({ name: 'setup', run: cell.setup, workspace, home });
    this.baseline.recordSetup(workspace);
    await this.baseline.outlastWrites(workspace);
  }
}

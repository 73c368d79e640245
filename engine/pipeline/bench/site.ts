import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { Baseline } from '../../git/baseline.js';
import { protector } from '../../git/protect.js';
import { type Sealed, unpack } from '../../git/seal.js';
import { copyTree, removeTree } from '../../git/tree-copy.js';
import type { Evidence } from '../../receipts/store.js';
import { homeIn, workspaceIn } from '../../sandbox/folders.js';
import type { Cell } from '../../spec/types.js';
import type { Bench } from './bench.js';
import type { Materials, PreparedCell } from './prepared-cell.js';
import { holdsOwnPath } from './search.js';
import { runSetup } from './setup.js';

/** A cell made ready on this machine: base unpacked and set up once, to be copied for each workspace and check. */
export class Site {
  private constructor(
    private readonly bench: Bench,
    readonly cell: Cell,
    private readonly sealed: Omit<Sealed, 'proof'>,
    readonly baseline: Baseline,
    /** The home that setup left. */
    readonly home: string,
    /** What setup changed in files that count. */
    readonly setupPatch: Buffer,
    /** Setup's output holds its own path, and there is no sandbox to give every copy that path. */
    readonly setsUpEachCopy: boolean,
  ) {}

  /** `recorded` is the setup patch of the admission, which every later site reproduces. */
  static async build(
    bench: Bench,
    cell: Cell,
    materials: Materials,
    given: { recorded?: Buffer; evidence?: Evidence },
  ) {
    const { pack, index } = materials.sealed;
    const sealed = { ...materials.sealed, pack: bench.store.verified(pack), index: bench.store.verified(index) };
    const dir = bench.newFolder();
    const home = homeIn(dir);
    mkdirSync(home, { recursive: true });
    const baseline = await Baseline.create(sealed, dir);
    if (cell.setup !== null)
      await runSetup(bench, 'setup', cell.setup, { workspace: baseline.tree, home }, given.evidence);
    const setupPatch = await baseline.freeze(given.recorded);
    const bound = cell.setup !== null && !bench.sandboxed && (await holdsOwnPath(dir, [baseline.tree, home]));
    return new Site(bench, cell, sealed, baseline, home, setupPatch, bound);
  }

  static of(bench: Bench, cell: PreparedCell): Promise<Site> {
    const build = () => Site.build(bench, bench.cell(cell.id), cell, { recorded: bench.store.read(cell.setup) });
    return bench.sites.get(cell.id, build);
  }

  /** Frees the disk that a cell's site takes, once nothing more will be copied from it. */
  static async discard(bench: Bench, id: string): Promise<void> {
    const site = await bench.sites.take(id)?.catch(() => undefined);
    if (site) await removeTree(dirname(site.home));
  }

  /** Fills a session's folder with the start tree and its home. */
  async copyTo(dir: string, { git }: { git: boolean }): Promise<void> {
    const [workspace, home] = [workspaceIn(dir), homeIn(dir)];
    mkdirSync(dir, { recursive: true });
    if (this.setsUpEachCopy) {
      await unpack(this.sealed, workspace);
      await runSetup(this.bench, 'setup', this.cell.setup ?? '', { workspace, home });
      return;
    }
    await this.baseline.copyTo(workspace, { git });
    if (this.cell.setup !== null) await copyTree(this.home, home);
  }
}

const protections = new WeakMap<object, { isProtected(path: string): boolean }>();

/** What is left out of a cell's source diff: the default list, the study's globs, and the hidden files. */
export function protectionOf(cell: Cell, hidden: PreparedCell['hidden']) {
  const known = protections.get(hidden);
  if (known) return known;
  const listed = protector(cell.protect);
  const paths = new Set(hidden.map(({ path }) => path));
  const protection = { isProtected: (path: string) => paths.has(path) || listed(path) };
  protections.set(hidden, protection);
  return protection;
}

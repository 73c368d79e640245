import { lstatSync, mkdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { groupBy } from '../base/lists.js';
import { randomName } from '../base/scratch.js';
import { onDisk, type RawPath } from '../git/raw-path.js';
import { hasCoarseTimes, TICK_MS } from '../git/scan.js';
import { type Item, readSmall, writeItems } from '../git/tree-copy.js';
import { makeFolders, workspaceIn } from '../sandbox/folders.js';

const MOST_SPARES = 16;
const WORKSPACE = workspaceIn('');

/**
 * Whether an item is as it was at `madeAt`. No command can set an inode's change time back. The rest is compared too,
 * since the clock can be set back, and on some file systems a write through a mapping changes no time.
 */
function isUntouched(dir: string, { path, stats, content }: Item, madeAt: number): boolean {
  const place = onDisk(dir, path);
  const found = lstatSync(place, { throwIfNoEntry: false });
  if (!found || found.ctimeMs > madeAt || hasCoarseTimes(found) || found.mode !== stats.mode) return false;
  if (Math.abs(found.mtimeMs - stats.mtimeMs) >= 1) return false;
  return !content || (found.isFile() && found.size === content.length && readFileSync(place).equals(content));
}

/**
 * Sessions' folders that hold a small tree. To make files and remove them costs more than to read them, so a new copy
 * takes over those parts of a finished one that nothing has touched.
 */
export class SpareTrees {
  readonly #spares: { dir: string; madeAt: number }[] = [];
  /** When each copy that is in use was made. */
  readonly #lent = new Map<string, number>();

  /** Null for a large tree. Spare copies wait in `folder`, which the caller removes in the end. */
  static of(tree: string, withGit: boolean, folder: string): SpareTrees | null {
    const files = readSmall(tree, withGit ? undefined : '.git');
    if (!files) return null;
    const empty = join(folder, 'empty');
    makeFolders(empty, { inputs: '' });
    const items = [
      ...(readSmall(empty) ?? []).filter(({ path }) => path !== WORKSPACE),
      ...files.map((item) => ({ ...item, path: `${WORKSPACE}/${item.path}` })),
    ];
    const parts = groupBy(items, ({ path }) => path.split('/', path.startsWith(WORKSPACE) ? 2 : 1).join('/'));
    return new SpareTrees(parts, folder);
  }

  /** A part is a name at the top of the tree, or another folder of the session, with all that it holds. */
  private constructor(
    private readonly parts: Map<RawPath, Item[]>,
    private readonly folder: string,
  ) {}

  /** Puts a copy at `to`. It is handed over only once a write would give a file a later time than any it has. */
  async lend(to: string): Promise<void> {
    const madeAt = this.#moveSpare(to);
    this.#lent.set(to, madeAt ?? this.#make(to));
    if (madeAt === undefined) await delay(TICK_MS + 2);
  }

  /** The spares that are next in turn, if `lent` is one of these copies. */
  after(lent: string): string[] {
    return this.#lent.has(lent) ? this.#spares.slice(0, 2).map(({ dir }) => dir) : [];
  }

  /** Makes a spare from a copy in which no process is left. The caller removes the rest of that copy. */
  takeBack(used: string): void {
    const madeAt = this.#lent.get(used);
    this.#lent.delete(used);
    if (madeAt === undefined || this.#spares.length >= MOST_SPARES) return;
    const dir = join(this.folder, randomName());
    const moveOver = (part: RawPath, items: Item[]) => {
      try {
        if (!items.every((item) => isUntouched(used, item, madeAt))) return false;
        renameSync(onDisk(used, part), onDisk(dir, part));
        return true;
      } catch {
        // A command may have closed a folder to the engine.
        return false;
      }
    };
    this.#spares.push({ dir, madeAt: this.#make(dir, moveOver) });
  }

  /** Returns a time by which the copy was whole. */
  #make(dir: string, moveOver?: (part: RawPath, items: Item[]) => boolean): number {
    mkdirSync(workspaceIn(dir), { recursive: true });
    for (const [part, items] of this.parts) if (!moveOver?.(part, items)) writeItems(dir, items);
    return Date.now() + 1;
  }

  #moveSpare(to: string): number | undefined {
    const [oldest] = this.#spares;
    if (!oldest || Date.now() - oldest.madeAt <= TICK_MS) return undefined;
    try {
      renameSync(oldest.dir, to);
      return this.#spares.shift()?.madeAt;
    } catch {
      // `to` holds a file already, or lies on another file system.
      return undefined;
    }
  }
}

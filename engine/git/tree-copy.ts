import { isUtf8 } from 'node:buffer';
import {
  chmodSync,
  constants,
  copyFileSync,
  lstatSync,
  lutimesSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  rmdirSync,
  type Stats,
  symlinkSync,
  unlinkSync,
} from 'node:fs';
import { resolve } from 'node:path';
import { codeOf } from '../base/refusal.js';
import { walk } from './guarded-read.js';
import { onDisk, type RawPath, toRaw } from './raw-path.js';
import { run } from './run.js';

/** Up to here, working in this process is quicker than starting one, and holds up the other trials only briefly. */
const SMALL = { entries: 400, bytes: 16 * 1024 * 1024 };

type Item = { path: RawPath; stats: Stats };

/** Everything in a small tree, parents first. Null for a large one. */
function listSmall(from: string, except?: string): Item[] | null {
  const items: Item[] = [];
  let bytes = 0;
  const isSmall = () => items.length <= SMALL.entries && bytes <= SMALL.bytes;
  walk(from, (path, stats) => {
    if (path === except || !isSmall()) return false;
    items.push({ path, stats });
    bytes += stats.size;
    return true;
  });
  return isSmall() ? items : null;
}

function copyItems(from: string, to: string, items: Item[]): void {
  const keepTimes = ({ path, stats }: Item) =>
    lutimesSync(onDisk(to, path), stats.atimeMs / 1000, stats.mtimeMs / 1000);
  const folders: Item[] = [];
  for (const item of items) {
    const [source, target] = [onDisk(from, item.path), onDisk(to, item.path)];
    if (item.stats.isDirectory()) {
      mkdirSync(target, { recursive: true });
      folders.push(item);
      continue;
    }
    if (item.stats.isSymbolicLink()) symlinkSync(readlinkSync(source, 'buffer'), target);
    else if (item.stats.isFile()) copyFileSync(source, target, constants.COPYFILE_EXCL);
    else continue;
    keepTimes(item);
  }
  // Last, since a read-only folder takes no files, and a new file changes its folder's time.
  for (const folder of folders.reverse()) {
    chmodSync(onDisk(to, folder.path), folder.stats.mode);
    keepTimes(folder);
  }
}

async function copyWithCp(from: string, to: string, except?: string): Promise<void> {
  const names = readdirSync(from, 'buffer').filter((name) => name.toString() !== except);
  const byName = except !== undefined && names.length <= SMALL.entries && names.every((name) => isUtf8(name));
  await run('cp', ['-pPR', ...(byName ? names.map((name) => `${from}/${name}`) : [`${from}/.`]), to]);
  if (except !== undefined && !byName) await removeTree(`${to}/${except}`);
}

/** Looks once at a tree that no longer changes, and returns what copies it. `except` is a name at its top. */
export function planCopy(from: string, except?: string): (to: string) => Promise<void> {
  const items = listSmall(from, except);
  return async (to) => {
    mkdirSync(to, { recursive: true });
    if (items) copyItems(from, to, items);
    else await copyWithCp(resolve(from), resolve(to), except);
  };
}

/** A real copy into a new or empty folder, with times, modes and symbolic links kept. */
export const copyTree = async (from: string, to: string): Promise<void> => planCopy(from)(to);

/** Removes until `budget.left` entries are gone, and says whether that was all. */
function removeSome(path: RawPath, isFolder: boolean, budget: { left: number }): boolean {
  if (budget.left-- <= 0) return false;
  const place = Buffer.from(path, 'latin1');
  if (!isFolder) {
    unlinkSync(place);
    return true;
  }
  const { mode } = lstatSync(place);
  if ((mode & 0o700) !== 0o700) chmodSync(place, mode | 0o700);
  for (const entry of readdirSync(place, { encoding: 'latin1', withFileTypes: true })) {
    if (!removeSome(`${path}/${entry.name}`, entry.isDirectory(), budget)) return false;
  }
  rmdirSync(place);
  return true;
}

/** Removes whatever is at the path, read-only folders too. A link is removed, never followed. */
export function removeNow(place: string | Buffer, limit = Number.POSITIVE_INFINITY): boolean {
  const stats = lstatSync(place, { throwIfNoEntry: false });
  const path = typeof place === 'string' ? toRaw(place) : place.toString('latin1');
  return !stats || removeSome(path, stats.isDirectory(), { left: limit });
}

export async function removeTree(dir: string): Promise<void> {
  const path = resolve(dir);
  try {
    if (removeNow(path, SMALL.entries)) return;
  } catch (error) {
    // `rm` also copes with paths too long to name, and with entries that come and go.
    if (codeOf(error) === 'ENOTDIR') return;
  }
  await run('rm', ['-rf', path]).catch(async () => {
    await run('chmod', ['-R', 'u+rwX', path]).catch(() => {});
    await run('rm', ['-rf', path]);
  });
}

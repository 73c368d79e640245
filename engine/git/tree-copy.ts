import { isUtf8 } from 'node:buffer';
import {
  chmodSync,
  closeSync,
  fchmodSync,
  futimesSync,
  lutimesSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  type Stats,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { resolve } from 'node:path';
import { walk } from './guarded-read.js';
import { onDisk, type RawPath } from './raw-path.js';
import { run } from './run.js';
import { removeTree } from './trash.js';

/** Up to here, working in this process is quicker than starting one, and holds up the other trials only briefly. */
const SMALL = { entries: 400, bytes: 2 * 1024 * 1024 };

/** `content` is a link's target, and null for a folder. */
export type Item = { path: RawPath; stats: Stats; content: Buffer | null };

/** Everything in a small tree, parents first. Null for a large one. */
export function readSmall(from: string, except?: string): Item[] | null {
  const items: Item[] = [];
  let bytes = 0;
  const isSmall = () => items.length <= SMALL.entries && bytes <= SMALL.bytes;
  walk(from, (path, stats) => {
    if (path === except) return false;
    bytes += stats.size;
    if (!isSmall()) return false;
    if (stats.isDirectory()) items.push({ path, stats, content: null });
    if (stats.isSymbolicLink()) items.push({ path, stats, content: readlinkSync(onDisk(from, path), 'buffer') });
    if (stats.isFile()) items.push({ path, stats, content: readFileSync(onDisk(from, path)) });
    return true;
  });
  return isSmall() ? items : null;
}

const timesOf = ({ atimeMs, mtimeMs }: Stats) => [atimeMs / 1000, mtimeMs / 1000] as const;

/** Not with `copyFile`: it truncates each new file, and ext4 then writes that file to the disk at once. */
export function writeItems(to: string, items: Item[]): void {
  const folders: Item[] = [];
  for (const item of items) {
    const { path, stats, content } = item;
    const target = onDisk(to, path);
    if (!content) {
      mkdirSync(target, { recursive: true });
      folders.push(item);
    } else if (stats.isSymbolicLink()) {
      symlinkSync(content, target);
      lutimesSync(target, ...timesOf(stats));
    } else {
      const fd = openSync(target, 'wx');
      try {
        writeFileSync(fd, content);
        fchmodSync(fd, stats.mode);
        futimesSync(fd, ...timesOf(stats));
      } finally {
        closeSync(fd);
      }
    }
  }
  // Last, since a read-only folder takes no files, and a new file changes its folder's time.
  for (const { path, stats } of folders.reverse()) {
    chmodSync(onDisk(to, path), stats.mode);
    lutimesSync(onDisk(to, path), ...timesOf(stats));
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
  const items = readSmall(from, except);
  return async (to) => {
    mkdirSync(to, { recursive: true });
    if (items) writeItems(to, items);
    else await copyWithCp(resolve(from), resolve(to), except);
  };
}

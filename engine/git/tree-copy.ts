import { isUtf8 } from 'node:buffer';
import {
  chmodSync,
  constants,
  copyFileSync,
  lutimesSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  type Stats,
  symlinkSync,
} from 'node:fs';
import { resolve } from 'node:path';
import { walk } from './guarded-read.js';
import { onDisk, type RawPath } from './raw-path.js';
import { run } from './run.js';
import { removeTree } from './trash.js';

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

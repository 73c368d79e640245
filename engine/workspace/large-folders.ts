import { lstatSync, mkdirSync, readdirSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { walk } from '../git/guarded-read.js';
import { run } from '../git/run.js';

/*
 * A folder such as node_modules costs more to copy than a trial takes to run. Such folders are set apart, so that a
 * sandbox can show them through an overlay. Everything else is copied, since a folder that comes from the lower side of an
 * overlay cannot be renamed.
 */

const LARGE = { entries: 300, bytes: 16 * 1024 * 1024 };

export function isLarge(folder: string): boolean {
  let [entries, bytes] = [0, 0];
  const isSmall = () => entries <= LARGE.entries && bytes <= LARGE.bytes;
  walk(folder, (_path, { size }) => {
    entries += 1;
    bytes += size;
    return isSmall();
  });
  return !isSmall();
}

/** The topmost folders under `top` that `isInstalled` accepts and that are large, relative to `top`. */
export function largeFolders(top: string, isInstalled: (path: string) => boolean, under = ''): string[] {
  return readdirSync(join(top, under), { withFileTypes: true }).flatMap((entry) => {
    const path = join(under, entry.name);
    // A name that is not UTF-8 cannot be found again under its decoded form.
    if (!entry.isDirectory() || entry.name === '.git' || entry.name.includes('\ufffd')) return [];
    if (!isInstalled(path)) return largeFolders(top, isInstalled, path);
    return isLarge(join(top, path)) ? [path] : [];
  });
}

const statOf = (path: string) => lstatSync(path, { throwIfNoEntry: false });

/** Moves those of the paths that exist from one folder to the same place in another. */
export function movePaths(paths: string[], from: string, to: string): void {
  mkdirSync(to, { recursive: true });
  for (const path of new Set(paths)) {
    if (!statOf(join(from, path))) continue;
    mkdirSync(dirname(join(to, path)), { recursive: true });
    renameSync(join(from, path), join(to, path));
  }
}

/** Makes a copy share its blocks with the original, on a file system that can. */
const CLONING = process.platform === 'darwin' ? '-c' : '--reflink=auto';

/** Copies into `to` whatever `from` has and `to` lacks, with its times. It never writes through a link. */
export async function copyMissing(from: string, to: string): Promise<void> {
  const entries = readdirSync(from, { withFileTypes: true });
  const missing = entries.filter(({ name }) => !statOf(join(to, name))).map(({ name }) => join(from, name));
  for (const entry of entries) {
    if (entry.isDirectory() && statOf(join(to, entry.name))?.isDirectory())
      await copyMissing(join(from, entry.name), join(to, entry.name));
  }
  if (missing.length > 0) await run('cp', ['-pPR', CLONING, ...missing, to]);
}

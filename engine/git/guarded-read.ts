import { chmodSync, closeSync, constants, fstatSync, lstatSync, openSync, readdirSync, type Stats } from 'node:fs';
import { codeOf } from '../base/refusal.js';
import { childOf, onDisk, type RawPath } from './raw-path.js';

/* Reading a folder that an agent wrote: links are never followed, and permissions are no obstacle. */

/** Lends a file of ours the permission bits that it lacks, for the length of `use`. Root needs none. */
function withAccess<T>(file: string | Buffer, stats: Stats, bits: number, use: () => T): T {
  if (((stats.mode >> 6) & bits) === bits || stats.uid === 0 || stats.uid !== process.geteuid?.()) return use();
  chmodSync(file, stats.mode | (bits << 6));
  try {
    return use();
  } finally {
    chmodSync(file, stats.mode);
  }
}

/** Hands `use` an open regular file. It neither follows a link nor waits on a FIFO that took the file's place. */
export function withOpenFile<T>(file: string | Buffer, stats: Stats, use: (fd: number) => T): T {
  const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
  const fd = withAccess(file, stats, constants.R_OK, () => openSync(file, flags));
  try {
    if (!fstatSync(fd).isFile()) throw new Error(`${file} changed while it was read.`);
    return use(fd);
  } finally {
    closeSync(fd);
  }
}

/** Visits everything under `dir`, parents first. A folder is entered if `visit` returns true for it. */
export function walk(dir: string, visit: (path: RawPath, stats: Stats, name: RawPath) => boolean): void {
  const enter = (folder: RawPath, folderStats: Stats): void => {
    const place = onDisk(dir, folder);
    withAccess(place, folderStats, constants.R_OK | constants.X_OK, () => {
      for (const name of readdirSync(place, 'latin1')) {
        const path = childOf(folder, name);
        const stats = lstatSync(onDisk(dir, path), { throwIfNoEntry: false });
        try {
          if (stats && visit(path, stats, name) && stats.isDirectory()) enter(path, stats);
        } catch (error) {
          // In a live workspace, a service's temporary files come and go.
          if (codeOf(error) !== 'ENOENT') throw error;
        }
      }
    });
  };
  enter('', lstatSync(`${dir}/`));
}

import { isUtf8 } from 'node:buffer';
import {
  accessSync,
  closeSync,
  constants,
  existsSync,
  fstatSync,
  openSync,
  readdirSync,
  readSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, relative, sep } from 'node:path';
import { orNull } from './refusal.js';

/** Readers see the old content or the new, never a part. */
export function writeAtomic(file: string, data: string | Uint8Array | Iterable<string>, mode?: number): void {
  const draft = `${file}.${process.pid}.tmp`;
  try {
    const fd = openSync(draft, 'w', mode);
    try {
      for (const piece of typeof data === 'string' || data instanceof Uint8Array ? [data] : data)
        writeFileSync(fd, piece);
    } finally {
      closeSync(fd);
    }
    renameSync(draft, file);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

/** Whether `path` is `folder` or lies under it. Both are absolute. */
export function isWithin(folder: string, path: string): boolean {
  const rest = relative(folder, path);
  return rest !== '..' && !rest.startsWith(`..${sep}`);
}

/**
 * Reads up to `limit` bytes of a file that an agent could have replaced: a link is not followed and a FIFO is not
 * waited on. Throws what `open` throws, and EINVAL for anything but a regular file.
 */
export function readUntrusted(file: string, limit: number, offset = 0): { data: Buffer; size: number } {
  const fd = openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const stat = fstatSync(fd);
    if (!stat.isFile()) throw Object.assign(new Error(`${file} is not a regular file`), { code: 'EINVAL' });
    const data = Buffer.allocUnsafe(Math.max(0, Math.min(limit, stat.size - offset)));
    return { data: data.subarray(0, readSync(fd, data, 0, data.length, offset)), size: stat.size };
  } finally {
    closeSync(fd);
  }
}

/** As `readUntrusted`, with null for a file that is absent or is not a regular file. */
export const readIfPresent = (file: string, limit: number, offset = 0) =>
  orNull(() => readUntrusted(file, limit, offset));

export const isFolder = (path: string): boolean => orNull(() => statSync(path).isDirectory()) === true;
export const isFile = (path: string): boolean => orNull(() => statSync(path).isFile()) === true;

/** `mode` is made of the constants of `access`. */
export const mayAccess = (path: string, mode: number): boolean => orNull(() => accessSync(path, mode)) !== null;

/** A folder that is absent has none. */
export const namesIn = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder).sort() : []);

/** Completes "The file …", if it is not text that says something. */
export function whyNotText(bytes: Buffer): 'is empty' | 'is not UTF-8 text' | null {
  if (!isUtf8(bytes) || bytes.includes(0)) return 'is not UTF-8 text';
  return bytes.toString().trim() === '' ? 'is empty' : null;
}

/** Follows the links in the part of a path that exists. */
export const realPath = (path: string): string =>
  existsSync(path) ? realpathSync(path) : join(realPath(dirname(path)), basename(path));

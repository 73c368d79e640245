import { chmodSync, lstatSync, mkdirSync, readdirSync, rmdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { posix } from 'node:path';
import { invalid } from '../base/refusal.js';
import { type Changes, MODE } from './listing.js';
import { onDisk, parentsOf, type RawPath, toRaw } from './raw-path.js';
import { removeNow } from './tree-copy.js';

export interface LaidFile {
  path: string;
  /** As git writes it: `100644` (the default), `100755` or `120000`. */
  mode?: string;
  /** Null removes the path. */
  content: Buffer | null;
}

/** Whether every parent of the path is a real folder. With `make`, whatever is in the way gives way to one. */
function reach(dir: string, path: RawPath, make: boolean): boolean {
  for (const parent of parentsOf(path)) {
    const place = onDisk(dir, parent);
    const stats = lstatSync(place, { throwIfNoEntry: false });
    if (stats?.isDirectory()) {
      if ((stats.mode & 0o700) !== 0o700) chmodSync(place, stats.mode | 0o700);
      continue;
    }
    if (!make) return false;
    removeNow(place);
    mkdirSync(place);
  }
  return true;
}

function remove(dir: string, path: RawPath): boolean {
  return reach(dir, path, false) && removeNow(onDisk(dir, path));
}

function write(dir: string, path: RawPath, mode: string | undefined, content: Buffer): void {
  const place = onDisk(dir, path);
  reach(dir, path, true);
  removeNow(place);
  if (mode === MODE.link) symlinkSync(content, place);
  else writeFileSync(place, content, { flag: 'wx', mode: mode === MODE.executable ? 0o777 : 0o666 });
}

function inside(path: string): RawPath {
  const normal = posix.normalize(path).replace(/\/$/, '');
  if (/^(\/|\.\.?(\/|$)|$)/.test(normal)) {
    throw invalid(`${JSON.stringify(path)} is not a path inside the workspace.`, 'Give a relative path without "..".');
  }
  return toRaw(normal);
}

/** Puts files into a tree, replacing whatever is at their paths or in the way. It never writes through a link. */
export function layFiles(dir: string, files: LaidFile[]): void {
  const checked = files.map((file) => ({ ...file, path: inside(file.path) }));
  for (const { path, content } of checked) if (content === null) remove(dir, path);
  for (const { path, mode, content } of checked) if (content !== null) write(dir, path, mode, content);
}

/** As `git apply` would: a folder goes with its last file. */
export function layChanges(dir: string, changes: Changes): void {
  for (const [path, file] of changes) {
    if (file || !remove(dir, path)) continue;
    for (const parent of parentsOf(path).reverse()) {
      if (readdirSync(onDisk(dir, parent)).length > 0) break;
      rmdirSync(onDisk(dir, parent));
    }
  }
  for (const [path, file] of changes) if (file) write(dir, path, file.mode, file.content);
}

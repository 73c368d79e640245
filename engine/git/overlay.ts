import {
  appendFileSync,
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  rmdirSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { posix } from 'node:path';
import { blocksOf, bytesOf, type Content } from '../base/content.js';
import { invalid } from '../base/refusal.js';
import { type Edits, MODE } from './listing.js';
import { onDisk, parentsOf, type RawPath, toRaw } from './raw-path.js';
import { removeNow } from './trash.js';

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

function write(dir: string, path: RawPath, mode: string | undefined, content: Content | undefined): void {
  const place = onDisk(dir, path);
  reach(dir, path, true);
  removeNow(place);
  if (content === undefined) return;
  const options = { flag: 'wx', mode: mode === MODE.executable ? 0o777 : 0o666 };
  if (mode === MODE.link) symlinkSync(bytesOf(content), place);
  else if (Buffer.isBuffer(content)) writeFileSync(place, content, options);
  else {
    writeFileSync(place, '', options);
    for (const block of blocksOf(content)) appendFileSync(place, block);
  }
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

/** As `git apply` would: a folder goes with its last file. For an edit without content, it only makes room. */
export function layChanges(dir: string, changes: Edits): void {
  const folders = new Set<RawPath>();
  for (const [path, file] of changes)
    if (!file && remove(dir, path)) for (const parent of parentsOf(path)) folders.add(parent);
  for (const folder of [...folders].sort().reverse()) {
    const place = onDisk(dir, folder);
    if (lstatSync(place, { throwIfNoEntry: false })?.isDirectory() && readdirSync(place).length === 0) rmdirSync(place);
  }
  for (const [path, file] of changes) if (file) write(dir, path, file.mode, file.content);
}

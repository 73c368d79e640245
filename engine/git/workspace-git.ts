import { lstatSync, readFileSync, readSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { walk, withOpenFile } from './guarded-read.js';
import { decodeIndex, MODE, type ObjectFormat } from './listing.js';
import { onDisk, type RawPath } from './raw-path.js';
import { costOfEntry } from './scan.js';

/*
 * A workspace's `.git` is the agent's to write, so git is never pointed at it. Its refs and objects are read here as
 * plain files: no configuration, no hook, and no link, gitfile or alternate that leads out of the folder.
 */

const MAX_REF_FILE_BYTES = 16 * 1024 * 1024;
const OBJECT_ID = /^([0-9a-f]{40}|[0-9a-f]{64})$/;

/** Visits the regular files that `wanted` accepts, folders included. False if `.git` is not a real folder. */
function visitGitFiles(dir: string, wanted: RegExp, visit: (path: RawPath, stats: Stats) => void): boolean {
  const gitDir = join(dir, '.git');
  if (!lstatSync(gitDir, { throwIfNoEntry: false })?.isDirectory()) return false;
  walk(gitDir, (path, stats) => {
    if (!wanted.test(path)) return false;
    if (stats.isFile()) visit(path, stats);
    return true;
  });
  return true;
}

export interface Refs {
  /** By full name. A detached HEAD is among them. */
  ids: Map<RawPath, string>;
  damaged: RawPath[];
}

/** Null if the workspace has no git folder of its own. */
export function readRefs(dir: string): Refs | null {
  const texts = new Map<RawPath, string>();
  const exists = visitGitFiles(dir, /^(HEAD$|packed-refs$|refs($|\/))/, (path, stats) => {
    if (path.endsWith('.lock')) return;
    const read = (fd: number) => readFileSync(fd, 'latin1').trim();
    texts.set(path, stats.size > MAX_REF_FILE_BYTES ? '' : withOpenFile(onDisk(`${dir}/.git`, path), stats, read));
  });
  if (!exists) return null;
  const ids = new Map<RawPath, string>();
  for (const line of texts.get('packed-refs')?.split('\n') ?? []) {
    const [id = '', name] = line.split(' ');
    if (name && OBJECT_ID.test(id)) ids.set(name, id);
  }
  texts.delete('packed-refs');
  const damaged = texts.has('HEAD') ? [] : ['HEAD'];
  for (const [name, text] of texts) {
    if (OBJECT_ID.test(text)) ids.set(name, text);
    else if (!text.startsWith('ref: ')) damaged.push(name);
  }
  return { ids, damaged };
}

/** The files in the workspace's index. An index that cannot be read lists none. */
export function stagedPaths(dir: string, format: ObjectFormat): RawPath[] {
  let paths: RawPath[] = [];
  visitGitFiles(dir, /^index$/, (path, stats) => {
    try {
      const index = decodeIndex(
        format,
        withOpenFile(onDisk(`${dir}/.git`, path), stats, (fd) => readFileSync(fd)),
      );
      paths = [...index.keys()].filter((name) => index.get(name)?.mode !== MODE.submodule);
    } catch {}
  });
  return paths;
}

/** Tells `spend` what it would cost to read the git folder, without the pack that it began with. */
export function measureGitFolder(dir: string, ownPack: string, spend: (bytes: number) => void): void {
  if (!lstatSync(join(dir, '.git'), { throwIfNoEntry: false })?.isDirectory()) return;
  walk(join(dir, '.git'), (path, stats) => {
    spend(costOfEntry(stats) + (stats.isFile() && !path.includes(ownPack) ? stats.size : 0));
    return true;
  });
}

const OBJECT_PATHS = /^objects(\/[0-9a-f]{2}(\/[0-9a-f]+)?|\/pack(\/[\w-]+\.(pack|idx))?)?$/;

/** Visits loose objects, packs and their indexes, by their paths under `objects/`. */
export function visitObjectFiles(dir: string, visit: (path: string, file: string, stats: Stats) => void): void {
  visitGitFiles(dir, OBJECT_PATHS, (path, stats) =>
    visit(path.slice('objects/'.length), join(dir, '.git', path), stats),
  );
}

const FAN_OUT_BYTES = 256 * 4;

/** Searches a pack's index for a full or abbreviated id (gitformat-pack(5)). */
function indexHolds(fd: number, id: string, idLength = id.length): boolean {
  const readAt = (position: number, length: number) => {
    const bytes = Buffer.alloc(length);
    readSync(fd, bytes, 0, length, position);
    return bytes;
  };
  // Version 1 has no header, and an offset before each id.
  const [header, gap] = readAt(0, 4).toString('latin1') === '\xfftOc' ? [8, 0] : [0, 4];
  let [low, high] = [0, readAt(header + FAN_OUT_BYTES - 4, 4).readUInt32BE()];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    const found = readAt(header + FAN_OUT_BYTES + middle * (idLength / 2 + gap) + gap, idLength / 2).toString('hex');
    if (found.startsWith(id)) return true;
    if (id < found) high = middle;
    else low = middle + 1;
  }
  return false;
}

/** Returns a test for whether a pack holds an object. `idLength` is that of a full id. */
export const packHolds =
  (indexFile: string, idLength: number) =>
  (id: string): boolean =>
    withOpenFile(indexFile, lstatSync(indexFile), (fd) => indexHolds(fd, id, idLength));

/** Which of these objects the workspace's own `.git` holds, reachable or not. */
export function heldObjects(dir: string, ids: string[]): string[] {
  const wanted = ids.filter((id) => OBJECT_ID.test(id));
  if (wanted.length === 0) return [];
  const held = new Set<string>();
  visitObjectFiles(dir, (path, file, stats) => {
    if (!path.startsWith('pack/')) held.add(path.replace('/', ''));
    if (!path.endsWith('.idx')) return;
    for (const id of withOpenFile(file, stats, (fd) => wanted.filter((one) => indexHolds(fd, one)))) held.add(id);
  });
  return wanted.filter((id) => held.has(id));
}

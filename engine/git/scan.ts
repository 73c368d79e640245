import { createHash } from 'node:crypto';
import { appendFileSync, fstatSync, lstatSync, readFileSync, readlinkSync, type Stats, writeFileSync } from 'node:fs';
import { blocksIn, IN_MEMORY_BYTES } from '../base/content.js';
import { inMiB, LIMITS } from '../base/limits.js';
import { walk, withOpenFile } from './guarded-read.js';
import type { Counts } from './ignore-rules.js';
import { blobId, clashes, type Edit, type Edits, type Listing, MODE, type ObjectFormat, sameEntry } from './listing.js';
import { onDisk, parentsOf, type RawPath, toText } from './raw-path.js';

/** A file as it was when the agent started: its path, its `lstat` facts, and its blob id if those cannot be trusted. */
export type StampedFile = [path: RawPath, facts: string] | [path: RawPath, facts: string, id: string];

export interface ScanRules {
  format: ObjectFormat;
  counts: Counts;
  /** Is told of each piece of work before it is done, as a number of bytes. It may throw to end the scan. */
  spend?: (bytes: number) => void;
}

/** Leaves room, under the system's limit, for the workspace's own path and one more name. */
const MAX_PATH_BYTES = process.platform === 'linux' ? 3500 : 600;

/** What it costs to look at a name, and to open a file, in bytes that could be read in the same time. */
const COST = { entry: 100, file: 2048 };
/** Changed files past this total are copied to disk. */
const HELD_BYTES = 32 * IN_MEMORY_BYTES;

const LISTED_NOTES = 50;

/** A folder's size shows a long list of names before it is read. */
export const costOfEntry = (stats: Stats): number =>
  COST.entry + (stats.isDirectory() ? Math.max(0, stats.size - 4096) : 0);

const factsOf = (stats: Stats): string => `${stats.mode} ${stats.size} ${stats.ino} ${stats.mtimeMs} ${stats.ctimeMs}`;

/** The file system's clock lags the real one by up to a tick. */
export const TICK_MS = 12;

/** Some file systems count in whole seconds. */
export const hasCoarseTimes = (stats: Stats): boolean => stats.ctimeMs % 1000 === 0;

/** A write within the same tick of the file system's clock leaves the times as they were. */
const isRecent = (stats: Stats, now: number): boolean => now - stats.ctimeMs < (hasCoarseTimes(stats) ? 2000 : TICK_MS);

/** Visits the files that count. Returns notes on those that git cannot hold, and whether any file was ignored. */
function visitFiles(dir: string, { counts, spend }: ScanRules, visit: (path: RawPath, stats: Stats) => void) {
  const notes: string[] = [];
  let hasIgnored = false;
  spend?.(costOfEntry(lstatSync(`${dir}/`)));
  walk(dir, (path, stats, name) => {
    // An overlay marks a deleted file of its lower layer with the device 0.
    if (name === '.git' || (stats.isCharacterDevice() && stats.rdev === 0)) return false;
    if (!counts(path, stats.isDirectory())) {
      spend?.(COST.entry);
      hasIgnored = true;
      return false;
    }
    spend?.(costOfEntry(stats));
    if (/^\.git$/i.test(name) || (stats.isSymbolicLink() && /(^|\/)\.gitmodules(\/|$)/i.test(path))) {
      notes.push(`${toText(path)} was not kept: git forbids that name.`);
      return false;
    }
    if (path.length > MAX_PATH_BYTES) {
      notes.push(`${toText(path.slice(0, 80))}… was not kept: its path is longer than ${MAX_PATH_BYTES} bytes.`);
      return false;
    }
    if (stats.isFile() || stats.isSymbolicLink()) visit(path, stats);
    else if (!stats.isDirectory()) notes.push(`${toText(path)} was not kept: it is a FIFO, a socket or a device.`);
    return true;
  });
  const more = notes.length - LISTED_NOTES;
  return {
    notes: more > 0 ? [...notes.slice(0, LISTED_NOTES), `${more} more paths were not kept.`] : notes,
    hasIgnored,
  };
}

/** A file's mode and id, and its content unless it is large. */
export function entryOf(dir: string, path: RawPath, format: ObjectFormat, stats = lstatSync(onDisk(dir, path))): Edit {
  const place = onDisk(dir, path);
  const isLink = stats.isSymbolicLink();
  const mode = isLink ? MODE.link : stats.mode & 0o100 ? MODE.executable : MODE.file;
  if (stats.size <= IN_MEMORY_BYTES) {
    const content = isLink ? readlinkSync(place, 'buffer') : withOpenFile(place, stats, (fd) => readFileSync(fd));
    return { mode, id: blobId(format, content), content };
  }
  return { mode, id: withOpenFile(place, stats, (fd) => largeBlobId(format, fd)) };
}

function largeBlobId(format: ObjectFormat, fd: number): string {
  const hash = createHash(format).update(`blob ${fstatSync(fd).size}\0`);
  for (const block of blocksIn(fd)) hash.update(block);
  return hash.digest('hex');
}

/** The id is that of the copy, since a service may still be writing to the original. */
function copyOut(place: string | Buffer, stats: Stats, format: ObjectFormat, file: string) {
  let length = 0;
  writeFileSync(file, '');
  withOpenFile(place, stats, (fd) => {
    for (const block of blocksIn(fd)) {
      appendFileSync(file, block);
      length += block.length;
      if (length >= stats.size) break;
    }
  });
  return { id: withOpenFile(file, lstatSync(file), (fd) => largeBlobId(format, fd)), content: { file, length } };
}

export function stampFiles(dir: string, rules: ScanRules): StampedFile[] {
  const files: StampedFile[] = [];
  const now = Date.now();
  visitFiles(dir, rules, (path, stats) => {
    const facts = factsOf(stats);
    files.push(isRecent(stats, now) ? [path, facts, entryOf(dir, path, rules.format, stats).id] : [path, facts]);
  });
  return files;
}

/** When the newest of the files that count was written. */
export function newestTime(dir: string, rules: ScanRules): number {
  let newest = 0;
  visitFiles(dir, rules, (_path, { ctimeMs }) => {
    newest = Math.max(newest, ctimeMs);
  });
  return newest;
}

export interface ScanOptions {
  /** What the folder is compared with. */
  from: Listing;
  stamped?: StampedFile[];
  /** Without a stamp, the tree that the folder began as: where it still equals that, it has no change. */
  origin?: Listing;
  /** Paths and folders that keep their version in `from`. */
  skip?: RawPath[];
  /** Whether a file that `from` lacks was there before the work began. */
  wasThere?: (path: RawPath, stats: Stats) => boolean;
  /** Names a new file, for content that is not held in memory. */
  newPath(): string;
}

export class TooLarge extends Error {}

const tooLarge = (path: RawPath): Error =>
  new TooLarge(
    `With ${toText(path)}, the changed files are past the limit of ${inMiB(LIMITS.diffBytes)} for a diff. ` +
      "Build output stays out of diffs if the base's .gitignore lists it.",
  );

/** How the files on disk differ from a listing. */
export function scan(dir: string, rules: ScanRules, options: ScanOptions) {
  const { from, stamped, origin = from } = options;
  const stamps = stamped && new Map(stamped.map((file) => [file[0], file]));
  const skip = new Set(options.skip);
  const isSkipped = (path: RawPath) => skip.size > 0 && [path, ...parentsOf(path)].some((part) => skip.has(part));
  const edits: Edits = new Map();
  const present = new Set<RawPath>();
  let bytes = 0;

  const seen = visitFiles(dir, rules, (path, stats) => {
    present.add(path);
    const [, facts, stampedId] = stamps?.get(path) ?? [];
    const looksUntouched = facts === factsOf(stats);
    if (isSkipped(path) || (looksUntouched && stampedId === undefined)) return;
    if (!from.has(path) && options.wasThere?.(path, stats)) return;
    if (!looksUntouched && !from.has(path) && bytes + stats.size > LIMITS.diffBytes) throw tooLarge(path);
    rules.spend?.(COST.file + stats.size);
    const file = entryOf(dir, path, rules.format, stats);
    if (looksUntouched && file.id === stampedId) return;
    if (sameEntry(file, from.get(path)) || (!stamps && sameEntry(file, origin.get(path)))) return;
    bytes += stats.size;
    if (bytes > LIMITS.diffBytes) throw tooLarge(path);
    const isHeld = file.mode === MODE.link || (file.content && bytes <= HELD_BYTES);
    edits.set(path, isHeld ? file : { ...file, ...copyOut(onDisk(dir, path), stats, rules.format, options.newPath()) });
  });

  for (const path of from.keys()) {
    if (!present.has(path) && (stamps ?? origin).has(path) && !isSkipped(path)) edits.set(path, null);
  }
  for (const { kept } of clashes(from, edits)) edits.set(kept, null);
  return { edits, ...seen };
}

import { readFileSync, readlinkSync, type Stats } from 'node:fs';
import { inMiB, LIMITS } from '../base/limits.js';
import { walk, withOpenFile } from './guarded-read.js';
import type { Counts } from './ignore-rules.js';
import {
  blobId,
  type Changes,
  clashes,
  type FileVersion,
  type Listing,
  MODE,
  type ObjectFormat,
  sameEntry,
} from './listing.js';
import { onDisk, parentsOf, type RawPath, toText } from './raw-path.js';

/** A file as it was when the agent started: its path, its `lstat` facts, and its blob id if those cannot be trusted. */
export type StampedFile = [path: RawPath, facts: string] | [path: RawPath, facts: string, id: string];

export interface ScanRules {
  format: ObjectFormat;
  counts: Counts;
}

/** Leaves room, under the system's limit, for the workspace's own path and one more name. */
const MAX_PATH_BYTES = process.platform === 'linux' ? 3500 : 600;

const factsOf = (stats: Stats): string => `${stats.mode} ${stats.size} ${stats.ino} ${stats.mtimeMs} ${stats.ctimeMs}`;

/** A write within the same tick of the file system's clock leaves the times as they were. */
const isRecent = (stats: Stats, now: number): boolean => now - stats.ctimeMs < (stats.ctimeMs % 1000 === 0 ? 2000 : 12);

/** Visits the files that count, and returns notes on those that git cannot hold. */
function visitFiles(dir: string, counts: Counts, visit: (path: RawPath, stats: Stats) => void): string[] {
  const notes: string[] = [];
  walk(dir, (path, stats, name) => {
    if (name === '.git' || !counts(path, stats.isDirectory())) return false;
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
  return notes;
}

function readVersion(dir: string, path: RawPath, stats: Stats, format: ObjectFormat): FileVersion {
  const place = onDisk(dir, path);
  const isLink = stats.isSymbolicLink();
  const content = isLink ? readlinkSync(place, 'buffer') : withOpenFile(place, stats, (fd) => readFileSync(fd));
  const fileMode = stats.mode & 0o100 ? MODE.executable : MODE.file;
  return { mode: isLink ? MODE.link : fileMode, id: blobId(format, content), content };
}

export function stampFiles(dir: string, { format, counts }: ScanRules): StampedFile[] {
  const files: StampedFile[] = [];
  const now = Date.now();
  visitFiles(dir, counts, (path, stats) => {
    const facts = factsOf(stats);
    files.push(isRecent(stats, now) ? [path, facts, readVersion(dir, path, stats, format).id] : [path, facts]);
  });
  return files;
}

export interface ScanOptions {
  /** What the folder is compared with. */
  from: Listing;
  stamped?: StampedFile[];
  /** Without a stamp, the tree that the folder began as: where it still equals that, it has no change. */
  origin?: Listing;
  /** Paths and folders that keep their version in `from`. */
  skip?: RawPath[];
}

const tooLarge = (path: RawPath): Error =>
  new Error(
    `With ${toText(path)}, the changed files are past the limit of ${inMiB(LIMITS.diffBytes)} for a diff. ` +
      "Build output stays out of diffs if the base's .gitignore lists it.",
  );

/** How the files on disk differ from a listing. */
export function scan(dir: string, rules: ScanRules, options: ScanOptions): { changes: Changes; notes: string[] } {
  const { from, stamped, origin = from } = options;
  const stamps = stamped && new Map(stamped.map((file) => [file[0], file]));
  const skip = new Set(options.skip);
  const isSkipped = (path: RawPath) => skip.size > 0 && [path, ...parentsOf(path)].some((part) => skip.has(part));
  const changes: Changes = new Map();
  const present = new Set<RawPath>();
  let bytes = 0;

  const notes = visitFiles(dir, rules.counts, (path, stats) => {
    present.add(path);
    const [, facts, stampedId] = stamps?.get(path) ?? [];
    const looksUntouched = facts === factsOf(stats);
    if (isSkipped(path) || (looksUntouched && stampedId === undefined)) return;
    if (!looksUntouched && !from.has(path) && bytes + stats.size > LIMITS.diffBytes) throw tooLarge(path);
    const file = readVersion(dir, path, stats, rules.format);
    if (looksUntouched && file.id === stampedId) return;
    if (sameEntry(file, from.get(path)) || (!stamps && sameEntry(file, origin.get(path)))) return;
    bytes += stats.size;
    if (bytes > LIMITS.diffBytes) throw tooLarge(path);
    changes.set(path, file);
  });

  for (const path of from.keys()) {
    if (!present.has(path) && (stamps ?? origin).has(path) && !isSkipped(path)) changes.set(path, null);
  }
  for (const { kept } of clashes(from, changes)) changes.set(kept, null);
  return { changes, notes };
}

import { lstatSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { type Content, holdsAny, IN_MEMORY_BYTES, linesIn } from '../base/content.js';
import { orNull } from '../base/refusal.js';
import type { Footprint } from '../receipts/data.js';
import { type AgentCommits, collectCommits } from './agent-commits.js';
import { asStored, type Conversions, conversionsOf, isAttributesFile } from './attributes.js';
import { packName } from './git-dir.js';
import { type Counts, countsBy, type IgnoreFiles, isIgnoreFile, mayIgnoreLess } from './ignore-rules.js';
import { clashes, type Edits, editsBetween, type Listing, MODE, type ObjectFormat, sameEntry } from './listing.js';
import { ObjectStore, type StoredTree } from './object-store.js';
import { layChanges } from './overlay.js';
import { onDisk, type RawPath, toRaw, toText } from './raw-path.js';
import { type ScanOptions, type StampedFile, scan, TooLarge } from './scan.js';
import { simpleDiff } from './simple-diff.js';
import { type Protection, protectedAmong } from './split.js';
import { heldObjects, measureGitFolder, stagedPaths } from './workspace-git.js';

/* From a folder to diffs, and back. All of it can run in another thread, so it works on plain data. */

/** A cell's base, and its start tree, which is base after setup. */
export interface Trees {
  /** The folder that holds the start tree. */
  folder: string;
  gitDir: string;
  format: ObjectFormat;
  head: string;
  base: StoredTree;
  start: StoredTree;
  /** Base's. */
  ignoreFiles: IgnoreFiles;
  /** The start tree's. Null if the cell was sealed without conversions. */
  conversions: Conversions | null;
}

/** A workspace as it was when its agent started. Plain JSON. */
export type Stamp = { files: StampedFile[]; tips: string[] };

export interface Reading extends Protection {
  /** Without one, every file is hashed, and the folder is taken to have begun as a checkout of base. */
  stamp?: Stamp;
  /** The arm's own files. They keep the start tree's version. */
  skip?: string[];
  /** Files that are captured although they are ignored, because the oracle adds them. */
  forced?: string[];
  secrets?: string[];
  canary?: string;
  /** Commits that the workspace must not hold. */
  solutions?: string[];
}

export interface Diffs<Patch = Content> {
  full: Patch;
  /** The full diff without the protected paths. */
  source: Patch;
  changed: string[];
  protected: string[];
  /** The size of the source diff. */
  footprint: Footprint;
}

export interface Captured<Patch = Content> extends Diffs<Patch>, AgentCommits {
  holdsSecret: boolean;
  holdsCanary: boolean;
  /** Those of `solutions` that the workspace holds. */
  foreign: string[];
}

/** What the caller on the main thread adds. */
export interface Aids {
  counts?: Counts;
  spend?: (bytes: number) => void;
  /** Is told what each diff was proven to do. */
  remember?: (patch: Content, edits: Edits) => void;
}

const TEXTS = { bytesEach: 256 * 1024, bytes: 32 * IN_MEMORY_BYTES };

const storeOf = ({ gitDir, format }: Trees) => new ObjectStore(gitDir, format);

/** The start of each file's text, for as many files as fit a bound. */
export async function textsOf(store: ObjectStore, listing: Listing, paths: RawPath[], edits?: Edits) {
  const texts = new Map<string, string>();
  let room = TEXTS.bytes;
  const keep = (path: RawPath, content: Content | undefined) => {
    if (!Buffer.isBuffer(content) || room <= 0) return;
    room -= Math.min(content.length, TEXTS.bytesEach);
    texts.set(toText(path), content.toString('utf8', 0, TEXTS.bytesEach));
  };
  for (const path of paths) keep(path, edits?.get(path)?.content);
  const stored = paths.filter((path) => listing.has(path) && !edits?.get(path)?.content);
  const sizes = await store.sizes(stored.map((path) => listing.get(path)?.id ?? ''));
  let total = 0;
  const fitting = stored.filter((_path, index) => {
    const size = sizes[index] ?? 0;
    total += size <= IN_MEMORY_BYTES ? size : 0;
    return size <= IN_MEMORY_BYTES && total <= room;
  });
  for (const [path, file] of await store.read(listing, fitting)) keep(path, file?.content);
  return texts;
}

async function diffsOf(
  trees: Trees,
  scratch: ObjectStore,
  edits: Edits,
  protection: Protection,
  aids: Aids,
): Promise<Diffs> {
  const { listing } = trees.start;
  const paths = [...edits.keys()].sort();
  const rawOf = new Map(paths.map((path) => [toText(path), path]));
  const changed = paths.map(toText);
  const added = new Set(paths.filter((path) => !listing.has(path)).map(toText));
  const written: Listing = new Map([...edits].flatMap(([path, edit]) => (edit ? [[path, edit]] : [])));
  const read = (names: string[]) =>
    textsOf(
      scratch,
      written,
      names.map((name) => rawOf.get(name) ?? ''),
      edits,
    );
  const left = await protectedAmong({ changed, added }, protection, read);
  const allowed: Edits = new Map([...edits].filter(([path]) => !left.has(toText(path))));
  // A protected file stays, so a new file that needs its place, or its folder's, is left out with it.
  for (const { added } of clashes(listing, allowed)) allowed.delete(added);

  const prove = async (some: Edits) => {
    const patch = simpleDiff(trees.folder, listing, some) ?? (await scratch.provenDiff(trees.start, some));
    aids.remember?.(patch, some);
    return patch;
  };
  const full = await prove(edits);
  const source = allowed.size === edits.size ? full : await prove(allowed);
  const footprint = footprintOf(source, allowed.size);
  return { full, source, changed, protected: paths.filter((path) => !allowed.has(path)).map(toText), footprint };
}

/** Whether the start tree's folder has the same ignored file. A copy keeps sizes and times. */
function isFromSetup({ folder }: Trees, path: RawPath, stats: Stats): boolean {
  const original = orNull(() => lstatSync(onDisk(folder, path)));
  return original?.size === stats.size && Math.abs(original.mtimeMs - stats.mtimeMs) < 1;
}

/**
 * What counts is what base's rules do not ignore, and whatever more `git add -A` would take: files that the work's own
 * rules no longer ignore, and files that it added by force.
 */
async function readWork(trees: Trees, scratch: ObjectStore, dir: string, reading: Reading, { spend, ...aids }: Aids) {
  const { format, base, start, ignoreFiles } = trees;
  const counts = aids.counts ?? (await countsBy(ignoreFiles, base.listing.keys()));
  const options: ScanOptions = {
    from: start.listing,
    origin: base.listing,
    stamped: reading.stamp?.files,
    skip: reading.skip?.map((path) => toRaw(join(path).replace(/\/$/, ''))),
    newPath: () => scratch.newPath(),
  };
  const found = scan(dir, { format, counts, spend }, options);
  if (!found.hasIgnored) return found;

  const own = new Map(ignoreFiles);
  for (const [path, edit] of found.edits) {
    if (!isIgnoreFile(path)) continue;
    if (!edit || edit.mode === MODE.link) own.set(path, '');
    else if (Buffer.isBuffer(edit.content)) own.set(path, edit.content.toString());
  }
  const isWider = [...own].some(([path, text]) => mayIgnoreLess(ignoreFiles.get(path) ?? '', text));
  const named = [...stagedPaths(dir, format), ...(reading.forced ?? []).map(toRaw)];
  const forced = named.filter((path) => !start.listing.has(path) && !counts(path, false));
  if (!isWider && forced.length === 0) return found;

  // The agent wrote these patterns, and matching one can take any time.
  if (isWider) spend?.(Number.POSITIVE_INFINITY);
  const alsoCounts = await countsBy(isWider ? own : ignoreFiles, forced);
  const wider: Counts = (path, isFolder) => counts(path, isFolder) || alsoCounts(path, isFolder);
  const wasThere = (path: RawPath, stats: Stats) => !counts(path, false) && isFromSetup(trees, path, stats);
  try {
    return scan(dir, { format, counts: wider, spend }, { ...options, wasThere });
  } catch (error) {
    if (!(error instanceof TooLarge)) throw error;
    return { ...found, notes: [...found.notes, `Files that base ignores were not kept. ${error.message}`] };
  }
}

/** A patch hides text in several ways: it quotes names, signs each line, and compresses both sides of a binary. */
async function searcherOf({ start }: Trees, scratch: ObjectStore, patch: Content, edits: Edits) {
  const paths = [...edits.keys()];
  const old = await scratch.read(start.listing, holdsAny(patch, ['\nGIT binary patch\n']) ? paths : []);
  const contents = [...edits.values(), ...old.values()].flatMap((file) => file?.content ?? []);
  const places = [patch, Buffer.from(paths.join('\0'), 'latin1'), ...contents];
  return (texts: string[]) => places.some((content) => holdsAny(content, texts));
}

/** The work in a folder, as diffs that are proven to reproduce it. Nothing of the folder's is ever run. */
export function captureWork(trees: Trees, dir: string, reading: Reading, aids: Aids = {}): Promise<Captured> {
  const { head, start, conversions } = trees;
  const secrets = reading.secrets?.filter(Boolean) ?? [];
  if (aids.spend) measureGitFolder(dir, packName(head), aids.spend);
  return storeOf(trees).withScratch(async (scratch) => {
    const found = await readWork(trees, scratch, dir, reading, aids);
    const stored = conversions
      ? await asStored(scratch, start.listing, conversions, found.edits)
      : { ...found, notes: [] };
    const diffs = await diffsOf(trees, scratch, stored.edits, reading, aids);
    const holds = await searcherOf(trees, scratch, diffs.full, found.edits);
    const commits = await collectCommits(dir, storeOf(trees), { head, tips: reading.stamp?.tips ?? [], secrets });
    return {
      ...diffs,
      ...commits,
      notes: [...found.notes, ...stored.notes, ...commits.notes],
      holdsSecret: holds(secrets),
      holdsCanary: holds(reading.canary ? [reading.canary] : []),
      foreign: heldObjects(dir, reading.solutions ?? []),
    };
  });
}

/** What a patch does to a listing. Only the edits of a small text patch get their content. */
async function editsOf(scratch: ObjectStore, listing: Listing, patch: Content): Promise<Edits> {
  const applied = await scratch.apply(listing, patch);
  const edits = editsBetween(listing, applied);
  const isSmallText = Buffer.isBuffer(patch) && !patch.includes('\nGIT binary patch\n');
  return isSmallText ? scratch.read(applied, [...edits.keys()]) : edits;
}

/** Restates a patch against base as diffs against the start tree. Where its edit and setup's clash, its own wins. */
export function adoptPatch(trees: Trees, patch: Content, protection: Protection, aids: Aids = {}): Promise<Diffs> {
  const { base, start } = trees;
  return storeOf(trees).withScratch(async (scratch) => {
    const edits = await editsOf(scratch, base.listing, patch);
    for (const [path, edit] of edits) {
      const [original, setUp] = [base.listing.get(path), start.listing.get(path)];
      const hasBoth = trees.conversions && edit && original && setUp && original.id !== setUp.id;
      const merged = hasBoth && (await scratch.merge(edit, original, setUp));
      if (merged) edits.set(path, merged);
      if (sameEntry(edits.get(path), setUp)) edits.delete(path);
    }
    for (const { kept } of clashes(start.listing, edits)) edits.set(kept, null);
    return diffsOf(trees, scratch, edits, protection, aids);
  });
}

/** A captured diff's source diff under other protection. */
export const restateDiff = (trees: Trees, full: Content, protection: Protection): Promise<Diffs> =>
  storeOf(trees).withScratch(async (scratch) =>
    diffsOf(trees, scratch, await editsOf(scratch, trees.start.listing, full), protection, {}),
  );

/** Turns a folder that holds `from` into a checkout of `to`. Ignored files in the way give way. */
export async function checkOutEdits(store: ObjectStore, from: Listing, to: Listing, dir: string, converts: boolean) {
  const edits = editsBetween(from, to);
  if (converts && [...edits.keys()].some(isAttributesFile)) {
    const conversions = [await conversionsOf(store, from), await conversionsOf(store, to)];
    // A fresh clone would write every file by the new attributes.
    if (conversions.some(({ onCheckout }) => onCheckout)) for (const [path, entry] of to) edits.set(path, entry);
  }
  layChanges(dir, edits);
  await store.checkOut(
    to,
    [...edits.keys()].filter((path) => to.has(path)),
    dir,
  );
}

/** Turns a fresh copy of the start tree into the start tree with the patch. */
export const applyDiff = (trees: Trees, dir: string, patch: Content): Promise<void> =>
  storeOf(trees).withScratch(async (scratch) => {
    const { listing } = trees.start;
    await checkOutEdits(scratch, listing, await scratch.apply(listing, patch), dir, trees.conversions !== null);
  });

/** The wanted files that a diff changes, or all of them, with their new content. */
export const changesInDiff = (trees: Trees, patch: Content, wanted?: RawPath[]) =>
  storeOf(trees).withScratch(async (scratch) => {
    const applied = await scratch.apply(trees.start.listing, patch);
    const paths = [...editsBetween(trees.start.listing, applied).keys()];
    return scratch.read(applied, wanted ? paths.filter((path) => wanted.includes(path)) : paths);
  });

const FILE_HEADER = 'diff --git ';

/** A binary file counts as a file with no lines. */
function footprintOf(source: Content, files: number): Footprint {
  const footprint = { files, added: 0, removed: 0 };
  let inHunk = false;
  for (const line of linesIn(source, FILE_HEADER.length)) {
    if (line.startsWith(FILE_HEADER)) inHunk = false;
    else if (!inHunk) inHunk = line.startsWith('@@ ');
    else if (line.startsWith('+')) footprint.added += 1;
    else if (line.startsWith('-')) footprint.removed += 1;
  }
  return footprint;
}

import { createHash } from 'node:crypto';
import type { Content } from '../base/content.js';
import { parentsOf, type RawPath } from './raw-path.js';

export type ObjectFormat = 'sha1' | 'sha256';

export const MODE = { file: '100644', executable: '100755', link: '120000', submodule: '160000' } as const;

export interface Entry {
  mode: string;
  id: string;
}

export interface FileVersion extends Entry {
  content: Buffer;
}

/** Every file of a tree. Two listings are equal exactly when their tree ids are. */
export type Listing = ReadonlyMap<RawPath, Entry>;

/** What turns one listing into another. `null` deletes. */
export type Changes = Map<RawPath, FileVersion | null>;

/** A new version of a file. It has no content if git already stores it. */
export type Edit = Entry & { content?: Content };

/** Changes whose content need not be in memory. */
export type Edits = Map<RawPath, Edit | null>;

const idBytes = (format: ObjectFormat): number => (format === 'sha1' ? 20 : 32);

export const blobId = (format: ObjectFormat, content: Buffer): string =>
  createHash(format).update(`blob ${content.length}\0`).update(content).digest('hex');

export const sameEntry = (a?: Entry | null, b?: Entry | null): boolean => a?.id === b?.id && a?.mode === b?.mode;

export function withChanges(listing: Listing, changes: Edits): Listing {
  const result = new Map(listing);
  for (const [path, file] of changes) {
    if (file) result.set(path, { mode: file.mode, id: file.id });
    else result.delete(path);
  }
  return result;
}

export const differingPaths = (a: Listing, b: Listing): RawPath[] => [
  ...[...a.keys()].filter((path) => !sameEntry(a.get(path), b.get(path))),
  ...[...b.keys()].filter((path) => !a.has(path)),
];

/** What turns `from` into `to`. */
export const editsBetween = (from: Listing, to: Listing): Edits =>
  new Map(differingPaths(from, to).map((path) => [path, to.get(path) ?? null]));

/** Pairs of a new file and a file that stays, where one of them needs the other's path to be a folder. */
export function clashes(listing: Listing, changes: Edits): { added: RawPath; kept: RawPath }[] {
  const added = new Set([...changes.keys()].filter((path) => changes.get(path) && !listing.has(path)));
  if (added.size === 0) return [];
  const stays = (path: RawPath) => listing.has(path) && changes.get(path) !== null;
  const pairs: { added: RawPath; kept: RawPath }[] = [];
  for (const path of added) {
    for (const parent of parentsOf(path)) if (stays(parent)) pairs.push({ added: path, kept: parent });
  }
  for (const path of listing.keys()) {
    for (const parent of parentsOf(path))
      if (added.has(parent) && stays(path)) pairs.push({ added: parent, kept: path });
  }
  return pairs;
}

/*
 * Git's index, version 2 (gitformat-index(5)). Reading and writing it here saves `update-index` and `write-tree`,
 * which would be more than half of the processes of a capture.
 */

const HEADER_BYTES = 12;
const MODE_AT = 24;
const ID_AT = 40;
const MAX_NAME_LENGTH = 0xfff;
/** In version 3, an entry with this flag has two more bytes before its name. */
const EXTENDED = 0x4000;

const nameOffset = (format: ObjectFormat): number => ID_AT + idBytes(format) + 2;

/** An entry ends in one to eight NULs, which pad it to a multiple of eight. */
const entryBytes = (format: ObjectFormat, path: RawPath): number => (nameOffset(format) + path.length + 8) & ~7;

export function encodeIndex(format: ObjectFormat, listing: Listing): Buffer {
  const entries = [...listing].sort(([a], [b]) => (a < b ? -1 : 1));
  const size = entries.reduce((sum, [path]) => sum + entryBytes(format, path), HEADER_BYTES);
  const index = Buffer.alloc(size + idBytes(format));
  index.write('DIRC');
  index.writeUInt32BE(2, 4);
  index.writeUInt32BE(entries.length, 8);
  let at = HEADER_BYTES;
  for (const [path, { mode, id }] of entries) {
    index.writeUInt32BE(Number.parseInt(mode, 8), at + MODE_AT);
    index.write(id, at + ID_AT, 'hex');
    index.writeUInt16BE(Math.min(path.length, MAX_NAME_LENGTH), at + nameOffset(format) - 2);
    index.write(path, at + nameOffset(format), 'latin1');
    at += entryBytes(format, path);
  }
  createHash(format).update(index.subarray(0, size)).digest().copy(index, size);
  return index;
}

export function decodeIndex(format: ObjectFormat, index: Buffer): Listing {
  const version = index.readUInt32BE(4);
  if (version !== 2 && version !== 3) throw new Error(`git wrote an index of version ${version}, not 2 or 3.`);
  const listing = new Map<RawPath, Entry>();
  let at = HEADER_BYTES;
  for (let left = index.readUInt32BE(8); left > 0; left--) {
    const flagsAt = at + nameOffset(format) - 2;
    const nameAt = flagsAt + (index.readUInt16BE(flagsAt) & EXTENDED ? 4 : 2);
    const path = index.toString('latin1', nameAt, index.indexOf(0, nameAt));
    const mode = index.readUInt32BE(at + MODE_AT).toString(8);
    listing.set(path, { mode, id: index.toString('hex', at + ID_AT, flagsAt) });
    at += (nameAt - at + path.length + 8) & ~7;
  }
  return listing;
}

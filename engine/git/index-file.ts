import { createHash } from 'node:crypto';
import { type Entry, idBytes, type Listing, type ObjectFormat } from './listing.js';
import type { RawPath } from './raw-path.js';

/*
 * Git's index, version 2 (gitformat-index(5)). Reading and writing it here saves `update-index` and `write-tree`,
 * which would be more than half of the processes of a capture. Only indexes of the engine's own are read.
 */

const HEADER_BYTES = 12;
const MODE_AT = 24;
const ID_AT = 40;
const MAX_NAME_LENGTH = 0xfff;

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
  if (index.readUInt32BE(4) !== 2) throw new Error(`git wrote an index of version ${index.readUInt32BE(4)}, not 2.`);
  const listing = new Map<RawPath, Entry>();
  let at = HEADER_BYTES;
  for (let left = index.readUInt32BE(8); left > 0; left--) {
    const nameAt = at + nameOffset(format);
    const path = index.toString('latin1', nameAt, index.indexOf(0, nameAt));
    const mode = index.readUInt32BE(at + MODE_AT).toString(8);
    listing.set(path, { mode, id: index.toString('hex', at + ID_AT, nameAt - 2) });
    at += entryBytes(format, path);
  }
  return listing;
}

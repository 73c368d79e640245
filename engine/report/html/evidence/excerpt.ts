import { digestFile, sha256 } from '../../../base/digest.js';
import { readIfPresent } from '../../../base/files.js';
import type { FileRef } from '../../../receipts/data.js';
import type { Store } from '../../../receipts/store.js';
import type { Markup } from '../markup.js';

/** Of a larger file, only this much of each end is read. */
const END_BYTES = 1 << 20;

export interface Excerpt {
  head: string;
  /** Null if `head` is the whole file. */
  tail: string | null;
}

/** A part of a trial's page, and a sentence on what was cut from it. */
export interface Shown {
  markup: Markup;
  cut: string | null;
}

/**
 * The root's own copy of a file, or null if it is not what its receipt lists. `Store.read` would give the original
 * of a withheld file, with its secret.
 */
export function readExcerpt(store: Store, ref: FileRef): Excerpt | null {
  const file = store.path(ref.path);
  const read = readIfPresent(file, 2 * END_BYTES);
  if (!read) return null;
  const { data, size } = read;
  if (data.length === size) return sha256(data) === ref.sha256 ? { head: data.toString(), tail: null } : null;
  if (digestFile(file) !== ref.sha256) return null;
  const tail = readIfPresent(file, END_BYTES, size - END_BYTES)?.data.toString() ?? '';
  return { head: data.toString('utf8', 0, END_BYTES), tail };
}

export const bytesOf = ({ source }: Markup): number => Buffer.byteLength(source);

/** Draws items in order, for as long as they fit in `room` bytes. */
export function fitting<T>(items: Iterable<T>, draw: (item: T) => Markup, room: number): Markup[] {
  const drawn: Markup[] = [];
  let left = room;
  for (const item of items) {
    const markup = draw(item);
    left -= bytesOf(markup);
    if (left < 0) break;
    drawn.push(markup);
  }
  return drawn;
}

import { createHash } from 'node:crypto';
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

export const idBytes = (format: ObjectFormat): number => (format === 'sha1' ? 20 : 32);

export const blobId = (format: ObjectFormat, content: Buffer): string =>
  createHash(format).update(`blob ${content.length}\0`).update(content).digest('hex');

export const sameEntry = (a?: Entry | null, b?: Entry | null): boolean => a?.id === b?.id && a?.mode === b?.mode;

export function withChanges(listing: Listing, changes: Changes): Listing {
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

/** Pairs of a new file and a file that stays, where one of them needs the other's path to be a folder. */
export function clashes(listing: Listing, changes: Changes): { added: RawPath; kept: RawPath }[] {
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

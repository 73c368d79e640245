import { mkdirSync } from 'node:fs';
import { type Content, holdsAny } from '../base/content.js';
import { isDiskFull } from '../base/disk.js';
import { type Edits, type Listing, MODE, sameEntry, withChanges } from './listing.js';
import type { ObjectStore } from './object-store.js';
import { layChanges } from './overlay.js';
import type { RawPath } from './raw-path.js';
import { asNames, CommandError } from './run.js';
import { entryOf } from './scan.js';

/*
 * Attributes such as `eol`, `ident` and `working-tree-encoding` make a file on disk differ from its blob
 * (gitattributes(5)). Git does every such conversion. This file decides when one is possible, so that most trials
 * start no process for it.
 */

/** The conversions that some line of a tree's attributes asks for. */
export interface Conversions {
  lineEndings: boolean;
  ident: boolean;
  encoding: boolean;
  /** Whether a checkout may write anything but the blobs. */
  onCheckout: boolean;
}

export const isAttributesFile = (path: RawPath): boolean => /(^|\/)\.gitattributes$/.test(path);

export function conversionsIn(files: Content[]): Conversions {
  const has = (...words: string[]) => files.some((file) => holdsAny(file, words));
  const [ident, encoding] = [has(' ident', '\tident'), has('working-tree-encoding')];
  return {
    lineEndings: has('text', 'eol=', 'crlf'),
    ident,
    encoding,
    onCheckout: ident || encoding || has('eol=crlf'),
  };
}

export async function conversionsOf(store: ObjectStore, listing: Listing): Promise<Conversions> {
  const files = await store.read(listing, [...listing.keys()].filter(isAttributesFile));
  return conversionsIn([...files.values()].flatMap((file) => file?.content ?? []));
}

/**
 * Turns edits that were read from disk into what `git add` would store. `before` is for the listing's own attributes.
 * If the edits change the attributes, a file that would not be checked out as it was written is stored by the old ones.
 */
export async function asStored(
  scratch: ObjectStore,
  listing: Listing,
  before: Conversions,
  edits: Edits,
): Promise<{ edits: Edits; notes: string[] }> {
  const attributes: Edits = new Map([...edits].filter(([path]) => isAttributesFile(path)));
  await scratch.writeBlobs(attributes);
  const attributed = attributes.size > 0 ? withChanges(listing, attributes) : listing;
  const { lineEndings, ident, encoding } = attributes.size > 0 ? await conversionsOf(scratch, attributed) : before;
  const signs = [...(lineEndings ? ['\r\n'] : []), ...(ident ? ['$Id:'] : [])];
  const candidates = [...edits].filter(
    ([, edit]) => edit?.content && edit.mode !== MODE.link && (encoding || holdsAny(edit.content, signs)),
  );
  if (candidates.length === 0) return { edits, notes: [] };

  const [folder, paths] = [scratch.newPath(), candidates.map(([path]) => path)];
  mkdirSync(folder);
  layChanges(folder, new Map(candidates));
  const index = scratch.writeIndex(attributed);
  try {
    const env = { ...index, GIT_WORK_TREE: folder };
    await scratch.git(['update-index', '--add', '--replace', '-z', '--stdin'], {
      cwd: folder,
      env,
      input: asNames(paths),
    });
  } catch (error) {
    if (!(error instanceof CommandError) || isDiskFull(error)) throw error;
    return { edits, notes: [`Files are kept as written, since git cannot convert them. ${error.words}`] };
  }
  const added = scratch.readIndex(index);
  if (attributes.size > 0) await scratch.checkOut(added, paths, folder);

  const stored = new Map(edits);
  const altered: Edits = new Map();
  for (const [path, edit] of candidates) {
    const entry = added.get(path);
    const comesBack = () => attributes.size === 0 || entryOf(folder, path, scratch.format).id === edit?.id;
    if (sameEntry(entry, listing.get(path))) stored.delete(path);
    else if (!entry || sameEntry(entry, edit)) continue;
    else if (comesBack()) stored.set(path, entry);
    else if (!attributes.has(path)) altered.set(path, edit);
  }
  if (altered.size === 0) return { edits: stored, notes: [] };
  const old = await asStored(scratch, listing, before, altered);
  for (const path of altered.keys()) stored.delete(path);
  return { edits: new Map([...stored, ...old.edits]), notes: old.notes };
}

import { isUtf8 } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { digestFile } from '../../base/digest.js';
import { listInput } from '../inputs.js';
import { inputsDir } from '../snapshot.js';
import type { Study } from '../types.js';
import type { InputReader } from './types.js';

const LARGEST_TEXT = 4 * 1024 * 1024;

/** An input that cannot be read is still compared, by its pin. */
function orNull<T>(read: () => T): T | null {
  try {
    return read();
  } catch {
    return null;
  }
}

const readerOf = (locate: (path: string) => string): InputReader => ({
  list: (key) =>
    orNull(() =>
      listInput(locate(key)).map((entry) => ({ ...entry, sha256: digestFile(join(locate(key), entry.path)) })),
    ),
  text: (path) =>
    orNull(() => {
      const stats = statSync(locate(path));
      const bytes = stats.isFile() && stats.size <= LARGEST_TEXT ? readFileSync(locate(path)) : null;
      return bytes && isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : null;
    }),
});

/** The frozen inputs of a run. */
export const rootReader = (root: string): InputReader => readerOf((path) => join(inputsDir(root), path));

/** A study's inputs as they are on disk now. */
export const studyReader = ({ sources }: Study): InputReader =>
  readerOf((path) => {
    const key = Object.hasOwn(sources, path) ? path : Object.keys(sources).find((key) => path.startsWith(`${key}/`));
    if (key === undefined) throw new Error(`${path} is not an input.`);
    return join(sources[key] as string, path.slice(key.length));
  });

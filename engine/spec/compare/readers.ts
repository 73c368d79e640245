import { isUtf8 } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { orNull } from '../../base/refusal.js';
import { digestedEntries, sourcePathOf } from '../inputs.js';
import { inputsDir } from '../snapshot.js';
import type { Study } from '../types.js';
import type { InputReader } from './types.js';

const LARGEST_TEXT = 4 * 1024 * 1024;

/** An input that cannot be read is still compared, by its pin. */

const readerOf = (locate: (path: string) => string): InputReader => ({
  list: (key) => orNull(() => digestedEntries(locate(key))),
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
export const studyReader = (study: Study): InputReader =>
  readerOf((path) => {
    const file = sourcePathOf(study, path);
    if (file === null) throw new Error(`${path} is not an input.`);
    return file;
  });

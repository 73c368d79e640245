import { linesIn } from '../base/content.js';
import type { Footprint } from '../receipts/data.js';
import type { Diffs } from './baseline.js';

const FILE_HEADER = 'diff --git ';

/** The size of a source diff that the engine made. A binary file counts as a file with no lines. */
export function footprintOf({ source, changed, protected: left }: Omit<Diffs, 'full'>): Footprint {
  const footprint = { files: changed.length - left.length, added: 0, removed: 0 };
  let inHunk = false;
  for (const line of linesIn(source, FILE_HEADER.length)) {
    if (line.startsWith(FILE_HEADER)) inHunk = false;
    else if (!inHunk) inHunk = line.startsWith('@@ ');
    else if (line.startsWith('+')) footprint.added += 1;
    else if (line.startsWith('-')) footprint.removed += 1;
  }
  return footprint;
}

import { lstatSync, readFileSync } from 'node:fs';
import { applyPatch, parsePatch } from 'diff';
import { withOpenFile } from './guarded-read.js';
import { blobId, type Edits, type FileVersion, type Listing, MODE } from './listing.js';
import { onDisk, type RawPath } from './raw-path.js';

/*
 * Where each changed file has one block of lines replaced by other lines, the shortest diff needs no search, and
 * writing and proving it here saves two processes. Everything else is left to git.
 */

const SIMPLE = { files: 16, bytes: 64 * 1024 };

const CONTEXT = 3;
const PLAIN_NAME = /^[\w./@+-]+$/;

/** Null for what needs git's special forms: links, binaries, empty files, and a missing final line feed. */
function linesOf(file: FileVersion | null): string[] | null {
  if (!file) return [];
  const { mode, content } = file;
  if (mode === MODE.link || content.length > SIMPLE.bytes || content.at(-1) !== 0x0a || content.includes(0))
    return null;
  return content.toString('latin1').split('\n').slice(0, -1);
}

function range(first: number, count: number): string {
  if (count === 0) return `${first},0`;
  return count === 1 ? `${first + 1}` : `${first + 1},${count}`;
}

function singleHunk(before: string[], after: string[]): string[] | null {
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && before[head] === after[head]) head++;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const [removed, added] = [before.slice(head, before.length - tail), after.slice(head, after.length - tail)];
  const gone = new Set(removed);
  if (added.some((line) => gone.has(line))) return null;
  const first = Math.max(0, head - CONTEXT);
  const [above, below] = [before.slice(first, head), before.slice(before.length - tail).slice(0, CONTEXT)];
  const context = above.length + below.length;
  const signed = (sign: string, lines: string[]) => lines.map((line) => sign + line);
  return [
    `@@ -${range(first, context + removed.length)} +${range(first, context + added.length)} @@`,
    ...signed(' ', above),
    ...signed('-', removed),
    ...signed('+', added),
    ...signed(' ', below),
  ];
}

function headerOf(before: FileVersion | null, after: FileVersion | null): string[] | null {
  const absent = ({ id }: FileVersion) => '0'.repeat(id.length);
  if (!before) return after && [`new file mode ${after.mode}`, `index ${absent(after)}..${after.id}`];
  if (!after) return [`deleted file mode ${before.mode}`, `index ${before.id}..${absent(before)}`];
  return before.mode === after.mode ? [`index ${before.id}..${after.id} ${after.mode}`] : null;
}

/** The proof: a reader that shares no code with this writer finds the file's name in the patch, and its new content. */
function reproduces(text: string, path: RawPath, before: FileVersion | null, after: FileVersion | null): boolean {
  const [patch, ...others] = parsePatch(text);
  if (!patch || others.length > 0 || (after ? patch.newFileName : patch.oldFileName)?.slice(2) !== path) return false;
  const applied = applyPatch(before?.content.toString('latin1') ?? '', patch, { autoConvertLineEndings: false });
  return after ? applied === after.content.toString('latin1') : patch.isDelete === true && applied === '';
}

/** One file's part of a patch, in git's format. Null if the change is not a simple one. */
function fileDiff(path: RawPath, before: FileVersion | null, after: FileVersion | null): Buffer | null {
  const [header, oldLines, newLines] = [headerOf(before, after), linesOf(before), linesOf(after)];
  const hunk = PLAIN_NAME.test(path) && oldLines && newLines && singleHunk(oldLines, newLines);
  if (!header || !hunk) return null;
  const names = [`--- ${before ? `a/${path}` : '/dev/null'}`, `+++ ${after ? `b/${path}` : '/dev/null'}`];
  const text = [`diff --git a/${path} b/${path}`, ...header, ...names, ...hunk, ''].join('\n');
  return reproduces(text, path, before, after) ? Buffer.from(text, 'latin1') : null;
}

/** The proven patch, if every change is a simple one. `tree` is a folder that holds the files of `from`. */
export function simpleDiff(tree: string, from: Listing, changes: Edits): Buffer | undefined {
  if (changes.size > SIMPLE.files) return undefined;
  const parts: Buffer[] = [];
  for (const path of [...changes.keys()].sort()) {
    const entry = from.get(path);
    let before: FileVersion | null = null;
    if (entry) {
      const place = onDisk(tree, path);
      const stats = lstatSync(place, { throwIfNoEntry: false });
      if (!stats?.isFile() || stats.size > SIMPLE.bytes) return undefined;
      before = { ...entry, content: withOpenFile(place, stats, (fd) => readFileSync(fd)) };
      // An attribute may have converted the file.
      if (blobId(entry.id.length === 40 ? 'sha1' : 'sha256', before.content) !== entry.id) return undefined;
    }
    const edit = changes.get(path);
    const after = edit && Buffer.isBuffer(edit.content) ? { ...edit, content: edit.content } : null;
    const part = (after || !edit) && fileDiff(path, before, after);
    if (!part) return undefined;
    parts.push(part);
  }
  return Buffer.concat(parts);
}

import { appendFileSync, statSync, writeFileSync } from 'node:fs';
import { type Content, IN_MEMORY_BYTES, linesIn } from '../base/content.js';
import { LIMITS } from '../base/limits.js';
import { Redactor } from '../base/redactor.js';
import { threaded } from '../base/thread.js';
import { toText } from './raw-path.js';

export interface FilePatch {
  path: string;
  binary: boolean;
  created: boolean;
  deleted: boolean;
  /** Lines, without their sign and their final line feed. */
  added: string[];
  removed: string[];
  /** The file is too large for all of its lines to be listed. */
  partial?: true;
}

/** The patch does not apply. The message has git's words. */
export class PatchError extends Error {
  override readonly name = 'PatchError';
}

/** Git cannot read back its own header for a path in a folder whose name ends in a space, unless it is quoted. */
export function quoteAmbiguousNames(patch: Buffer): Buffer {
  if (!patch.includes(' /')) return patch;
  const header = /(?<=^|\n)diff --git a\/(?=.* \/)(.+) b\/\1\n/g;
  return Buffer.from(patch.toString('latin1').replace(header, 'diff --git "a/$1" "b/$1"\n'), 'latin1');
}

const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

/** A name as a patch writes it: C-quoted, or bare up to a tab. */
function readName(written: string): string {
  const quoted = /^"((?:[^"\\]|\\.)*)"/s.exec(written)?.[1];
  if (quoted === undefined) return toText(written.replace(/[\t\r].*/s, ''));
  return toText(
    quoted.replace(/\\([0-7]{3}|.)/g, (_all, code: string) =>
      code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code),
    ),
  );
}

const withoutPrefix = (name: string): string => name.slice(name.indexOf('/') + 1);

/** Past these, a reader stops collecting, so that its memory does not grow with the patch. */
interface Bounds {
  /** Characters of one line. The rest of the line is dropped. */
  longest: number;
  /** Lines of one file. A file with more is `partial`. */
  lines: number;
}

const UNBOUNDED: Bounds = { longest: Number.POSITIVE_INFINITY, lines: Number.POSITIVE_INFINITY };

/** Reads the lines of a hunk, given its header. Only the counts tell content from headers. */
function readHunk(header: string, lines: Iterator<string>, file: FilePatch, bounds: Bounds): void {
  const counts = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/.exec(header);
  if (!counts) return;
  let [before, after] = [Number(counts[1] ?? 1), Number(counts[2] ?? 1)];
  while (before > 0 || after > 0) {
    const { done, value: line } = lines.next();
    if (done) return;
    const [sign] = line;
    if (sign === '\\') continue;
    if (sign !== '+') before--;
    if (sign !== '-') after--;
    if (sign !== '+' && sign !== '-') continue;
    if (file.added.length + file.removed.length >= bounds.lines) file.partial = true;
    else file[sign === '+' ? 'added' : 'removed'].push(toText(line.slice(1)));
  }
}

/** The files of a git or plain unified diff, one at a time. A file that becomes a link is deleted and created. */
export function* readPatch(patch: Content, bounds = UNBOUNDED): Generator<FilePatch> {
  const lines = linesIn(patch, bounds.longest);
  const blank = (path: string) => ({ path, binary: false, created: false, deleted: false, added: [], removed: [] });
  let file: FilePatch | undefined;
  let inGitHeader = false;
  let previous = '';
  for (const line of lines) {
    if (line.startsWith('diff --git ')) {
      if (file) yield file;
      // The two names are the same, unless a `rename to` line follows.
      const names = line.slice('diff --git '.length);
      file = blank(withoutPrefix(readName(names.slice((names.length + 1) >> 1))));
      inGitHeader = true;
    } else if (line.startsWith('+++ ') && previous.startsWith('--- ')) {
      const [from, to] = [readName(previous.slice(4)), readName(line.slice(4))];
      if (!inGitHeader || !file) {
        if (file) yield file;
        file = blank(withoutPrefix(to === '/dev/null' ? from : to));
      }
      file.created ||= from === '/dev/null';
      file.deleted ||= to === '/dev/null';
      inGitHeader = false;
    } else if (file && line.startsWith('@@ ')) readHunk(line, lines, file, bounds);
    else if (file && inGitHeader) {
      if (line.startsWith('new file mode ')) file.created = true;
      else if (line.startsWith('deleted file mode ')) file.deleted = true;
      else if (/^(GIT binary patch|Binary files )/.test(line)) file.binary = true;
      else if (/^(rename|copy) to /.test(line)) file.path = readName(line.replace(/^\w+ to /, ''));
      else if (Number(/^literal (\d+)$/.exec(line)?.[1]) > LIMITS.textBytes) file.partial = true;
    }
    previous = line;
  }
  if (file) yield file;
}

export const parsePatch = (patch: Buffer): FilePatch[] => [...readPatch(patch)];

/** A patch without its secrets. A binary part would hide one from the redactor, so of those only the headers stay. */
export const showPatch = threaded('show-patch', (patch: Content, secrets: string[]): Content => {
  const [stream, parts] = [Redactor.of(secrets).stream(), [] as Buffer[]];
  const file = Buffer.isBuffer(patch) ? null : `${patch.file}-shown`;
  if (file) writeFileSync(file, '');
  const put = (bytes: Buffer) => (file ? appendFileSync(file, bytes) : parts.push(bytes));
  let [text, isBinary] = ['', false];
  for (const line of linesIn(patch)) {
    isBinary = line === 'GIT binary patch' || (isBinary && !line.startsWith('diff --git '));
    if (!isBinary) text += `${line}\n`;
    if (text.length < IN_MEMORY_BYTES) continue;
    put(stream.push(Buffer.from(text, 'latin1')));
    text = '';
  }
  put(Buffer.concat([stream.push(Buffer.from(text, 'latin1')), stream.end()]));
  return file ? { file, length: statSync(file).size } : Buffer.concat(parts);
});

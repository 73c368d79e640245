import { toText } from './raw-path.js';

export interface FilePatch {
  path: string;
  binary: boolean;
  created: boolean;
  deleted: boolean;
  /** Lines, without their sign and their final line feed. */
  added: string[];
  removed: string[];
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

function startFile(files: FilePatch[], path: string): FilePatch {
  const file = { path, binary: false, created: false, deleted: false, added: [], removed: [] };
  files.push(file);
  return file;
}

/** Reads the hunk whose header is at `at`, and returns its last line. Only the counts tell content from headers. */
function readHunk(lines: string[], at: number, file: FilePatch): number {
  const counts = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/.exec(lines[at] ?? '');
  if (!counts) return at;
  let [before, after] = [Number(counts[1] ?? 1), Number(counts[2] ?? 1)];
  let last = at;
  while ((before > 0 || after > 0) && last + 1 < lines.length) {
    const line = lines[++last] ?? '';
    if (line.startsWith('\\')) continue;
    if (line.startsWith('+')) file.added.push(toText(line.slice(1)));
    else before--;
    if (line.startsWith('-')) file.removed.push(toText(line.slice(1)));
    else after--;
  }
  return last;
}

/** The files of a git or plain unified diff. A file that becomes a link shows as a deletion and a creation. */
export function parsePatch(patch: Buffer): FilePatch[] {
  const lines = patch.toString('latin1').split('\n');
  const files: FilePatch[] = [];
  let inGitHeader = false;
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] ?? '';
    const file = files.at(-1);
    if (line.startsWith('diff --git ')) {
      // The two names are the same, unless a `rename to` line follows.
      const names = line.slice('diff --git '.length);
      startFile(files, withoutPrefix(readName(names.slice((names.length + 1) >> 1))));
      inGitHeader = true;
    } else if (line.startsWith('--- ') && lines[at + 1]?.startsWith('+++ ')) {
      const [from, to] = [readName(line.slice(4)), readName((lines[++at] ?? '').slice(4))];
      const named = inGitHeader && file ? file : startFile(files, withoutPrefix(to === '/dev/null' ? from : to));
      named.created ||= from === '/dev/null';
      named.deleted ||= to === '/dev/null';
      inGitHeader = false;
    } else if (file && line.startsWith('@@ ')) at = readHunk(lines, at, file);
    else if (file && inGitHeader) {
      if (line.startsWith('new file mode ')) file.created = true;
      else if (line.startsWith('deleted file mode ')) file.deleted = true;
      else if (/^(GIT binary patch|Binary files )/.test(line)) file.binary = true;
      else if (/^(rename|copy) to /.test(line)) file.path = readName(line.replace(/^\w+ to /, ''));
    }
  }
  return files;
}

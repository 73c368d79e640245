import { diffArrays } from 'diff';
import { isCoreFile } from './lines.js';
import { isInlineTest } from './nodes.js';
import { type Node, parse, type Source } from './parser.js';

/** A text file before and after a change. It is null where the file does not exist. */
export interface ChangedFile {
  path: string;
  before: string | null;
  after: string | null;
}

/** A run of changed lines. Lines count from 0, and keep their endings. */
export interface Hunk {
  oldLine: number;
  line: number;
  removed: string[];
  added: string[];
}

export interface ParsedFile extends ChangedFile {
  hunks: Hunk[];
  /** The file after the change. Null if it is gone, or has no grammar. */
  source: Source | null;
  oldSource: Source | null;
  /** The line of an offset into `after`. */
  lineAt(offset: number): number;
  /** Whether a node starts on a line that the change adds. */
  isNew(node: Node): boolean;
}

/** Replaces a range of a text. */
export interface Edit {
  start: number;
  end: number;
  text: string;
}

/** New contents by path. Null deletes a file. */
export type Files = Record<string, string | null>;

const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

/** The offset at which each line starts, and then the end of the text. */
export function lineStarts(text: string): number[] {
  let offset = 0;
  return [0, ...linesOf(text).map((line) => (offset += line.length))];
}

/** Makes the edits. Of two that overlap, the first wins. */
export function applyEdits(text: string, edits: Edit[]): string {
  let [result, at] = ['', 0];
  for (const edit of edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    if (edit.start < at) continue;
    result += text.slice(at, edit.start) + edit.text;
    at = edit.end;
  }
  return result + text.slice(at);
}

/** A file with more changed lines than this counts as rewritten, since comparing it would take long. */
const MOST_EDITS = 4000;

function hunksOf(before: string, after: string): Hunk[] {
  const [old, now] = [linesOf(before), linesOf(after)];
  const bare = (lines: string[]) => lines.map((line) => line.trimEnd());
  const parts = diffArrays(bare(old), bare(now), { maxEditLength: MOST_EDITS });
  if (!parts) return [{ oldLine: 0, line: 0, removed: old, added: now }];
  const hunks: Hunk[] = [];
  let [oldLine, line] = [0, 0];
  let hunk: Hunk | null = null;
  for (const { added, removed, count } of parts) {
    if (!added && !removed) hunk = null;
    else if (!hunk) {
      hunk = { oldLine, line, removed: [], added: [] };
      hunks.push(hunk);
    }
    if (hunk && added) hunk.added = now.slice(line, line + count);
    if (hunk && removed) hunk.removed = old.slice(oldLine, oldLine + count);
    if (!added) oldLine += count;
    if (!removed) line += count;
  }
  return hunks;
}

async function parseFile(file: ChangedFile): Promise<ParsedFile> {
  const { path, before, after } = file;
  const hunks = hunksOf(before ?? '', after ?? '');
  const starts = lineStarts(after ?? '');
  const added = new Set(hunks.flatMap(({ line, added }) => added.map((_, index) => line + index)));
  const lineAt = (offset: number) => {
    let [low, high] = [0, starts.length - 1];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if ((starts[middle] as number) <= offset) low = middle;
      else high = middle;
    }
    return low;
  };
  return {
    ...{ path, before, after, hunks, lineAt },
    source: after === null ? null : await parse(path, after),
    oldSource: before === null ? null : await parse(path, before),
    isNew: (node) => added.has(lineAt(node.start)),
  };
}

export const parseChange = (files: ChangedFile[]): Promise<ParsedFile[]> => Promise.all(files.map(parseFile));

/** A changed file of the solution that was parsed. */
export type CodeFile = ParsedFile & { source: Source };

/** The files that can be varied. One that is not UTF-8 cannot, since it would not be written back as it was. */
export function codeFilesOf(files: ParsedFile[]): CodeFile[] {
  return files.filter(
    (file): file is CodeFile => file.source !== null && isCoreFile(file.path) && !file.source.text.includes('\ufffd'),
  );
}

/** The nodes that start on added lines, outside inline tests. */
export function newNodes(file: CodeFile): Node[] {
  const tests = file.source.nodes.filter(isInlineTest);
  const isInTest = (node: Node) => tests.some(({ start, end }) => node.start >= start && node.start < end);
  return file.source.nodes.filter((node) => file.isNew(node) && !isInTest(node));
}

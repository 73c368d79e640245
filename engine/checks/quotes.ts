import { codeLines, implementationIn, isSourceFile } from './source-lines.js';

export { isSubstantive } from './source-lines.js';

/** One file of the oracle's source diff. Lines carry no diff marker. */
export interface ChangedFile {
  path: string;
  added: string[];
  removed: string[];
}

export interface SourceLine {
  path: string;
  line: string;
}

/** Shorter lines turn up in unrelated packages by chance. */
const TELLTALE_LENGTH = 24;

/**
 * Text as tokens between single spaces, so that layout, the kind of quote, semicolons and braces hide nothing,
 * while `a + b` is still not found in `data + bias`.
 */
function tokensOf(text: string): string {
  const tokens = text.replace(/["`]/g, "'").match(/[\p{L}\d_$]+|[^\s;{}\\]/gu) ?? [];
  return ` ${tokens
    .join(' ')
    .replace(/ , (?=[)\]])| [,:]$/g, ' ')
    .trim()} `;
}

/** The prompt as it is, and with the markers of a diff, a quotation or a numbered listing taken off its lines. */
function readingsOf(prompt: string): string[] {
  const unquoted = prompt.replace(/^[ \t]*(?:>[ \t]?)+/gm, '');
  const patched = unquoted.replace(/^[ \t]*-.*$/gm, '').replace(/^[ \t]*\+/gm, '');
  const unmarked = unquoted.replace(/^[ \t]*(?:\d+[:|]?[ \t]|[-+*#]|\/\/)/gm, '');
  return [...new Set([prompt, unquoted, patched, unmarked])].map(tokensOf);
}

/** The oracle's new implementation lines. A line that it only moves or indents is not new. */
function newImplementation(files: ChangedFile[]): SourceLine[] {
  const sources = files.filter(({ path }) => isSourceFile(path));
  const oldLines = sources.flatMap(({ path, removed }) => codeLines(removed, path));
  const whole = new Set(oldLines.flatMap((old) => [old, implementationIn(old)]).map(tokensOf));
  const removed = tokensOf(oldLines.join('\n'));
  return sources.flatMap(({ path, added }) => {
    const lines = new Set(codeLines(added, path).map(implementationIn).filter(Boolean));
    // A short line inside a removed one can be the fix itself, as when `return a + b + 1` loses its `+ 1`.
    const isOld = (line: string) =>
      whole.has(tokensOf(line)) || (line.length >= 40 && removed.includes(tokensOf(line)));
    return [...lines].filter((line) => !isOld(line)).map((line) => ({ path, line }));
  });
}

/** The implementation lines of the oracle that the prompt quotes, and that base does not already have. */
export function quotedImplementation(
  prompt: string,
  files: ChangedFile[],
  baseText: (path: string) => string = () => '',
): SourceLine[] {
  const readings = readingsOf(prompt);
  const oldLines = files.flatMap(({ path, removed }) => codeLines(removed, path).map(tokensOf));
  return newImplementation(files).filter(({ path, line }) => {
    const wanted = tokensOf(line);
    if (!readings.some((reading) => reading.includes(wanted))) return false;
    // A prompt may show the faulty line, even if the fix is a part of it.
    const faulty = oldLines.filter((old) => old.includes(wanted));
    const quotes = (reading: string) =>
      faulty.reduce((text, old) => text.replaceAll(old, ' … '), reading).includes(wanted);
    if (!readings.some(quotes)) return false;
    return !codeLines(baseText(path).split('\n'), path).some((old) => tokensOf(implementationIn(old)) === wanted);
  });
}

/** The oracle's distinctive new lines, longest first, each as it stands in its file but for indent and comment. */
export function telltaleLines(files: ChangedFile[]): SourceLine[] {
  return newImplementation(files)
    .filter(({ line }) => line.replace(/\s/g, '').length >= TELLTALE_LENGTH)
    .sort((a, b) => b.line.length - a.line.length);
}

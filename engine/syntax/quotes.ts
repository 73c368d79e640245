import { lineStarts, type ParsedFile } from './change.js';
import { hasHead, headEnd, isPureDeclaration } from './declarations.js';
import { isSourceFile, isTrivial, unparsedLines } from './lines.js';
import {
  isAnnotation,
  isBareString,
  isBlock,
  isComment,
  isFunction,
  isImport,
  isReturn,
  isString,
  isThrow,
  makesError,
  ofType,
} from './nodes.js';
import type { Node, Source } from './parser.js';

export interface SourceLine {
  path: string;
  line: string;
}

/** A line without its comments, and the part of that which implements something. Either may be empty. */
export interface CodeLine {
  code: string;
  implementation: string;
}

/** What a character is a part of. A task may state all but `CODE`, and a `HEAD` is cut off the code that follows it. */
const [CODE, STATABLE, HEAD, COMMENT] = [0, 1, 2, 3];

const isChoice = ofType('ternary_expression conditional_expression if_expression match_expression');

/** Tests compare messages exactly, so a prompt has to give them. */
function isMessage(node: Node): boolean {
  const value = isReturn(node) ? node.all().find(makesError) : node;
  if (!value || !(isThrow(value) || makesError(value)) || value.end < node.end - 1) return false;
  const parts = node.all();
  return parts.some(isString) && !parts.some((part) => isChoice(part) || isFunction(part));
}

/** `export { a }`, `module.exports = { a, b }` or `__all__ = […]`. */
function isExportList(node: Node): boolean {
  if (node.type === 'export_statement') return !node.child('declaration') && /^[\w\s{},*;$.]+$/.test(node.text);
  if (node.type !== 'expression_statement') return false;
  return /^__all__\b|^(?:module\.)?exports[\w.]*\s*=[\w\s{},:;$.]+$/.test(node.text);
}

function rolesOf({ nodes, text }: Source): Uint8Array {
  const roles = new Uint8Array(text.length);
  for (const node of nodes) {
    const { start, end } = node;
    if (isComment(node) || isBareString(node)) roles.fill(COMMENT, start, end);
    else if (roles[start] === STATABLE || roles[start] === COMMENT) continue;
    else if (isImport(node) && node.type === 'variable_declarator') roles.fill(STATABLE, node.parent?.start, end);
    else if (isImport(node) || isExportList(node) || isAnnotation(node) || isMessage(node))
      roles.fill(STATABLE, start, end);
    else if (isString(node) && roles[start] === CODE) roles.fill(STATABLE, start, end);
    else if (isPureDeclaration(node)) roles.fill(HEAD, text.lastIndexOf('\n', start) + 1, end);
    else if (hasHead(node)) {
      // `const half = (n) => n / 2` is read as one statement.
      const head = text.slice(start, headEnd(node));
      const isOneStatement =
        isFunction(node) && node.child('body') && !isBlock(node.child('body')) && !/\n\s*$/.test(head);
      const from = text.lastIndexOf('\n', start) + 1;
      const isAfterCode = /[(;{]/.test(text.slice(from, start));
      if (!isOneStatement || head.includes('\n')) roles.fill(HEAD, isAfterCode ? start : from, start + head.length);
    }
  }
  return roles;
}

function parsedLines(source: Source): CodeLine[] {
  const { text } = source;
  const roles = rolesOf(source);
  const starts = lineStarts(text);
  return starts.slice(0, -1).map((start, index) => {
    let [from, to] = [start, starts[index + 1] as number];
    const isBlank = (at: number) => roles[at] === COMMENT || /\s/.test(text[at] as string);
    while (from < to && isBlank(from)) from++;
    while (to > from && isBlank(to - 1)) to--;
    const code = text.slice(from, to);
    while (from < to && (roles[from] === HEAD || isBlank(from))) from++;
    let hasCode = false;
    for (let at = from; at < to && !hasCode; at++)
      hasCode = roles[at] === CODE && /[\p{L}\d]/u.test(text[at] as string);
    const rest = text.slice(from, to);
    const body = rest === code ? code : rest.replace(/^\{\s*|\s*\};?$/g, '');
    return { code, implementation: hasCode && !isTrivial(body) ? body : '' };
  });
}

/** A file's lines at base, and those that the change removes and adds. */
function readFile({ path, before, after, source, oldSource, hunks }: ParsedFile) {
  const old = oldSource ? parsedLines(oldSource) : unparsedLines(before ?? '', path);
  const now = source ? parsedLines(source) : unparsedLines(after ?? '', path);
  return {
    path,
    old,
    removed: hunks.flatMap(({ oldLine, removed }) => old.slice(oldLine, oldLine + removed.length)),
    added: hunks.flatMap(({ line, added }) => now.slice(line, line + added.length)),
  };
}
type ReadFile = ReturnType<typeof readFile>;

const readFiles = (files: ParsedFile[]) => files.filter(({ path }) => isSourceFile(path)).map(readFile);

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
function newImplementation(files: ReadFile[]): SourceLine[] {
  const oldLines = files.flatMap(({ removed }) => removed);
  const whole = new Set(oldLines.flatMap(({ code, implementation }) => [code, implementation]).map(tokensOf));
  const removed = tokensOf(oldLines.map(({ code }) => code).join('\n'));
  // A short line inside a removed one can be the fix itself, as when `return a + b + 1` loses its `+ 1`.
  const isOld = (line: string) => whole.has(tokensOf(line)) || (line.length >= 40 && removed.includes(tokensOf(line)));
  return files.flatMap(({ path, added }) => {
    const lines = new Set(added.map(({ implementation }) => implementation).filter(Boolean));
    return [...lines].filter((line) => !isOld(line)).map((line) => ({ path, line }));
  });
}

/** Returns a function that finds the oracle's implementation lines in a prompt, except those that base has. */
export function quoteFinder(change: ParsedFile[]): (prompt: string) => SourceLine[] {
  const files = readFiles(change);
  const oldLines = files.flatMap(({ removed }) => removed.map(({ code }) => tokensOf(code)));
  const atBase = new Map(
    files.map(({ path, old }) => [path, new Set(old.map((line) => tokensOf(line.implementation)))]),
  );
  const lines = newImplementation(files).filter(({ path, line }) => !atBase.get(path)?.has(tokensOf(line)));
  return (prompt) => {
    const readings = readingsOf(prompt);
    return lines.filter(({ line }) => {
      const wanted = tokensOf(line);
      if (!readings.some((reading) => reading.includes(wanted))) return false;
      // A prompt may show the faulty line, even if the fix is a part of it.
      const faulty = oldLines.filter((old) => old.includes(wanted));
      return readings.some((reading) =>
        faulty.reduce((text, old) => text.replaceAll(old, ' … '), reading).includes(wanted),
      );
    });
  };
}

/** Shorter lines turn up in unrelated packages by chance. */
const DISTINCTIVE_LENGTH = 24;

/** The oracle's distinctive new lines, longest first, each as it stands in its file but for indent and comment. */
export function distinctiveLines(change: ParsedFile[]): SourceLine[] {
  return newImplementation(readFiles(change))
    .filter(({ line }) => line.replace(/\s/g, '').length >= DISTINCTIVE_LENGTH)
    .sort((a, b) => b.line.length - a.line.length);
}

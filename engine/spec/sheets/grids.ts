import { isUtf8 } from 'node:buffer';
import { parse } from 'csv-parse/sync';
import { isRecord, parseJson, valueAt } from '../../base/json.js';
import { messageOf } from '../../base/refusal.js';
import { listOf } from '../../base/text.js';

/* Text as lines of cells, before any header is known. */

export interface Line {
  line: number;
  cells: string[];
}

/** Spreadsheets save UTF-8, UTF-16 with a mark, or Windows-1252. */
export function decode(bytes: Buffer): string {
  const marked = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)];
  return new TextDecoder(marked ?? (isUtf8(bytes) ? 'utf-8' : 'windows-1252')).decode(bytes).replace(/\r\n?/g, '\n');
}

export const DELIMITERS = [',', ';', '\t', '|'];

/** Throws csv-parse's error, with its `lines`, for a quote that is never closed. */
export function csvGrid(text: string, delimiter: string): Line[] {
  const options = { delimiter, info: true, relax_column_count: true, relax_quotes: true, ltrim: delimiter !== '\t' };
  const records = parse(text, options) as unknown as { record: string[]; info: { lines: number } }[];
  return records.map(({ record, info }) => ({
    line: info.lines - (record.join('').match(/\n/g)?.length ?? 0),
    cells: record.map((cell) => cell.trim()),
  }));
}

const unstyled = (cell: string) => cell.trim().replace(/^(\*\*|__|`)([^*`]*)\1$/, '$2');

/** The rows of every table in a Markdown text. */
export const markdownGrid = (text: string): Line[] =>
  text.split('\n').flatMap((written, index) => {
    const cells = written
      .trim()
      .replace(/^\||(?<!\\)\|$/g, '')
      .split(/(?<!\\)\|/)
      .map((cell) => unstyled(cell.replaceAll('\\|', '|')));
    const isRule = cells.every((cell) => /^:?-+:?$/.test(cell));
    return cells.length < 2 || isRule ? [] : { line: index + 1, cells };
  });

const LIST_ITEM =
  /^\s*(?:[-*+]\s+(?:\[.\]\s+)?)?[*`]*([\p{L}\d][\p{L}\d._-]*?)[*`.):]*[\s–—-]+[*`[(]*(\p{L}+)[*`\]):]*(?:[\s–—-]+(.*))?$/u;

/** A list such as `- 12. MUST do this`: an id, one of `words`, and text that may go on in indented lines. */
export function markdownList(text: string, words: readonly string[]): Line[] {
  const lines: Line[] = [];
  let open: Line | undefined;
  for (const [index, written] of text.split('\n').entries()) {
    const [, id = '', word = '', rest = ''] = LIST_ITEM.exec(written) ?? [];
    const isBullet = /^\s*([-*+]|\d+[.)])\s/.test(written);
    // An item without a known word is kept, so that it is refused and not lost.
    if (isBullet) {
      const known = words.some((wanted) => wanted.toLowerCase() === word.toLowerCase());
      open = { line: index + 1, cells: known ? [id, word, rest.trim()] : [id || written.trim(), '', written.trim()] };
      lines.push(open);
    } else if (open && /^\s+\S/.test(written)) open.cells[2] += ` ${written.trim()}`;
    else open = undefined;
  }
  return lines;
}

interface AnyTable {
  columns: string[];
  rows: string[][];
  /** What could not be read. The rest still is. */
  problem: string | null;
}

function shown(value: unknown): string {
  if (Array.isArray(value)) return value.map(shown).join(', ');
  return isRecord(value) ? JSON.stringify(value) : String(value ?? '');
}

function fromNdjson(text: string): AnyTable {
  const lines = text.split('\n').map((line, index) => ({ line, number: index + 1, value: parseJson(line) }));
  const records = lines.map(({ value }) => value).filter(isRecord);
  const bad = lines
    .filter(({ line, value }) => line.trim() !== '' && !isRecord(value))
    .map(({ number }) => `${number}`);
  const columns = [...new Set(records.flatMap(Object.keys))];
  return {
    columns,
    rows: records.map((record) => columns.map((name) => shown(valueAt(record, name)))),
    problem: bad.length > 0 ? `Left out, for not being a JSON object: line ${listOf(bad)}.` : null,
  };
}

function fromCsv(text: string): AnyTable {
  const [header = ''] = text.trimStart().split('\n', 1);
  const [delimiter = ','] = DELIMITERS.toSorted((a, b) => header.split(b).length - header.split(a).length);
  try {
    const [columns = [], ...rows] = csvGrid(text, delimiter).flatMap(({ cells }) =>
      cells.some(Boolean) ? [cells] : [],
    );
    const width = rows.reduce((widest, row) => Math.max(widest, row.length), columns.length);
    const padded = (cells: string[]) => Array.from({ length: width }, (_, index) => cells[index] ?? '');
    return { columns: padded(columns), rows: rows.map(padded), problem: null };
  } catch (error) {
    return { columns: [], rows: [], problem: `It is not valid CSV: ${messageOf(error)}.` };
  }
}

/** A table whose columns nobody declared: one JSON object a line, or CSV with a header. */
export function readAnyTable(bytes: Buffer): AnyTable {
  const text = decode(bytes);
  return text.trimStart().startsWith('{') ? fromNdjson(text) : fromCsv(text);
}

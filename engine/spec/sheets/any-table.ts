import { isRecord, parseJson } from '../../base/json.js';
import { messageOf } from '../../base/refusal.js';
import { listOf } from '../../base/text.js';
import { csvGrid, DELIMITERS, decode } from './grids.js';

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
    rows: records.map((record) => columns.map((name) => shown(Object.hasOwn(record, name) ? record[name] : null))),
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

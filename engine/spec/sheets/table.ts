import { extname } from 'node:path';
import { unguarded } from '../../base/csv.js';
import { messageOf, type Problem, Refusal } from '../../base/refusal.js';
import { listOf } from '../../base/text.js';
import type { Node } from '../source/node.js';
import { parseYaml } from '../source/parse.js';
import { csvGrid, DELIMITERS, decode, type Line, markdownGrid, markdownList } from './grids.js';
import type { Complain, Row } from './types.js';

export interface Layout<C extends string> {
  /** Each column's other headings, in lower case. The first is the key of a YAML map. */
  columns: Record<C, string[]>;
  required: C[];
  /** The values of the second column, by which a Markdown list is read. */
  words?: readonly string[];
}

const normal = (heading: string) =>
  heading
    .toLowerCase()
    .replace(/[\s_-]+/g, ' ')
    .trim();

function rowOf<C extends string>({ columns }: Layout<C>, headings: string[], { line, cells }: Line): Row<C> {
  const values = Object.entries<string[]>(columns).map(([name, others]) => {
    const found = [name, ...others].map((heading) => cells[headings.indexOf(heading)]).find(Boolean) ?? '';
    return [name, unguarded(found)];
  });
  return { line, values: Object.fromEntries(values) };
}

/** The rows under the first line that has every required heading, or null if none has. */
function underHeader<C extends string>(grid: Line[], layout: Layout<C>, complain: Complain): Row<C>[] | null {
  const isHeader = (headings: string[]) =>
    layout.required.every((name) => [name, ...layout.columns[name]].some((heading) => headings.includes(heading)));
  const rows: Row<C>[] = [];
  let headings: string[] | null = null;
  for (const { line, cells } of grid) {
    if (isHeader(cells.map(normal))) headings = cells.map(normal);
    else if (!headings || cells.every((cell) => cell === '')) continue;
    else if (cells.slice(headings.length).some(Boolean)) {
      const message = `This row has ${cells.length} values, but the header has ${headings.length}.`;
      complain(line, message, 'Put text that holds the separator in double quotes, or write \\| in Markdown.');
    } else rows.push(rowOf(layout, headings, { line, cells }));
  }
  return headings && rows;
}

function fromCsv<C extends string>(text: string, layout: Layout<C>, complain: Complain): Row<C>[] | null {
  let failure: unknown;
  for (const delimiter of DELIMITERS) {
    try {
      const rows = underHeader(csvGrid(text, delimiter), layout, complain);
      if (rows) return rows;
    } catch (error) {
      failure ??= error;
    }
  }
  if (!failure) return null;
  complain(Object(failure).lines ?? 1, `This is not valid CSV: ${messageOf(failure)}.`, 'Close the quote.');
  return [];
}

function fromMarkdown<C extends string>(text: string, layout: Layout<C>, complain: Complain): Row<C>[] | null {
  const rows = underHeader(markdownGrid(text), layout, complain);
  if (rows || !layout.words) return rows;
  const list = markdownList(text, layout.words);
  return list.length === 0 ? null : list.map((line) => rowOf(layout, Object.keys(layout.columns), line));
}

const textOf = (node: Node) => (node.kind === 'scalar' && node.value !== null ? node.text.trim() : '');

/** A list of maps, alone or under one key, or a map from the first column to the rest. */
function fromYaml<C extends string>(text: string, layout: Layout<C>, complain: Complain): Row<C>[] | null {
  const problems: Problem[] = [];
  let top: Node | undefined;
  try {
    top = parseYaml(text, { name: '', dir: '', depth: 0 }, problems);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
  }
  for (const { line = 1, message, remedy = '' } of problems) complain(line, message, remedy);
  if (!top) return [];
  const [first = '', second = ''] = Object.keys(layout.columns);
  const entry = (node: Node, key?: string) => {
    const fields: [string, Node][] = node.kind === 'map' ? [...node.entries] : [[second, node]];
    const cells = [...fields.map(([, value]) => textOf(value)), key ?? ''];
    return rowOf(layout, [...fields.map(([name]) => normal(name)), first], { line: node.place.line, cells });
  };
  if (top.kind === 'scalar') return null;
  if (top.kind === 'list') return top.items.map((node) => entry(node));
  const listed = [...top.entries.values()].flatMap((node) => (node.kind === 'list' ? node.items : []));
  return listed.length > 0
    ? listed.map((node) => entry(node))
    : [...top.entries].map(([key, node]) => entry(node, key));
}

const READERS = { yaml: fromYaml, yml: fromYaml, json: fromYaml, md: fromMarkdown, markdown: fromMarkdown };

/** Reads a table in CSV, YAML or Markdown, as the file's name says. */
export function readTable<C extends string>(file: string, bytes: Buffer, layout: Layout<C>, complain: Complain) {
  const read = READERS[extname(file).slice(1).toLowerCase() as keyof typeof READERS] ?? fromCsv;
  const rows = read(decode(bytes), layout, complain);
  if (rows) return rows;
  const remedy = /\.(xlsx?|ods)$/i.test(file) ? 'Save it as CSV.' : 'Add a row with those headings, above the others.';
  complain(1, `There is no header with the columns ${listOf(layout.required)}.`, remedy);
  return [];
}

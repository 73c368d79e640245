import { oneLine } from '../base/text.js';
import { trialKey } from '../receipts/state.js';
import { verdictsOf } from '../scoring/results/amendments.js';
import { armsOf, type NamedArm } from '../scoring/results/arms.js';
import type { Results } from '../scoring/results/schema.js';
import { MEANS } from '../scoring/results/tallies.js';
import { endingOf } from './format.js';
import { type Column, type Table, tableOf, textOf } from './table.js';
import { rateColumns } from './tables/arms.js';
import { caughtOf, concernsTable, rejectedTable } from './tables/cells.js';
import { amountsTable } from './tables/comparisons.js';
import { decisionTable, goalIn } from './tables/decision.js';
import { metricMeansTable } from './tables/measures.js';
import { scoresTable } from './tables/scores.js';
import { isUnresolved } from './tables/trials.js';
import { meanEntries, splitTable } from './tables/usage.js';
import { scopeOf } from './view.js';

const MAX_ROWS = 20;
const MIN_ROOM = 30;
const STYLES = { bold: 1, dim: 2, yellow: 33 };

type Paint = (style: keyof typeof STYLES, text: string) => string;

/** The closing summary of `run`, `admit` and `status`. It has no final newline. */
export function renderSummary(results: Results, { color, width }: { color: boolean; width?: number }): string {
  const paint: Paint = (style, text) => (color ? `\x1b[${STYLES[style]}m${text}\x1b[0m` : text);
  const admitOnly = results.run.mode === 'admit';
  const { soundCells } = results;
  const tables = [
    admitOnly ? admittedTable(results) : ratesTable(results),
    scoresTable(results),
    amountsTable(results, { brief: true, maxRows: MAX_ROWS }),
    decisionTable(results),
    splitTable(results, 'Role'),
    metricMeansTable(results, MAX_ROWS),
    rejectedTable(results, MAX_ROWS),
    concernsTable(results, MAX_ROWS),
    unresolvedTable(results),
  ];
  const blocks = [
    [paint('dim', oneLine(`${results.study.name}: ${results.status}${admitOnly ? '' : `, ${scopeOf(results)}`}`))],
    ...tables.map((table) => (table ? layOut(table, paint, width) : [])),
    [
      ...(results.question && !admitOnly ? [wrap('', results.question, width)] : []),
      paint('bold', wrap('', results.answer, width)),
      // One that does not stand is among the caveats.
      ...(soundCells && soundCells.stands !== false ? [wrap('', soundCells.answer, width)] : []),
      ...verdictsOf(results).map((verdict) => wrap('', `Verdict: ${verdict}`, width)),
    ],
    results.caveats.map((caveat) => paint('yellow', '!') + wrap('! ', caveat, width).slice(1)),
  ];
  return paragraphs(blocks);
}

/** What `decide` prints. It has no final newline. */
export function renderDecision(results: Results, width?: number): string {
  const table = decisionTable(results);
  const blocks = [
    [wrap('', results.answer, width)],
    [wrap('Goal: ', `${goalIn(results)}.`, width)],
    table ? plainTable(table) : [],
    results.caveats.map((caveat) => wrap('! ', caveat, width)),
  ];
  return paragraphs(blocks);
}

function ratesTable(results: Results): Table | null {
  if (results.trials.length === 0 || results.scoring?.scoredOnly) return null;
  const arms = armsOf(results);
  const headings = { tokens: 'Tokens/trial', seconds: 'Time/trial', cost: 'Cost/trial' };
  const means = MEANS.filter((key) => arms.some((arm) => arm.mean[key] !== null)).map(
    (key): Column<NamedArm> => [headings[key], meanEntries[key]],
  );
  return tableOf(arms, [...rateColumns, ...means]);
}

const admittedTable = ({ cells }: Results): Table | null =>
  tableOf(
    cells.filter((cell) => cell.admitted),
    [
      ['Admitted cell', (cell) => cell.id],
      ['Must start passing', (cell) => String(cell.failToPass.length)],
      ['Must keep passing', (cell) => String(cell.passToPass.length)],
      ['Wrong variants caught', caughtOf],
      ['Tolerated failures', (cell) => (cell.tolerated.length > 0 ? String(cell.tolerated.length) : '')],
    ],
    MAX_ROWS,
  );

const unresolvedTable = ({ trials }: Results): Table | null =>
  tableOf(
    trials.filter(isUnresolved),
    [
      ['Trial', trialKey],
      ['Outcome', endingOf],
      ['Detail', ({ detail }) => oneLine(detail ?? '', 400)],
    ],
    MAX_ROWS,
  );

/** Groups of lines, with a blank line between them. An empty group is left out. */
export const paragraphs = (blocks: string[][]): string =>
  blocks.flatMap((lines) => lines.join('\n') || []).join('\n\n');

/** A table in columns, without colour. */
export const plainTable = (table: Table): string[] => layOut(table, (_style, text) => text);

/** `text` after `lead`, broken between words to fit a terminal's width. A longer word, such as a path, stays whole. */
function wrap(lead: string, text: string, width = 0): string {
  const room = width - lead.length;
  if (room < MIN_ROOM) return lead + oneLine(text);
  const lines = oneLine(text).match(new RegExp(`\\S.{0,${room - 1}}(?= |$)|\\S+`, 'g')) ?? [];
  return lead + lines.join(`\n${' '.repeat(lead.length)}`);
}

function layOut({ head, rows, cut }: Table, paint: Paint, width?: number): string[] {
  const grid = [head, ...rows].map((row) => row.map((entry) => oneLine(textOf(entry))));
  const widths = head.map((_, column) => Math.max(...grid.map((row) => row[column]?.length ?? 0)));
  const lines = grid.map((row) => {
    const lead = row.slice(0, -1).map((text, column) => `${text.padEnd(widths[column] ?? 0)}  `);
    return wrap(lead.join(''), row.at(-1) ?? '', width).trimEnd();
  });
  if (cut > 0) lines.push(`… and ${cut} more, in results.json`);
  return lines.map((line, index) => (index === 0 ? paint('bold', line) : line));
}

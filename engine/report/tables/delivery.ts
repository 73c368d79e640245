import { describeItem } from '../../adapters/treatment.js';
import { oneLine } from '../../base/text.js';
import { groupBy } from '../../scoring/results/group.js';
import type { Results } from '../../scoring/results/schema.js';
import { type Table, tableOf } from '../table.js';

/** `3 of 4`, and how often the agent did not say. */
function tally(answers: (boolean | null)[]): string {
  const unknown = answers.filter((answer) => answer === null).length;
  if (unknown === answers.length) return 'unknown';
  const share = `${answers.filter(Boolean).length} of ${answers.length - unknown}`;
  return unknown > 0 ? `${share}, ${unknown} unknown` : share;
}

/** For each instruction file, skill and MCP server of an arm: in how many trials it was loaded, and used. */
export function deliveryTable({ trials }: Results): Table | null {
  const rows = [...groupBy(trials, ({ arm }) => arm)].flatMap(([arm, own]) =>
    [
      ...groupBy(
        own.flatMap(({ delivered }) => delivered),
        describeItem,
      ),
    ].map(([item, reports]) => ({ arm, item, reports })),
  );
  return tableOf(rows, [
    ['Arm', ({ arm }) => arm],
    ['Set for it', ({ item }) => oneLine(item, 120)],
    ['Loaded', ({ reports }) => tally(reports.map(({ loaded }) => loaded))],
    ['Used', ({ reports }) => (reports[0]?.kind === 'instructions' ? '' : tally(reports.map(({ used }) => used)))],
  ]);
}

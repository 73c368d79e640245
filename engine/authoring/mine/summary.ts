import { oneLine, plural } from '../../base/text.js';
import { escapeMarkdown, markdownTable } from '../../report/markdown-text.js';
import { type Table, tableOf } from '../../report/table.js';
import type { Mined } from './types.js';

export const SUMMARY = 'mining.md';
export const SUMMARY_TITLE = '# How this study was mined';

const SKIPPED: Record<string, string> = {
  'no-source': 'no source',
  'no-tests': 'source but no test file',
  'other-paths': 'nothing under --path',
};

export const keptTable = ({ cells }: Mined): Table | null =>
  tableOf(
    cells,
    [
      ['Cell', ({ id }) => id],
      ['Date', ({ date }) => date.slice(0, 10)],
      ['Lines', ({ lines }) => String(lines)],
      ['Difficulty', ({ tags }) => tags.difficulty ?? ''],
      ['Must start passing', ({ failToPass }) => String(failToPass)],
      ['Must keep passing', ({ passToPass }) => String(passToPass)],
      ['Suite', ({ tags }) => tags.suite ?? ''],
      ['Prompt', ({ tags }) => tags.prompt ?? ''],
    ],
    cells.length,
  );

export const droppedTable = (dropped: Mined['dropped'], width?: number): Table | null =>
  tableOf(
    dropped,
    [
      ['Dropped', ({ id }) => id],
      ['Reason', ({ reason }) => reason],
      ['Detail', ({ detail }) => oneLine(detail, width)],
    ],
    dropped.length,
  );

/** What was looked at, and what ended the search. */
export function tally({ cells, added, dropped, skipped, ended }: Mined): string {
  const others = Object.entries(skipped).map(([reason, count]) => `${count} changed ${SKIPPED[reason] ?? reason}`);
  const endings = {
    count: 'The search ended at --count.',
    tries: 'The search ended at --tries; raise it to look further.',
    history: 'There are no more candidates within the limits.',
    signal: 'The search was stopped.',
  };
  const kept = `Kept ${cells.length} of ${plural(cells.length + dropped.length, 'candidate')}${added < cells.length ? `, ${added} of them in this search` : ''}.`;
  return [kept, ...(others.length > 0 ? [`Of the other changes, ${others.join(', ')}.`] : []), endings[ended]].join(
    ' ',
  );
}

/** What a study of this size can show. */
export function detectableGapNote({ total, detectableGap }: Mined): string[] {
  if (detectableGap === null) return [];
  return [
    `With ${plural(total, 'cell')} and one repeat, a study of two agents can detect a gap of about ${Math.round(detectableGap * 100)} points between their pass rates. To detect a smaller one, run mine again with a higher --count, which adds to this study.`,
  ];
}

export function summaryMarkdown(mined: Mined): string {
  const notes = mined.cells.flatMap(({ id, notes: own }) => own.map((note) => ({ id, note })));
  const sections: [string, Table | null][] = [
    ['Kept', keptTable(mined)],
    [
      'Worth a look',
      tableOf(
        notes,
        [
          ['Cell', ({ id }) => id],
          ['Note', ({ note }) => note],
        ],
        notes.length,
      ),
    ],
    ['Dropped', droppedTable(mined.dropped)],
  ];
  const tables = sections.flatMap(([title, table]) => (table ? [`## ${title}`, markdownTable(table)] : []));
  return `${[SUMMARY_TITLE, ...[tally(mined), ...detectableGapNote(mined), ...mined.caveats].map(escapeMarkdown), ...tables].join('\n\n')}\n`;
}

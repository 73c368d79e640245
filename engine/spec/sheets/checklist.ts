import { choiceOf } from '../../base/text.js';
import { showValue } from '../finding.js';
import { suggest } from '../suggest.js';
import { type Layout, readTable } from './table.js';
import { type Complain, type Item, LEVELS, MARKS, type Mark, type Row } from './types.js';

const ID = ['item id', '#', 'no', 'no.', 'number', 'item'];

/** Ids match in any letter case. */
export const idKey = (id: string): string => id.normalize().toLowerCase();

/** The word of `words` that was meant, in any letter case. */
export function wordOf<W extends string>(
  words: readonly W[],
  what: string,
  typed: string,
  line: number,
  complain: Complain,
) {
  const word = words.find((known) => known.toLowerCase() === typed.toLowerCase());
  const message = typed === '' ? `This row has no ${what}.` : `${showValue(typed)} is not a known ${what}.`;
  if (!word) complain(line, message, `Write ${choiceOf(words)}.`);
  return word;
}

/** Leaves out, with a complaint, a row with no id or with that of an earlier row. */
function* withUniqueIds<R extends Row<'id'>>(rows: R[], what: string, complain: Complain): Iterable<R> {
  const lines = new Map<string, number>();
  for (const row of rows) {
    const { id } = row.values;
    const earlier = lines.get(idKey(id));
    if (id === '') complain(row.line, `This ${what} has no id.`, 'Give it one.');
    else if (earlier === undefined) yield row;
    else
      complain(row.line, `Duplicate ${what} ${showValue(id)}: it is already on line ${earlier}.`, 'Keep one of them.');
    lines.set(idKey(id), earlier ?? row.line);
  }
}

const CHECKLIST: Layout<'id' | 'level' | 'text' | 'cell'> = {
  columns: { id: ID, level: ['priority'], text: ['requirement', 'description', 'item'], cell: [] },
  required: ['id', 'level', 'text'],
  words: LEVELS,
};

export function itemsOf(rows: Row<keyof typeof CHECKLIST.columns>[], cells: string[], complain: Complain): Item[] {
  return [...withUniqueIds(rows, 'item', complain)].flatMap(({ line, values: { id, text, cell, level: typed } }) => {
    const level = wordOf(LEVELS, 'level', typed, line, complain);
    if (text === '') complain(line, `The item ${showValue(id)} has no text.`, 'Say what must hold.');
    if (cell && !cells.includes(cell))
      complain(line, `There is no cell ${showValue(cell)}.`, suggest(cell, cells, 'cells'));
    return { id, level: level ?? 'MUST', text, ...(cell && { cell }) };
  });
}

export const readChecklist = (file: string, bytes: Buffer, cells: string[], complain: Complain): Item[] =>
  itemsOf(readTable(file, bytes, CHECKLIST, complain), cells, complain);

export const MARK_SHEET: Layout<'id' | 'mark' | 'note' | 'cause'> = {
  columns: {
    id: ID,
    mark: ['status', 'result'],
    note: ['notes', 'evidence', 'reason', 'comment'],
    cause: ['root cause'],
  },
  required: ['id', 'mark'],
  words: MARKS,
};
export type MarkRow = Row<keyof typeof MARK_SHEET.columns>;

/** A row with a blank mark leaves its item unmarked. */
export function marksOf(rows: MarkRow[], items: Item[], complain: Complain): Mark[] {
  const known = new Map(items.map(({ id }) => [idKey(id), id]));
  return [...withUniqueIds(rows, 'mark', complain)].flatMap(({ line, values }) => {
    const id = known.get(idKey(values.id));
    if (id === undefined) {
      complain(line, `The checklist has no item ${showValue(values.id)}.`, 'Correct the id, or remove the row.');
      return [];
    }
    const mark = values.mark === '' ? undefined : wordOf(MARKS, 'mark', values.mark, line, complain);
    if (mark === 'excluded' && values.note === '' && values.cause === '')
      complain(line, `The item ${showValue(id)} is excluded with no reason.`, 'Give the reason as its note.');
    const evidence = values.note || (mark === 'excluded' ? values.cause : '');
    return mark ? { id, mark, evidence, cause: values.cause || null } : [];
  });
}

import { listInReply } from '../../agents/reply.js';
import { isRecord } from '../../base/json.js';
import { listOf, oneLine } from '../../base/text.js';
import { itemsOf, marksOf } from '../../spec/sheets/checklist.js';
import type { Complain, Item, Mark } from '../../spec/sheets/types.js';

/* Each throws, in words for the judge, what makes a reply unusable. */

const LONGEST_TEXT = 1000;

const refuse: Complain = (entry, message, remedy) => {
  throw new Error(`in entry ${entry}: ${message} ${remedy}`);
};

const entriesIn = (reply: string, key: string) =>
  listInReply(reply, key).map((entry, index) => ({
    line: index + 1,
    read: (name: string) => {
      const value = isRecord(entry) ? entry[name] : null;
      return typeof value === 'string' || typeof value === 'number' ? oneLine(String(value), LONGEST_TEXT) : '';
    },
  }));

export function marksInReply(reply: string, items: Item[]): Mark[] {
  const rows = entriesIn(reply, 'marks').map(({ line, read }) => ({
    line,
    values: { id: read('id'), mark: read('mark'), note: read('evidence'), cause: read('cause') },
  }));
  const marks = marksOf(rows, items, refuse);
  const lacking = items.filter(({ id }) => !marks.some((mark) => mark.id === id && mark.evidence !== ''));
  if (lacking.length > 0) throw new Error(`it has no mark with evidence for ${listOf(lacking.map(({ id }) => id))}.`);
  return marks;
}

export function itemsInReply(reply: string): Item[] {
  const rows = entriesIn(reply, 'items').map(({ line, read }) => ({
    line,
    values: { id: String(line), level: read('level'), text: read('text'), cell: '' },
  }));
  if (rows.length === 0) throw new Error('its list of items is empty.');
  return itemsOf(rows, [], refuse);
}

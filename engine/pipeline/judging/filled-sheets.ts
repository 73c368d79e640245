import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { invalid, messageOf, type Problem, Refusal } from '../../base/refusal.js';
import { oneLine } from '../../base/text.js';
import { now } from '../../base/time.js';
import { submit } from '../../receipts/inbox.js';
import type { Entry } from '../../receipts/receipt.js';
import { questionOf } from '../../scoring/framework/marks.js';
import { groupBy } from '../../scoring/results/group.js';
import { MARK_SHEET, marksOf } from '../../spec/sheets/checklist.js';
import { complainer } from '../../spec/sheets/read.js';
import { type Layout, readTable } from '../../spec/sheets/table.js';
import type { Item, Row } from '../../spec/sheets/types.js';
import { currentUser } from '../root/approve.js';
import { publish } from '../root/publish.js';
import { openTrees, SHEET } from './people.js';

type Column = keyof typeof MARK_SHEET.columns | 'text' | 'tree';
const EXPORTED: Layout<Column> = {
  columns: { ...MARK_SHEET.columns, text: [], tree: [] },
  required: ['id', 'mark', 'tree'],
};

/** What a spreadsheet takes for a number or a date, and saves in another form: `1.10`, `007`, `3-4`, `DEC-1`. */
const REWRITTEN = /^(?![1-9]\d{0,9}$)(\d[\d.,:/e-]*|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W?\d+)$/i;

/** The row of such an item is known by its text. */
function withItsId(row: Row<Column>, items: Item[]): Row<Column> {
  const [item, another] = items.filter(({ text }) => oneLine(text) === oneLine(row.values.text));
  return item && !another && REWRITTEN.test(item.id) ? { ...row, values: { ...row.values, id: item.id } } : row;
}

/** A folder stands for the sheets that `marks export` wrote there. */
function sheetsAt(path: string): string[] {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [path];
  if (existsSync(join(path, SHEET))) return [join(path, SHEET)];
  const found = readdirSync(path)
    .sort()
    .map((name) => join(path, name, SHEET))
    .filter(existsSync);
  return found.length > 0 ? found : [join(path, SHEET)];
}

function readSheet(file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    throw invalid(`${file} cannot be read: ${messageOf(error)}.`, `Name a ${SHEET} that "marks export" wrote.`);
  }
}

/** Takes all of the sheets, or none of them. */
export async function importMarks(root: string, files: string[], { author = currentUser() }: { author?: string }) {
  const { spec, trees } = openTrees(root);
  const problems: Problem[] = [];
  const entries = files.flatMap(sheetsAt).flatMap((file) => {
    const complain = complainer(file, problems);
    const rows = readTable(file, readSheet(file), EXPORTED, complain);
    return [...groupBy(rows, ({ values }) => values.tree.toLowerCase())].flatMap(([code, own]) => {
      const tree = trees.find((known) => known.code === code);
      if (!tree) {
        const remedy = 'Leave the "tree" column as it was, and import into the root that the sheet came from.';
        complain(own[0]?.line ?? 1, `${root} has no tree "${code}".`, remedy);
        return [];
      }
      const marks = marksOf(
        own.map((row) => withItsId(row, tree.items)),
        tree.items,
        complain,
      );
      const answered = tree.items.filter(({ id }) => marks.some((mark) => mark.id === id));
      const asked = Object.fromEntries(answered.map((item) => [item.id, questionOf(spec, 'person', item)]));
      const data = { role: 'person' as const, author, asked, marks, problem: null };
      const entry = { type: 'marked', at: now(), ...tree.id, attempt: tree.attempt.attempt, data } satisfies Entry;
      return marks.length > 0 ? entry : [];
    });
  });
  if (problems.length > 0) throw new Refusal('invalid', problems);
  if (entries.length === 0) throw invalid('No row has a mark.', 'Fill in the "mark" column, and save the sheet.');
  await submit(root, entries, publish);
  return { trees: entries.length, marks: entries.reduce((count, { data }) => count + data.marks.length, 0) };
}

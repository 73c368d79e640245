import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { BOM, toCsv } from '../base/csv.js';
import { digestJson } from '../base/digest.js';
import { isFolder, isWithin } from '../base/files.js';
import { groupBy } from '../base/lists.js';
import { codeOf, invalid, messageOf, type Problem, Refusal, unmet } from '../base/refusal.js';
import { oneLine } from '../base/text.js';
import { now } from '../base/time.js';
import { Baseline } from '../git/baseline.js';
import { layChanges } from '../git/overlay.js';
import { submit } from '../receipts/inbox.js';
import type { Entry } from '../receipts/receipt.js';
import { type AttemptState, type TrialId, trialIdOf, trialKey } from '../receipts/state.js';
import { Store } from '../receipts/store.js';
import { blindChanges } from '../run/blinding.js';
import { markable, taskOf } from '../run/judges.js';
import { openRoot, publish } from '../run/root.js';
import { itemsOfCell, NO_SHEETS, questionOf } from '../scoring/framework/marks.js';
import { MARK_SHEET, marksOf } from '../spec/sheets/checklist.js';
import { complainer } from '../spec/sheets/read.js';
import { type Layout, readTable } from '../spec/sheets/table.js';
import type { Item, Row } from '../spec/sheets/types.js';
import { inputsDir } from '../spec/snapshot.js';
import { CANARY } from '../workspace/frozen-study.js';
import { type PreparedCell, preparedCells, sealedIn } from '../workspace/prepared-cell.js';
import { withTempFolder } from '../workspace/temp-folder.js';
import { currentUser, isChosen } from './request.js';

/* Marking by people: blinded trees and sheets go out, and filled sheets come back. */

const SHEET = 'marks.csv';

interface Tree {
  /** Only the root can tell which trial it stands for. */
  code: string;
  id: TrialId;
  attempt: AttemptState;
  items: Item[];
}

/** The trees that can be marked, in the order of their codes, so that their order says nothing either. */
function openTrees(root: string) {
  const { spec, state } = openRoot(root);
  const store = new Store(root);
  const salt = readFileSync(store.path(CANARY), 'utf8');
  const trees = [...state.trials.values()].map(trialIdOf).flatMap((id): Tree[] => {
    const [attempt, items] = [markable(state, id), itemsOfCell(spec, state.started?.sheets ?? NO_SHEETS, id.cell)];
    const code = `tree-${digestJson([salt, trialKey(id), attempt?.captured?.full.sha256]).slice(0, 10)}`;
    return attempt && items.length > 0 ? [{ code, id, attempt, items }] : [];
  });
  if (trees.length === 0)
    throw unmet(`${root} has nothing to mark.`, 'Marks need a finished trial, and a "checklist" in "scoring".');
  return { spec, state, store, trees: trees.sort((a, b) => (a.code < b.code ? -1 : 1)) };
}

/** A cell's start tree, without running its setup. */
async function baselineOf(store: Store, cell: PreparedCell, dir: string): Promise<Baseline> {
  const baseline = await Baseline.create(sealedIn(store, cell), dir);
  await baseline.freeze(store.read(cell.setup));
  return baseline;
}

/** Writes, for each trial, a folder with its blinded tree, the task and a sheet to fill in. */
export async function exportMarks(root: string, { out, ...wanted }: Partial<TrialId> & { out: string }) {
  const { spec, state, store, trees } = openTrees(root);
  const chosen = trees.filter(({ id }) => isChosen(wanted, id));
  if (chosen.length === 0) throw unmet('No finished trial matches.', `"fairtrial status ${root}" lists the trials.`);
  if (isWithin(store.root, resolve(out))) throw invalid('The root names the arms, so --out must lie outside it.');
  try {
    mkdirSync(out, { recursive: true });
  } catch (error) {
    throw unmet(`${out} cannot be made a folder (${codeOf(error)}).`, 'Choose another --out.');
  }
  if (readdirSync(out).length > 0) throw unmet(`${out} is not empty.`, 'Choose another --out.');

  const cells = preparedCells(store, state);
  await withTempFolder(async (temp) => {
    for (const [cell, own] of groupBy(chosen, ({ id }) => id.cell)) {
      const baseline = await baselineOf(store, cells.get(cell) as PreparedCell, temp.newPath());
      const prompt = spec.cells.find(({ id }) => id === cell)?.prompt ?? '';
      const plan = typeof prompt === 'string' ? prompt : readFileSync(join(inputsDir(root), prompt.file), 'utf8');
      for (const { code, attempt, items } of own) {
        const full = attempt.captured ? store.read(attempt.captured.full) : Buffer.alloc(0);
        mkdirSync(join(out, code), { recursive: true });
        await baseline.copyTo(resolve(out, code, 'tree'), { git: false });
        layChanges(resolve(out, code, 'tree'), await blindChanges(spec, baseline, full, taskOf(plan, items)));
        const rows = items.map(({ id, level, text }) => [id, level, text, '', '', '', code]);
        const head = ['id', 'level', 'text', 'mark', 'evidence', 'cause', 'tree'];
        writeFileSync(join(out, code, SHEET), BOM + toCsv([head, ...rows]));
        writeFileSync(join(out, code, 'task.txt'), plan);
      }
    }
  });
  return { trees: chosen.map(({ code }) => join(out, code)) };
}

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
  if (!isFolder(path)) return [path];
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

import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { orNull, type Problem, Refusal } from '../../base/refusal.js';
import { showValue } from '../finding.js';
import { criteriaOf, writtenAccounts } from '../scoring.js';
import { inputsDir } from '../snapshot.js';
import type { InputFile, Spec } from '../types.js';
import { idKey, MARK_SHEET, marksOf, readChecklist } from './checklist.js';
import { readJournal } from './journal.js';
import { readTable } from './table.js';
import type { Complain, Sheets } from './types.js';

const PROBLEMS_IN_A_FILE = 20;

/** Adds a sheet's problems to `problems`. One mistake on every row is not listed for every row. */
export function complainer(file: string, problems: Problem[]): Complain {
  let count = 0;
  return (line, message, remedy) => {
    count += 1;
    if (count <= PROBLEMS_IN_A_FILE) problems.push({ file, line, message, remedy, rule: 'sheets-can-be-read' });
    if (count === PROBLEMS_IN_A_FILE + 1)
      problems.push({ file, line, message: 'There are more problems from here on.' });
  };
}

/** Reads every checklist, mark sheet and journal of a study. A file that is missing is left to its pin. */
export function readSheets(spec: Spec, pathOf: (input: string) => string): { sheets: Sheets; problems: Problem[] } {
  const problems: Problem[] = [];
  let complete = true;
  function readAll<T>(inputs: (InputFile | undefined)[], read: (file: string, bytes: Buffer, complain: Complain) => T) {
    const files = new Set(inputs.flatMap((input) => input?.file ?? []));
    const entries = [...files].flatMap((file) => {
      const bytes = orNull(() => readFileSync(pathOf(file)));
      if (bytes === null) {
        complete = false;
        return [];
      }
      const near = relative('', pathOf(file));
      return [[file, read(file, bytes, complainer(near.startsWith('..') ? pathOf(file) : near, problems))] as const];
    });
    return Object.fromEntries(entries);
  }

  const cells = spec.cells.map(({ id }) => id);
  const homes = new Map<string, string>();
  const named = criteriaOf(spec).map(({ checklist }) => checklist);
  const checklists = readAll(named, (file, bytes, complain) => {
    const before = problems.length;
    const items = readChecklist(file, bytes, cells, complain);
    if (items.length === 0 && problems.length === before) complain(1, 'The checklist has no item.', 'Add one.');
    // A mark names only its item, so an id may stand in one checklist only.
    for (const { id } of items) {
      const home = homes.get(idKey(id));
      if (home) complain(1, `The item ${showValue(id)} is in ${home} too.`, 'Give one of them another id.');
      homes.set(idKey(id), file);
    }
    return items;
  });

  const items = Object.values(checklists).flat();
  const accounts = writtenAccounts(spec).map(({ account }) => account);
  // Against a checklist that could not be read, every id would be unknown.
  const sheets = complete && (problems.length === 0 || items.length > 0) ? accounts.map(({ marks }) => marks) : [];
  const marks = readAll(sheets, (file, bytes, complain) =>
    marksOf(readTable(file, bytes, MARK_SHEET, complain), items, complain),
  );
  const journals = readAll(
    accounts.map(({ journal }) => journal),
    readJournal,
  );
  return { sheets: { checklists, marks, journals }, problems };
}

/** The sheets of a root's snapshot. */
export function frozenSheets(spec: Spec, root: string): Sheets {
  const { sheets, problems } = readSheets(spec, (input) => join(inputsDir(root), input));
  if (problems.length > 0) throw new Refusal('invalid', problems);
  return sheets;
}

import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { BOM, toCsv } from '../../base/csv.js';
import { digestJson } from '../../base/digest.js';
import { isWithin } from '../../base/files.js';
import { codeOf, invalid, unmet } from '../../base/refusal.js';
import { makeWorkFolder, randomName } from '../../base/scratch.js';
import { Baseline } from '../../git/baseline.js';
import { layChanges } from '../../git/overlay.js';
import { removeTree } from '../../git/tree-copy.js';
import { tryLock } from '../../receipts/lock.js';
import { type AttemptState, type TrialId, trialKey } from '../../receipts/state.js';
import { Store } from '../../receipts/store.js';
import { itemsOfCell, NO_SHEETS } from '../../scoring/framework/marks.js';
import { groupBy } from '../../scoring/results/group.js';
import type { Item } from '../../spec/sheets/types.js';
import { inputsDir } from '../../spec/snapshot.js';
import { CANARY } from '../bench/canary.js';
import { type PreparedCell, preparedCells } from '../bench/prepared-cell.js';
import { isChosen } from '../root/approve.js';
import { openRoot } from '../root/publish.js';
import { blindChanges } from './blinding.js';
import { markable, taskOf } from './judges.js';

export const SHEET = 'marks.csv';

interface Tree {
  /** Only the root can tell which trial it stands for. */
  code: string;
  id: TrialId;
  attempt: AttemptState;
  items: Item[];
}

/** The trees that can be marked, in the order of their codes, so that their order says nothing either. */
export function openTrees(root: string) {
  const { spec, state } = openRoot(root);
  const store = new Store(root);
  const salt = readFileSync(store.path(CANARY), 'utf8');
  const trees = [...state.trials.values()].flatMap(({ cell, arm, repeat }): Tree[] => {
    const id = { cell, arm, repeat };
    const [attempt, items] = [markable(state, id), itemsOfCell(spec, state.started?.sheets ?? NO_SHEETS, cell)];
    const code = `tree-${digestJson([salt, trialKey(id), attempt?.captured?.full.sha256]).slice(0, 10)}`;
    return attempt && items.length > 0 ? [{ code, id, attempt, items }] : [];
  });
  if (trees.length === 0)
    throw unmet(`${root} has nothing to mark.`, 'Marks need a finished trial, and a "checklist" in "scoring".');
  return { spec, state, store, trees: trees.sort((a, b) => (a.code < b.code ? -1 : 1)) };
}

/** A cell's start tree, without running its setup. */
async function baselineOf(store: Store, { sealed, setup }: PreparedCell, dir: string): Promise<Baseline> {
  const files = { pack: store.verified(sealed.pack), index: store.verified(sealed.index) };
  const baseline = await Baseline.create({ ...sealed, ...files }, dir);
  await baseline.freeze(store.read(setup));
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
  const scratch = makeWorkFolder('benches', randomName());
  tryLock(scratch);
  try {
    for (const [cell, own] of groupBy(chosen, ({ id }) => id.cell)) {
      const baseline = await baselineOf(store, cells.get(cell) as PreparedCell, join(scratch, cell));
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
  } finally {
    await removeTree(scratch);
  }
  return { trees: chosen.map(({ code }) => join(out, code)) };
}

import { existsSync, mkdirSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { isWithin } from '../../base/files.js';
import { invalid, messageOf, unmet } from '../../base/refusal.js';
import { listOf, plural } from '../../base/text.js';
import { Store } from '../../receipts/store.js';
import { openRoot } from '../../run/root.js';
import { buildResults } from '../../scoring/results/build.js';
import type { Results } from '../../scoring/results/schema.js';
import { suggest } from '../../spec/suggest.js';
import { writeTrajectories } from './atif.js';
import { trialsAsCsv } from './csv.js';
import { toJunit } from './junit.js';
import { toPredictions } from './predictions.js';
import type { Exported, ExportOptions } from './types.js';

type Root = ReturnType<typeof openRoot>;

function armsOf(results: Results, { format, arms = [], repeat }: ExportOptions): string[] {
  const all = Object.keys(results.arms);
  const stranger = arms.find((arm) => !all.includes(arm));
  if (stranger !== undefined) throw invalid(`The run has no arm "${stranger}".`, suggest(stranger, all, 'arms'));
  const { repeats } = results.run;
  if ((repeat ?? 1) > repeats) throw invalid(`The run has ${plural(repeats, 'repeat')}, so there is no #${repeat}.`);
  if (format !== 'swebench') return arms.length > 0 ? arms : all;

  // Choosing for the user would publish one of several results without saying so.
  const chosen = arms.length > 0 ? arms : all.filter((arm) => results.arms[arm]?.kind !== 'control');
  if (chosen.length !== 1)
    throw invalid('A file of predictions holds one arm.', `Name one of ${listOf(all, 12)} with --arm.`);
  if (repeat === undefined && repeats > 1)
    throw invalid('A file of predictions holds one repeat.', `Name one from 1 to ${repeats} with --repeat.`);
  return chosen;
}

function emptyFolder(root: string, { format, out }: ExportOptions): string {
  if (out === undefined) throw invalid(`The format ${format} is a folder of files.`, 'Name a new folder with --out.');
  if ([resolve(root), realpathSync(root)].some((folder) => isWithin(folder, resolve(out))))
    throw invalid(`${out} is in the root, which an export only reads.`, 'Choose another --out.');
  if (existsSync(out) && (!statSync(out).isDirectory() || readdirSync(out).length > 0))
    throw invalid(`${out} is not an empty folder.`, 'Choose a new or empty folder with --out.');
  try {
    mkdirSync(out, { recursive: true });
  } catch (error) {
    throw unmet(`${out} cannot be made: ${messageOf(error)}.`, 'Choose another --out.');
  }
  return resolve(out);
}

async function exportTasks(root: string, { spec, state }: Root, options: ExportOptions): Promise<Exported> {
  if (options.arms?.length || options.repeat)
    throw invalid('--arm and --repeat would have no effect: a Harbor task holds no trials.');
  const { writeHarborTasks } = await import('./harbor.js');
  return writeHarborTasks(spec, new Store(root), state, emptyFolder(root, options));
}

function exportTrials(root: string, { state }: Root, results: Results, options: ExportOptions): Exported {
  const { format, repeat, diff } = options;
  // A file of no tests would pass for a green one.
  if (results.trials.length === 0)
    throw unmet(`The run in ${root} has no trial to export.`, 'It only ran the gates, or they admitted no cell.');
  const arms = armsOf(results, options);
  const trials = results.trials.filter(
    (trial) => arms.includes(trial.arm) && trial.repeat === (repeat ?? trial.repeat),
  );
  if (format === 'swebench') return toPredictions(new Store(root), state, trials, diff ?? 'source');
  if (format === 'atif') return writeTrajectories(new Store(root), state, results, trials, emptyFolder(root, options));
  return { text: (format === 'csv' ? trialsAsCsv : toJunit)(results, trials), trials: trials.length, notes: [] };
}

/** A run's trials or cells in another tool's format, from its receipts. The root is only read. */
export async function exportRun(root: string, options: ExportOptions): Promise<Exported> {
  const { format, diff } = options;
  if (diff && format !== 'swebench') throw invalid(`--diff would have no effect: ${format} holds no diffs.`);
  const opened = openRoot(root);
  const results = buildResults(opened.spec, opened.state);
  const exported =
    format === 'harbor' ? await exportTasks(root, opened, options) : exportTrials(root, opened, results, options);
  const rejected = results.cells.filter(({ admitted }) => admitted === false).map(({ id }) => id);
  const notes = [
    ...(results.status === 'complete' ? [] : [`The run is ${results.status}.`]),
    ...(rejected.length > 0 ? [`Left out, since the gates rejected them: ${listOf(rejected)}.`] : []),
  ];
  return { ...exported, notes: [...notes, ...exported.notes] };
}

import { invalid, unmet } from '../../base/refusal.js';
import { listOf, plural } from '../../base/text.js';
import { Store } from '../../receipts/store.js';
import { openRoot } from '../../run/root.js';
import { buildResults } from '../../scoring/results/build.js';
import type { Results } from '../../scoring/results/schema.js';
import { suggest } from '../../spec/suggest.js';
import { trialsAsCsv } from './csv.js';
import { toJunit } from './junit.js';
import { toPredictions } from './predictions.js';
import { EXPORT_FORMATS, type Exported, type ExportOptions } from './types.js';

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

/** A run's trials in another tool's format, from its receipts. The root is only read. */
export function exportRun(root: string, options: ExportOptions): Exported {
  const { format, repeat, diff } = options;
  if (!EXPORT_FORMATS.includes(format))
    throw invalid(`There is no format "${format}".`, suggest(String(format), [...EXPORT_FORMATS], 'formats'));
  if (diff && format !== 'swebench') throw invalid(`--diff would have no effect: ${format} holds no diffs.`);
  const { spec, state } = openRoot(root);
  const results = buildResults(spec, state);
  // A file of no tests would pass for a green one.
  if (results.trials.length === 0)
    throw unmet(`The run in ${root} has no trial to export.`, 'It only ran the gates, or they admitted no cell.');
  const arms = armsOf(results, options);
  const trials = results.trials.filter(
    (trial) => arms.includes(trial.arm) && trial.repeat === (repeat ?? trial.repeat),
  );

  const exported =
    format === 'swebench'
      ? toPredictions(new Store(root), state, trials, diff ?? 'source')
      : { text: (format === 'csv' ? trialsAsCsv : toJunit)(results, trials), trials: trials.length, notes: [] };
  const rejected = results.cells.filter(({ admitted }) => admitted === false).map(({ id }) => id);
  const notes = [
    ...(results.status === 'complete' ? [] : [`The run is ${results.status}.`]),
    ...(rejected.length > 0 ? [`Left out, since the gates rejected them: ${listOf(rejected)}.`] : []),
  ];
  return { ...exported, notes: [...notes, ...exported.notes] };
}

import { shellWord } from '../base/shell.js';
import type { Results } from '../scoring/results/schema.js';

/** The command that makes this run again, from the study's folder. */
export function runCommand({ run, cells, arms }: Results): string {
  const chosenCells = run.omitted.cells.length > 0 ? cells.map((cell) => cell.id) : [];
  const chosenArms = run.omitted.arms.length > 0 ? Object.keys(arms) : [];
  const words = [
    run.mode,
    run.file.startsWith('-') ? `./${run.file}` : run.file,
    ...run.overrides.flatMap((override) => ['--set', override]),
    ...chosenCells.flatMap((id) => ['--cell', id]),
    ...chosenArms.flatMap((name) => ['--arm', name]),
  ];
  return ['fairtrial', ...words.map(shellWord)].join(' ');
}

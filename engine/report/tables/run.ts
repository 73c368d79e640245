import { shellWord } from '../../base/shell.js';
import type { Results } from '../../scoring/results/schema.js';
import { moment, UNKNOWN } from '../format.js';
import { type Table, tableOf } from '../table.js';

export const pinsTable = ({ pins }: Results): Table | null =>
  tableOf(Object.entries(pins), [
    ['Input', ([path]) => path],
    ['SHA-256', ([, digest]) => digest],
  ]);

export const startsTable = ({ run }: Results): Table | null =>
  tableOf(
    [...run.sittings, ...run.workers],
    [
      [
        run.workers.length > 0 ? 'Machine' : 'Started',
        (row) => ('at' in row ? `${row.queued ? 'coordinator, ' : ''}${moment(row.at)}` : `worker ${row.name}`),
      ],
      ['fairtrial', ({ toolchain }) => toolchain.engine],
      ['Node', ({ toolchain }) => toolchain.node],
      ['git', ({ toolchain }) => toolchain.git ?? UNKNOWN],
      ['System', ({ toolchain }) => toolchain.os],
      ['Sandbox', ({ toolchain, sandboxed }) => (sandboxed ? (toolchain.sandbox ?? 'yes') : 'none')],
      ['Image', ({ toolchain: { image } }) => (image ? `${image.name} (${image.digest ?? image.id})` : '')],
      ['Jobs', (row) => ('jobs' in row ? String(row.jobs) : '')],
    ],
  );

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

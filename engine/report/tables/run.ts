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

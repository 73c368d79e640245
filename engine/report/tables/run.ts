import type { Results } from '../../scoring/results/schema.js';
import { moment, UNKNOWN } from '../format.js';
import { type Table, tableOf } from '../table.js';

export const pinsTable = ({ pins }: Results): Table | null =>
  tableOf(Object.entries(pins), [
    ['Input', ([path]) => path],
    ['SHA-256', ([, digest]) => digest],
  ]);

export const sittingsTable = ({ run }: Results): Table | null =>
  tableOf(run.sittings, [
    ['Started', ({ at }) => moment(at)],
    ['fairtrial', ({ toolchain }) => toolchain.engine],
    ['Node', ({ toolchain }) => toolchain.node],
    ['git', ({ toolchain }) => toolchain.git ?? UNKNOWN],
    ['System', ({ toolchain }) => toolchain.os],
    ['Sandbox', ({ toolchain, sandboxed }) => (sandboxed ? (toolchain.sandbox ?? 'yes') : 'none')],
    ['Jobs', ({ jobs }) => String(jobs)],
  ]);

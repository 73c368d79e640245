import { oneLine, plain } from '../../base/text.js';
import type { Results } from '../../scoring/results/schema.js';
import { link, type Table, tableOf } from '../table.js';

/** Survivors beyond these are only in `results.json`. */
const SURVIVORS_SHOWN = 60;

export const concernsTable = ({ cells }: Results, maxRows?: number): Table | null =>
  tableOf(
    cells.flatMap((cell) => cell.concerns.map((concern) => ({ cell, ...concern }))),
    [
      ['Cell to look at', ({ cell }) => link(cell.id, cell.dir)],
      ['Why', ({ detail }) => oneLine(detail, 400)],
    ],
    maxRows,
  );

export const caughtOf = ({ strength }: Results['cells'][number]): string =>
  strength ? `${strength.killed} of ${strength.mutants}` : '';

/** The wrong variants that pass, with the weakest cell first. */
export function survivorsOf({ cells }: Results) {
  const share = ({ strength }: Results['cells'][number]) => (strength ? strength.killed / strength.mutants : 1);
  const all = cells
    .toSorted((a, b) => share(a) - share(b))
    .flatMap(({ id, strength }) =>
      (strength?.survivors ?? []).map(({ file, line, diff }) => ({
        cell: id,
        place: `${file}:${line}`,
        diff: plain(diff.replace(/^(?:(?:---|\+\+\+|@@) .*\n){3}/, '')).trimEnd(),
      })),
    );
  return {
    shown: all.slice(0, SURVIVORS_SHOWN),
    more: all.length > SURVIVORS_SHOWN ? `${all.length - SURVIVORS_SHOWN} more` : null,
  };
}

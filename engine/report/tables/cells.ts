import { oneLine, plain } from '../../base/text.js';
import { coveredShare, describeLeftOut } from '../../checks/coverage.js';
import type { CellResult } from '../../scoring/results/cells.js';
import type { Results } from '../../scoring/results/schema.js';
import { shortId } from '../format.js';
import { type Column, link, type Table, tableOf } from '../table.js';
import { testList } from './trials.js';

const cellColumn: Column<CellResult> = ['Cell', (cell) => link(cell.id, cell.dir)];

export const tagsOf = ({ tags }: CellResult): string[] =>
  Object.entries(tags).map(([tag, value]) => `${tag}: ${value}`);

export const admittedTable = ({ cells, scoring }: Results): Table | null =>
  tableOf(
    // With no pass or fail, there are no tests to list.
    cells.filter((cell) => cell.admitted && !scoring?.scoredOnly),
    [
      cellColumn,
      ['Base', (cell) => shortId(cell.base)],
      ['Oracle', (cell) => shortId(cell.oracle ?? '')],
      ['Hidden tests', (cell) => testList(cell.tests, 3)],
      [
        'Must start passing',
        (cell) => `${cell.failToPass.length}${cell.failToPass.length ? ': ' : ''}${testList(cell.failToPass, 2)}`,
      ],
      ['Must keep passing', (cell) => String(cell.passToPass.length)],
      ['Wrong variants caught', caughtOf],
    ],
  );

/** Apart from the admitted cells' table, which has no room for these columns. */
export const coverageTable = ({ cells, scoring }: Results): Table | null =>
  tableOf(
    cells.filter((cell) => cell.admitted && !scoring?.scoredOnly && (cell.coverage || cell.tolerated.length > 0)),
    [
      cellColumn,
      ['Tolerated failures', (cell) => testList(cell.tolerated, 3)],
      ['A pass covers', ({ coverage }) => (coverage ? coveredShare(coverage) : '')],
      ['Left out', ({ coverage }) => oneLine(coverage?.leftOut.map(describeLeftOut).join(' ') ?? '', 900)],
    ],
  );

export const rejectedTable = ({ cells }: Results, maxRows?: number): Table | null =>
  tableOf(
    cells.filter((cell) => cell.admitted === false),
    [
      ['Rejected cell', cellColumn[1]],
      ['Reason', (cell) => cell.reason ?? ''],
      ['Detail', (cell) => oneLine(cell.detail ?? '', 400)],
    ],
    maxRows,
  );

export const cellCaveatsTable = ({ cells }: Results): Table | null =>
  tableOf(
    cells.filter((cell) => cell.admitted && cell.caveats.length > 0),
    [cellColumn, ['Caveat', (cell) => oneLine(cell.caveats.join(' '), 600)]],
  );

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

export const caughtOf = ({ strength }: CellResult): string =>
  strength ? `${strength.killed} of ${strength.mutants}` : '';

/** The wrong variants that pass, with the weakest cell first. */
export function survivorsOf({ cells }: Results) {
  const share = ({ strength }: CellResult) => (strength ? strength.killed / strength.mutants : 1);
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

import { oneLine } from '../../base/text.js';
import { coveredShare, describeLeftOut } from '../../checks/coverage.js';
import type { CellResult } from '../../scoring/results/cells.js';
import type { Results } from '../../scoring/results/schema.js';
import { shortId } from '../format.js';
import { type Column, link, type Table, tableOf } from '../table.js';
import { caughtOf } from './cell-quality.js';
import { testList } from './trials.js';

const cellColumn: Column<CellResult> = ['Cell', (cell) => link(cell.id, cell.dir)];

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

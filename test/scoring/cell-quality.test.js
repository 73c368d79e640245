import { expect, test } from 'vitest';
import { fold } from '../../engine/receipts/state.js';
import { buildResults } from '../../engine/scoring/results/build.js';
import { runOf } from '../support/results.js';

/** Results for two arms. `killed` is how many of ten wrong variants each cell's tests catch. */
function resultsWith(a, b, killed = [], options = {}) {
  const { spec, state } = runOf({ a: [...a].map((one) => [one]), b: [...b].map((one) => [one]) }, options);
  for (const [index, count] of killed.entries()) {
    const receipt = { cell: `c${index + 1}`, arm: null, repeat: null, step: 'gate' };
    const data = { strength: { mutants: 10, killed: count, survivors: [{ file: 'a.js', line: 1, diff: '' }] } };
    fold(state, { ...receipt, type: 'started', data: { uses: 'strong-tests' } });
    fold(state, { ...receipt, type: 'finished', data: { status: 'ok', data } });
  }
  return buildResults(spec, state);
}

test('a lead that rests on weak cells does not stand, and is a caveat', () => {
  const { soundCells, caveats, cells } = resultsWith('PPPPPPPP', 'FFFFFFFF', [7, 7, 7, 7, 7, 8, 9, 10]);
  expect(soundCells).toMatchObject({ cells: ['c6', 'c7', 'c8'], stands: false });
  expect(soundCells.answer).toContain('it is not shown that a is better than b');
  expect(caveats).toContain(soundCells.answer);
  expect(cells.map(({ concerns }) => concerns.length)).toEqual([1, 1, 1, 1, 1, 0, 0, 0]);
});

test('a lead that the strong cells show by themselves stands', () => {
  const { soundCells } = resultsWith('PPPPPPPP', 'FFFFFFFF', [2, 9, 9, 9, 9, 9, 9, 9]);
  expect(soundCells).toMatchObject({ stands: true, answer: expect.stringContaining('7 of 8 cells') });
});

test('without a conclusion nothing can stand, and without the gates nothing is said', () => {
  expect(resultsWith('PF', 'FP', [2, 9]).soundCells).toMatchObject({ cells: ['c2'], stands: null });
  expect(resultsWith('PF', 'FP').soundCells).toBeNull();
});

test('a cell is pointed out if every arm fails the same test, and not if they fail different ones', () => {
  const { cells } = resultsWith(['F', 'F', 'F', 'F'], ['F', { as: 'F', failing: ['other'] }, 'P', 'X']);
  expect(cells.map(({ concerns }) => concerns.map(({ kind }) => kind))).toEqual([['same-failure'], [], [], []]);
  expect(cells[0].concerns[0].detail).toContain('All 2 arms failed "adds"');
});

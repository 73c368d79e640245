import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toReceipt } from '../../engine/receipts/receipt.js';
import { emptyState, fold, isSettled } from '../../engine/receipts/state.js';

const OPTIONS = { seed: 8, numRuns: 200 };
const step = 'agent';
const worked = (status) => ({ type: 'worked', data: { ending: { status }, seconds: 1 } });
const captured = { type: 'captured', data: { empty: false } };
const turns = (count) =>
  Array.from({ length: count }).flatMap(() => [
    { type: 'turn-started', step, data: { role: 'arm' } },
    { type: 'turn', step, data: { role: 'arm', seconds: 1, ending: { status: 'ok' } } },
  ]);
const phase = (count, status) => [
  { type: 'started', step, data: { uses: step } },
  ...turns(count),
  { type: 'event', step, data: count },
  { type: 'finished', step, data: { status } },
  worked(status),
  captured,
];

/** An attempt's entries: any number of holds, its last stretch of work, and gradings that fault before the last. */
const entriesOf = ({ holds, turnCount, regrades, outcome }) => [
  { type: 'attempt-started', data: { dir: 'dir', scratch: null } },
  ...holds.flatMap((count) => [
    ...phase(count, 'hold'),
    { type: 'approved', step, data: { author: 'user', message: null } },
    { type: 'reopened', data: {} },
  ]),
  ...phase(turnCount, 'ok'),
  ...[...Array(regrades).fill('fault'), outcome].map((given) => ({ type: 'verdict', data: { outcome: given } })),
];

const attempt = fc.record({
  holds: fc.array(fc.nat(2), { maxLength: 2 }),
  turnCount: fc.nat(3),
  regrades: fc.nat(2),
  outcome: fc.constantFrom('passed', 'failed', 'fault'),
});
const trials = fc.array(fc.array(attempt, { minLength: 1, maxLength: 3 }), { minLength: 1, maxLength: 4 });

const idOf = (index) => ({ cell: 'cell', arm: ['a', 'constructor'][index % 2], repeat: index + 1 });

/** Each trial's receipts, in its own order. */
const lanesOf = (all) =>
  all.map((attempts, index) =>
    attempts
      .flatMap((one, number) => entriesOf(one).map((entry) => ({ ...entry, ...idOf(index), attempt: number + 1 })))
      .map((entry, second) => toReceipt(entry, 0, null, new Date(second * 1000).toISOString())),
  );

function folded(receipts, state = emptyState()) {
  for (const receipt of structuredClone(receipts)) fold(state, receipt);
  return state;
}

function interleave(lanes, choices) {
  const left = lanes.map((lane) => [...lane]);
  return [...choices.flatMap((choice) => left[choice % left.length].splice(0, 1)), ...left.flat()];
}

test('the fold counts what happened, however trials were interleaved', () => {
  const property = fc.property(trials, fc.array(fc.nat(), { size: 'large' }), (all, choices) => {
    const state = folded(interleave(lanesOf(all), choices));
    expect(state).toEqual(folded(lanesOf(all).flat()));
    for (const [index, attempts] of all.entries()) {
      const found = state.trials.get(Object.values(idOf(index)).join('/')).attempts;
      expect(found.map((one) => [one.turns.length, one.openTurns, one.gradings, isSettled(one)])).toEqual(
        attempts.map(({ holds, turnCount, regrades, outcome }) => [
          holds.reduce((sum, count) => sum + count, turnCount),
          0,
          regrades + 1,
          outcome !== 'fault',
        ]),
      );
    }
  });
  fc.assert(property, OPTIONS);
});

test('cut anywhere, a record shows no more than it holds, and folds on from a copy to the same state', () => {
  const property = fc.property(attempt, fc.nat(), (one, anywhere) => {
    const [receipts] = lanesOf([[one]]);
    const cut = 1 + (anywhere % receipts.length);
    const types = receipts.slice(0, cut).map(({ type }) => type);
    const state = folded(receipts.slice(0, cut));
    const [found] = state.trials.get('cell/a/1').attempts;
    expect(found.openTurns).toBe(types.at(-1) === 'turn-started' ? 1 : 0);
    expect(found.captured !== null).toBe(types.lastIndexOf('captured') > types.lastIndexOf('reopened'));
    expect(isSettled(found)).toBe(cut === receipts.length && one.outcome !== 'fault');
    expect(folded(receipts.slice(cut), structuredClone(state))).toEqual(folded(receipts));
  });
  fc.assert(property, OPTIONS);
});

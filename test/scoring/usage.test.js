import { expect, test } from 'vitest';
import { meter, sumUsage, tokensOf } from '../../engine/scoring/usage.js';
import { resultsOf, times, turn, usage } from '../support/results.js';

test('what nobody reported is null, never zero', () => {
  expect([sumUsage([]), sumUsage([null]), tokensOf(null)]).toEqual([null, null, null]);
  expect(sumUsage([usage(1, 2), null, usage(3, 4)])).toEqual(usage(4, 6, null));
  expect(tokensOf({ input: null, cacheRead: null, cacheWrite: null, output: null, cost: 1 })).toBeNull();
});

test.each([
  ['a turn with no usage', [turn(null)], 0],
  ['a turn with no cost', [turn(usage(1, 1))], 0],
  ['a turn that was cut off', [turn(usage(1, 1, 1), { partial: true })], 0],
  ['a turn that never ended', [], 1],
])('%s makes a sum partial', (_name, more, openTurns) => {
  const whole = turn(usage(1, 1, 1));
  expect(meter([whole]).metering).toMatchObject({ partial: false, costKnown: true });
  expect(meter([whole, ...more], openTurns).metering).toMatchObject({ partial: true, costKnown: false });
});

test('usage is split by model, and context occupancy is not added up', () => {
  const { metering } = meter([
    turn({ ...usage(100, 5, 1), cacheRead: 900 }, { model: 'big', contextTokens: 1000 }),
    turn(usage(0, 3, 1), { byModel: { small: usage(0, 1), big: usage(0, 2) }, contextTokens: 1200, costSource: 'cli' }),
  ]);
  expect(metering).toMatchObject({ cachedShare: 0.9, contextTokens: 1200, costSource: 'mixed' });
  expect(metering.byModel).toMatchObject({ big: { output: 7 }, small: { output: 1 } });
});

test("the budget counts faulted attempts and reviewers, and the arm's usage counts neither", () => {
  const last = { as: 'P', turns: [turn(usage(10, 1, 2)), turn(usage(100, 1, 4), { role: 'reviewer' })] };
  const grid = { a: [[[{ as: 'X', turns: [turn(usage(1, 1, 1))] }, last]]] };
  expect(resultsOf(grid).run.spent).toEqual({ cost: 7, tokens: 114, costKnown: true, tokensKnown: true });
  const { trials, arms } = resultsOf(grid);
  expect(trials[0]).toMatchObject({ turns: 1, usage: usage(10, 1, 2), oversight: { usage: usage(100, 1, 4) } });
  expect(arms.a).toMatchObject({ costPerPass: 2, ledger: { attempts: 2, retries: 1, usage: usage(11, 2, 3) } });
});

test('ten turns of ten cents reach a cap of one dollar', () => {
  expect(resultsOf({ a: [[{ as: 'P', turns: times(10, turn(usage(1, 1, 0.1))) }]] }).run.spent.cost).toBe(1);
});

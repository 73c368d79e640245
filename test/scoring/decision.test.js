import { Ajv } from 'ajv';
import { describe, expect, test } from 'vitest';
import { renderMarkdown } from '../../engine/report/markdown.js';
import { renderSummary } from '../../engine/report/terminal.js';
import { seededOrder } from '../../engine/scoring/decision/cells.js';
import { resultsSchema } from '../../engine/scoring/results/schema.js';
import { decideCells } from '../../engine/scoring/statistics/sequential.js';
import { resultsOf, SCORED, scoredAt, times, turn, usage } from '../support/results.js';

const validate = new Ajv({ strict: false }).compile(resultsSchema());
const costing = (as, cost) => ({ as, turns: [turn(usage(1000, 100, cost))] });

/** Each arm is a function from a cell's place in the seeded order to its trial. The first is the baseline. */
function decided(count, arms, rule = {}, options = {}) {
  const ids = Array.from({ length: count }, (_, index) => `c${index + 1}`);
  const order = seededOrder(ids, 0);
  const grid = Object.entries(arms).map(([name, at]) => [name, ids.map((id) => [at(order.indexOf(id))])]);
  const decide = { baseline: 'old', goal: 'better', margin: null, saves: null, stop: 'early', seed: 0, ...rule };
  const results = resultsOf(Object.fromEntries(grid), { ...options, spec: { decide, limits: { attempts: 2 } } });
  expect(validate(results), JSON.stringify(validate.errors)).toBe(true);
  return results;
}
const always = (trial) => () => trial;
const until = (count, trial) => (place) => (place < count ? trial : '.');
const NO_WORSE = { goal: 'no-worse', margin: 0.3 };
const takes = (rule, row) => decideCells({ goal: 'better', cells: 30, ...rule }, times(30, row)).cells;

test('the order follows from the seed, and a cell that is added moves no other', () => {
  const ids = [...'abcdefgh'];
  expect(seededOrder(ids, 0).join('')).toBe('hfgdacbe');
  expect(seededOrder(ids.toReversed(), 0)).toEqual(seededOrder(ids, 0));
  expect(seededOrder(ids, 1)).not.toEqual(seededOrder(ids, 0));
  expect(seededOrder([...ids, 'z'], 0).filter((id) => id !== 'z')).toEqual(seededOrder(ids, 0));
});

describe('an early stop', () => {
  const cells = takes({}, [0, 1]);
  const results = decided(30, { old: until(cells, costing('F', 1)), new: until(cells, costing('P', 0.5)) });

  test('is where decideCells stops, and leaves a complete run', () => {
    expect(results).toMatchObject({ status: 'complete', stoppedEarly: true });
    expect(results.decision).toMatchObject({ verdict: 'adopt', arm: 'new', cells, more: null });
    expect(results.decision.challengers.new).toMatchObject({ verdict: 'better', cells, ratio: 0.5 });
    expect(results.arms.new).toMatchObject({ passed: cells, unneeded: 30 - cells, pending: 0, bounds: [1, 1] });
    expect(results.answer).toBe(
      `Switch to new. On ${cells} cells it passed 100% against 0% for old, at 50% of the cost. It is shown to be better.`,
    );
  });

  test('shows no p, and no interval that assumes a fixed size', async () => {
    const [pair] = results.comparisons;
    expect(pair).toMatchObject({ p: null, adjustedP: null, verdict: 'different', better: 'new' });
    expect(pair.cost).toMatchObject({ ratio: 0.5, p: null, verdict: 'different' });
    const fixed = resultsOf({ old: times(cells, 'F'), new: times(cells, 'P') });
    expect(pair.interval[0]).toBeGreaterThanOrEqual(0);
    expect(pair.interval[0]).toBeLessThan(fixed.comparisons[0].interval[0]);
    expect(results.arms.new.interval[0]).toBeLessThan(fixed.arms.new.interval[0]);
    const markdown = await renderMarkdown(results);
    expect(markdown).toContain('## Decision');
    expect(markdown).not.toMatch(/Wilson|sign-flip|\| p \|/);
    expect(renderSummary(results, { color: false })).toMatch(/Challenger.*\nnew +\d+ of 30/);
  });

  test('is the same whichever later cells have ended, and keeps their outcomes', () => {
    const late = (trial, other) => (place) => (place < cells ? trial : place % 3 === 0 ? other : '.');
    const raced = decided(
      30,
      { old: late(costing('F', 1), 'P'), new: late(costing('P', 0.5), 'X') },
      {},
      { reversed: true },
    );
    expect(raced.decision).toEqual(results.decision);
    expect(raced.status).toBe('complete');
    expect(raced.arms.old.passed).toBeGreaterThan(0);
  });
});

test('a slow cell holds up the quick ones after it', () => {
  const { decision, arms } = decided(30, { old: always('F'), new: (place) => (place === 2 ? '.' : 'P') });
  expect(decision).toMatchObject({ verdict: 'open', arm: null, cells: 2, more: { cells: 28, planned: true } });
  expect(arms.new.pending).toBe(1);
});

test('the rule counts the admitted cells, and waits until all are judged', () => {
  const arms = { old: always('F'), new: always('P') };
  expect(decided(30, arms, {}, { admissions: { c1: { admitted: false } } }).decision.order).toHaveLength(29);
  expect(decided(30, arms, {}, { admissions: { c1: null } }).decision).toMatchObject({ verdict: 'open', cells: 0 });
});

describe('a trial outside the rate', () => {
  const kinds = { fault: 'X', withdrawn: 'W', 'not delivered': { as: 'P', flags: ['not-delivered'] } };
  test.each(Object.keys(kinds))('counts against either conclusion: %s', (kind) => {
    const some = (trial) => (place) => (place % 2 ? kinds[kind] : trial);
    expect(decided(30, { old: always('P'), new: always('P') }, NO_WORSE).decision.verdict).toBe('adopt');
    expect(decided(30, { old: always('P'), new: some('P') }, NO_WORSE).decision.verdict).toBe('open');
    expect(decided(30, { old: some('F'), new: always('F') }, NO_WORSE).decision.verdict).toBe('open');
    expect(decided(30, { old: always('F'), new: always(kinds[kind]) }, NO_WORSE).decision.verdict).toBe('open');
  });

  test('supports no comparison if it was not delivered', () => {
    const grid = { a: times(10, [costing('F', 1)]), b: times(10, [{ ...costing('P', 2), flags: ['not-delivered'] }]) };
    expect(resultsOf(grid).comparisons).toMatchObject([{ verdict: 'no-usable-comparison', cost: null }]);
  });

  test('holds up its cell while it may be retried', () => {
    const withFault = (fault) => ({ old: always('F'), new: (place) => (place === 1 ? fault : 'P') });
    expect(decided(30, withFault('X'), {}, { ended: null }).decision).toMatchObject({ verdict: 'open', cells: 1 });
    expect(decided(30, withFault(['X', 'X']), {}, { ended: null }).decision.verdict).toBe('adopt');
  });
});

describe('a saving', () => {
  const saving = (cost) => decided(30, { old: always(costing('P', 1)), new: cost }, { ...NO_WORSE, saves: 'cost' });

  test.each([
    [0.4, 'adopt', 'shown', 'and its saving in cost is shown.'],
    [1, 'keep', 'none', 'It is shown to save no cost.'],
    [2, 'keep', 'none', 'Keep old.'],
    [null, 'open', 'unknown', "no saving can be shown, since a trial's usage is not fully known."],
  ])('at a cost of %s gives %s', (cost, verdict, state, words) => {
    const { decision, answer } = saving(always(costing('P', cost)));
    expect(decision).toMatchObject({ verdict, more: null, challengers: { new: { saving: state } } });
    expect(answer).toContain(words);
  });

  test('is unknown if one trial was metered only in part', () => {
    const cut = { as: 'P', turns: [turn(usage(1, 1, 0.1), { partial: true })] };
    const { decision, comparisons } = saving((place) => (place === 1 ? cut : costing('P', 0.4)));
    expect(decision.verdict).toBe('open');
    expect(comparisons[0]).toMatchObject({ cost: null, tokens: null });
  });

  test('is not enough once the cells that it took have put the rate outside the margin', () => {
    const enough = takes(NO_WORSE, [1, 1]);
    const slowly = (place) => costing(place < enough ? 'P' : 'X', 0.9 + (place % 2) / 5);
    expect(saving(slowly).decision.challengers.new).toMatchObject({ verdict: 'open', cells: 30 });
  });

  test('keeps the run going after the pass rate is settled', () => {
    const { decision, answer } = saving((place) => costing('P', place % 2 ? 0.5 : 1.4));
    expect(decision.challengers.new).toMatchObject({ verdict: 'no-worse', saving: 'open', cells: 30 });
    expect(answer).toMatch(/but its saving in cost is not shown\. About \d+ more cells .* for about \$/);
  });
});

describe('several challengers', () => {
  const rule = { ...NO_WORSE, saves: 'cost' };
  test('share the error, stop one by one, and the cheapest that qualifies is adopted', () => {
    const lost = takes({ ...NO_WORSE, challengers: 3 }, [1, 0]);
    const arms = {
      bad: until(lost, costing('F', 0.1)),
      cheap: always(costing('P', 0.6)),
      best: always(costing('P', 0.3)),
    };
    const { decision, status } = decided(30, { old: always(costing('P', 1)), ...arms }, rule);
    expect(decision).toMatchObject({
      verdict: 'adopt',
      arm: 'best',
      cells: takes({ ...NO_WORSE, challengers: 3 }, [1, 1]),
    });
    expect(decision.cells).toBeGreaterThan(takes(NO_WORSE, [1, 1]));
    expect(decision.challengers.bad).toMatchObject({ verdict: 'worse', cells: lost });
    expect(status).toBe('complete');
  });

  test('keep the baseline only if each is turned down', () => {
    const arms = { old: always('P'), bad: always('F') };
    expect(decided(30, { ...arms, also: always('F') }).decision).toMatchObject({ verdict: 'keep', arm: 'old' });
    expect(decided(30, { ...arms, level: always('P') }).decision.verdict).toBe('open');
  });
});

test('an open decision says how many more cells it needs, and their cost', () => {
  const ahead = (every) => (place) => costing(place % every === 0 ? 'P' : 'F', 0.5);
  const [near, far] = [10, 4].map((every) => decided(12, { old: always(costing('F', 1)), new: ahead(every) }).decision);
  expect(near).toMatchObject({ verdict: 'open', cells: 12, more: { planned: false, cost: near.more.cells * 1.5 } });
  expect(far.more.cells).toBeLessThan(near.more.cells);
  expect(decided(12, { old: always('P'), new: always('P') }).answer).toMatch(/more cells .* at an unknown cost\.$/);
});

test('a fixed-size test that finds what the declared rule did not is called a second test', () => {
  const winning = (count) =>
    decided(200, {
      old: (place) => (place < 2 ? 'P' : 'F'),
      new: (place) => (place >= 2 && place < 2 + count ? 'P' : 'F'),
    });
  const pair = winning(10);
  expect(winning(40).caveats.join()).not.toContain('second test');
  expect(pair).toMatchObject({ decision: { verdict: 'open' }, comparisons: [{ verdict: 'different' }] });
  expect(pair.caveats.join()).toContain('second test');
});

test('with stop: never, every cell is needed, and cells that contradict the decision are pointed out', () => {
  const turning = (first, then) => (place) => (place < 10 ? first : then);
  const results = decided(30, { old: turning('F', 'P'), new: turning('P', 'F') }, { stop: 'never' });
  expect(results).toMatchObject({ stoppedEarly: false, decision: { verdict: 'adopt' } });
  expect(results.comparisons[0].p).toBeGreaterThan(0);
  expect(results.caveats).toContainEqual(expect.stringContaining('goes against the verdict'));
  expect(decided(30, { old: until(10, 'F'), new: until(10, 'P') }, { stop: 'never' }).status).toBe('incomplete');
});

describe('without a decision', () => {
  const sizes = [1, 5, 2, 9, 3, 7, 4, 8];
  const row = (factor) =>
    sizes.map((size, cell) => [{ ...costing('P', size * factor(cell)), seconds: 10 + (cell % 2) }]);

  test('cost is compared cell by cell, although the cells differ more than the arms', () => {
    const results = resultsOf({ a: row(() => 1), b: row((cell) => 0.7 + (cell % 3) / 20) });
    const [{ cost, tokens, seconds, score }] = results.comparisons;
    expect(results.decision).toBeNull();
    expect(cost).toMatchObject({ p: 2 / 2 ** 8, verdict: 'different', cells: 8 });
    expect(cost.ratio).toBeCloseTo(29 / 39, 9);
    expect(cost.interval[0]).toBeLessThan(cost.ratio);
    expect(cost.interval[1]).toBeLessThan(0.8);
    for (const level of [tokens, seconds]) expect(level).toMatchObject({ ratio: 1, p: 1, verdict: 'inconclusive' });
    expect(score).toBeNull();
  });

  test('one cell gives a ratio and no test, and a baseline that is free gives no ratio', () => {
    const [one] = resultsOf({ a: [[costing('P', 2)]], b: [[costing('P', 1)]] }).comparisons;
    expect(one.cost).toMatchObject({ ratio: 0.5, interval: null, p: null, verdict: 'inconclusive' });
    expect(resultsOf({ a: row(() => 0), b: row(() => 1) }).comparisons[0].cost).toBeNull();
  });

  test('scores are compared, except in a root of 0.1.0 that has no pass or fail', () => {
    const grid = { a: sizes.map((size) => [scoredAt(size * 5)]), b: sizes.map((size) => [scoredAt(size * 6)]) };
    const { comparisons } = resultsOf(grid, { ...SCORED, started: { comparesScores: true } });
    expect(comparisons[0].score).toMatchObject({
      difference: expect.closeTo(39 / 8),
      p: 2 / 2 ** 8,
      verdict: 'different',
    });
    expect(resultsOf(grid, SCORED).comparisons).toEqual([]);
  });
});

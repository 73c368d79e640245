import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { compareArms, holm } from '../../engine/scoring/statistics/compare.js';
import { cellsNeeded, detectableGap } from '../../engine/scoring/statistics/power.js';
import { passAtK, passHatK, passK, rateOf, sum } from '../../engine/scoring/statistics/rates.js';
import { signFlipTest } from '../../engine/scoring/statistics/sign-flip.js';
import { paddedInterval, studentQuantile } from '../../engine/scoring/statistics/student.js';

const holds = (...args) => fc.assert(fc.property(...args), { seed: 20 });
const times = (count, value) => Array.from({ length: count }, () => value);
const tally = (passed, scored, planned = scored) => ({ passed, scored, planned });
const near = (values, digits = 3) => values.map((value) => expect.closeTo(value, digits));
const anyTally = fc
  .tuple(fc.nat(3), fc.nat(3), fc.nat(2))
  .map(([passed, failed, outside]) => tally(passed, passed + failed, Math.max(1, passed + failed + outside)));
const arm = (name, tallies) => ({ name, tallies: new Map(tallies.map((value, index) => [`c${index}`, value])) });

describe('rates', () => {
  test('3/3, 0/3, 0/3, 0/3 is 0.25 with the interval of four observations', () => {
    expect(rateOf([tally(3, 3), ...times(3, tally(0, 3))])).toEqual({
      cells: 4,
      rate: 0.25,
      interval: near([0.046, 0.699]),
      bounds: [0.25, 0.25],
    });
  });

  test('each cell weighs the same, however many of its trials were scored', () => {
    expect(rateOf([tally(1, 1, 4), tally(0, 4)])).toMatchObject({ rate: 0.5, bounds: [0.125, 0.5] });
  });

  test('with nothing scored there is no rate, and the bounds allow anything', () => {
    expect(rateOf([tally(0, 0, 2)])).toEqual({ cells: 0, rate: null, interval: null, bounds: [0, 1] });
  });

  test('the interval and the bounds hold the rate and stay within 0 and 1', () => {
    holds(fc.array(anyTally, { maxLength: 30 }), (tallies) => {
      const { rate, interval, bounds } = rateOf(tallies);
      fc.pre(rate !== null);
      return [interval, bounds].every(
        ([low, high]) => low >= 0 && low <= rate + 1e-12 && rate <= high + 1e-12 && high <= 1,
      );
    });
  });
});

describe('the sign-flip test', () => {
  /** By the definition, in whole numbers. */
  function enumerate(values) {
    const sums = values.reduce((all, value) => all.flatMap((total) => [total + value, total - value]), [0]);
    return sums.filter((total) => Math.abs(total) >= Math.abs(sum(values))).length / sums.length;
  }
  const fractions = fc.array(fc.tuple(fc.integer({ min: -7, max: 7 }), fc.integer({ min: 1, max: 7 })), {
    maxLength: 11,
  });

  test.each([
    [[3, 3, 3, 3], 0.125],
    [times(6, 1), 0.03125],
    [[3, 2, 2, 1, 1, 0, -1, 3], 0.0625],
    [[0, 0], 1],
  ])('%j gives %f', (differences, p) => {
    expect(signFlipTest(differences)).toEqual({ p, exact: true });
  });

  test('on fractions it equals the count over every assignment of signs', () => {
    holds(fractions, (pairs) => {
      const p = enumerate(pairs.map(([top, bottom]) => (top * 420) / bottom));
      expect(signFlipTest(pairs.map(([top, bottom]) => top / bottom))).toEqual({ p, exact: true });
    });
  });

  test('past its cap on distinct sums it says so, and errs only towards a larger p', () => {
    const differences = [2, 3, 5, 7, 11, 13, 17, 19, 23].map((prime, index) => (index % 4 ? 1 : -1) / prime);
    expect(signFlipTest(differences, 8).exact).toBe(false);
    holds(fractions, (pairs) => {
      const values = pairs.map(([top, bottom]) => top / bottom);
      return signFlipTest(values, 4).p >= signFlipTest(values).p;
    });
  });

  test('it stays exact on 600 cells with fractional rates', () => {
    const differences = Array.from({ length: 600 }, (_, index) => ((index % 7) - 2.9 > 0 ? 1 : -1) / ((index % 5) + 1));
    const { p, exact } = signFlipTest(differences);
    const z = sum(differences) / Math.sqrt(sum(differences.map((value) => value ** 2)));
    expect(exact).toBe(true);
    // With so many cells, p is close to the normal tail.
    expect(studentQuantile(1 - p / 2, 10_000)).toBeCloseTo(z, 1);
  });
});

describe("Student's interval", () => {
  test.each([
    [1, 12.7062],
    [2, 4.3027],
    [5, 2.5706],
    [30, 2.0423],
    [1000, 1.9623],
  ])('the quantile at %i degrees of freedom is the tabled %f', (df, quantile) => {
    expect(studentQuantile(0.975, df)).toBeCloseTo(quantile, 4);
  });

  test('cells that all agree still give an interval with width', () => {
    const half = 2.5706 * Math.sqrt(0.4 / 6);
    expect(paddedInterval([0, 0, 0, 0])).toEqual(near([-half, half]));
  });

  test('it holds the mean difference and stays within -1 and 1', () => {
    holds(fc.array(fc.integer({ min: -3, max: 3 }), { minLength: 1, maxLength: 40 }), (thirds) => {
      const [low, high] = paddedInterval(thirds.map((value) => value / 3));
      const mean = sum(thirds) / 3 / thirds.length;
      return -1 <= low && low <= mean && mean <= high && high <= 1;
    });
  });
});

describe('verdicts', () => {
  const always = (name, cells) => arm(name, times(cells, tally(1, 1)));
  const never = (name, cells) => arm(name, times(cells, tally(0, 1)));

  test("Holm's correction never reorders, and a missing p is not a test", () => {
    expect(holm([0.04, null, 0.01, 0.03])).toEqual([0.06, null, 0.03, 0.06]);
  });

  test('six cells won by one arm are a difference, and five are not', () => {
    expect(compareArms([never('a', 6), always('b', 6)])).toMatchObject([
      { difference: 1, verdict: 'different', better: 'b' },
    ]);
    expect(compareArms([never('a', 5), always('b', 5)])).toMatchObject([{ verdict: 'inconclusive', better: null }]);
  });

  test('a third arm raises the bar', () => {
    const [first] = compareArms([never('a', 6), always('b', 6), never('c', 6)]);
    expect(first).toMatchObject({ p: 0.03125, adjustedP: 0.09375, verdict: 'inconclusive' });
  });

  test('a lead that the unscored trials could erase is inconclusive', () => {
    const pair = [arm('a', times(8, tally(0, 1, 2))), arm('b', times(8, tally(1, 1, 2)))];
    expect(compareArms(pair)).toMatchObject([{ p: 2 / 256, survivesBounds: false, verdict: 'inconclusive' }]);
  });

  test('one cell gets no p, and no cell in common gives no comparison', () => {
    expect(compareArms([never('a', 1), always('b', 1)])).toMatchObject([{ p: null, verdict: 'inconclusive' }]);
    const apart = [arm('a', [tally(1, 1), tally(0, 0, 1)]), arm('b', [tally(0, 0, 1), tally(1, 1)])];
    expect(compareArms(apart)).toMatchObject([{ difference: null, p: null, verdict: 'no-usable-comparison' }]);
  });

  test('the order of two arms changes only the sign', () => {
    holds(fc.array(fc.tuple(anyTally, anyTally), { maxLength: 20 }), (cells) => {
      const pair = ['a', 'b'].map((name, side) =>
        arm(
          name,
          cells.map((cell) => cell[side]),
        ),
      );
      const [[forward], [back]] = [compareArms(pair), compareArms(pair.toReversed())];
      expect([back.p, back.verdict, back.better]).toEqual([forward.p, forward.verdict, forward.better]);
      expect(back.difference + forward.difference).toBeCloseTo(0, 12);
    });
  });
});

describe('pass@k and pass^k', () => {
  test('they count the draws of k trials that hold any pass, and only passes', () => {
    expect([passAtK(2, 5, 2), passHatK(2, 5, 2)]).toEqual(near([0.7, 0.1], 12));
  });

  test('a cell with fewer than k scored trials is left out', () => {
    expect(passK([tally(1, 3), tally(2, 2, 3)], 3)).toEqual({ k: 3, cells: 1, passAtK: 1, passHatK: 0 });
  });
});

describe('the detectable gap', () => {
  test('it is null exactly when a clean sweep would not be significant', () => {
    holds(fc.integer({ min: 1, max: 15 }), fc.integer({ min: 1, max: 45 }), (cells, comparisons) => {
      const hopeless = signFlipTest(times(cells, 1)).p * comparisons > 0.05;
      return hopeless === (detectableGap(cells, 3, comparisons) === null);
    });
    expect([cellsNeeded(1), detectableGap(6, 100, 1)]).toEqual([6, 1]);
  });

  test('a gap of that size is found about four times in five', () => {
    const [cells, runs] = [60, 400];
    const gap = detectableGap(cells, 1, 1);
    const draws = fc.sample(fc.noBias(fc.nat(9999)), { seed: 20, numRuns: 2 * cells * runs });
    const passes = (rate) => Number(draws.pop() < rate * 10_000);
    const ps = times(runs).map(
      () => signFlipTest(times(cells).map(() => passes(0.5 + gap / 2) - passes(0.5 - gap / 2))).p,
    );
    const power = ps.filter((p) => p <= 0.05).length / runs;
    expect(power).toBeGreaterThan(0.7);
    expect(power).toBeLessThan(0.9);
  });
});

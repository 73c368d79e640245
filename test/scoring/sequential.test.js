import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { pairedP, ratioInterval, ratioOf, showsBelow } from '../../engine/scoring/statistics/amounts.js';
import { cellsToShow, chancesAt, seededRandom } from '../../engine/scoring/statistics/power.js';
import { decideCells, EACH_SIDE, sequentialInterval } from '../../engine/scoring/statistics/sequential.js';
import { studentP } from '../../engine/scoring/statistics/student.js';
import { times } from '../support/results.js';

const [WIN, LOSS, TIE] = [
  [0, 1],
  [1, 0],
  [1, 1],
];
const better = (cells, more) => ({ goal: 'better', cells, ...more });
const noWorse = (cells, margin = 0.1, more = {}) => ({ goal: 'no-worse', margin, cells, ...more });

/** The share of seeded runs for which `happens` is true. */
function shareOf(runs, happens) {
  const random = seededRandom(7);
  let count = 0;
  for (let run = 0; run < runs; run++) count += Number(happens(random));
  return count / runs;
}
const list = (length, make) => Array.from({ length }, make);
const rateOf = (random, chance, repeats) => list(repeats, () => random() < chance).filter(Boolean).length / repeats;
/** 5%, and two and a half standard errors of the simulation. */
const limitFor = (runs) => 0.05 + 2.5 * Math.sqrt((0.05 * 0.95) / runs);

describe('decideCells', () => {
  test.each([
    ['six wins of six are enough', better(6), times(6, WIN), 'better', 6],
    ['five are not', better(5), times(5, WIN), 'open', 5],
    ['nor are six, shared among three', better(6, { challengers: 3 }), times(6, WIN), 'open', 6],
    ['losses mirror wins', better(6), times(6, LOSS), 'worse', 6],
    ['a clear case ends a long study soon', better(1000), times(1000, WIN), 'better', 10],
    ['ties never show a better arm', better(200), times(200, TIE), 'open', 200],
    ['thirty ties rule out a loss of ten points', noWorse(40), times(40, TIE), 'no-worse', 32],
    ['twenty do not', noWorse(20), times(20, TIE), 'open', 20],
    ['a run that is under way is open', better(200), times(3, WIN), 'open', 3],
    ['rows past the plan are not taken', better(3), times(50, WIN), 'open', 3],
    ['no rows', better(10), [], 'open', 0],
  ])('%s', (_, rule, rows, verdict, cells) => {
    expect(decideCells(rule, rows)).toEqual({ verdict, cells });
  });

  test('an arm that is surely worse, but within the margin, is accepted', () => {
    const rows = list(2000, (_, cell) => (cell % 10 === 0 ? LOSS : TIE));
    expect(decideCells(noWorse(2000, 0.13), rows).verdict).toBe('no-worse');
  });

  test('small gains, as repeats give them, add up to a verdict', () => {
    expect(decideCells(better(30), times(30, [0.4, 0.6]))).toEqual({ verdict: 'better', cells: 23 });
  });

  test('later rows never change a verdict, and swapping the arms swaps it', () => {
    const rate = fc.constantFrom(0, 0, 1 / 3, 0.5, 1);
    const rows = fc.array(fc.tuple(rate, fc.oneof(rate, fc.constant(1))), { minLength: 1, maxLength: 60, size: 'max' });
    const property = fc.property(rows, (all) => {
      const { verdict, cells } = decideCells(better(60), all);
      expect(decideCells(better(60), all.slice(0, cells))).toEqual({ verdict, cells });
      const mirrored = decideCells(
        better(60),
        all.map((row) => row.toReversed()),
      );
      expect(mirrored).toEqual({ verdict: { better: 'worse', worse: 'better', open: 'open' }[verdict], cells });
    });
    fc.assert(property, { seed: 1 });
  });

  test.each([
    [undefined, [], 'the rule must be an object'],
    [{ goal: 'best', cells: 5 }, [], `goal must be "better" or "no-worse", but it is 'best'`],
    [{ goal: 'no-worse', cells: 5 }, [], 'margin must be a fraction'],
    [noWorse(5, 10), [], 'such as 0.1 for 10 points, but it is 10'],
    [noWorse(5, '10%'), [], 'margin must be a fraction'],
    [noWorse(5, 0), [], 'margin must be a fraction'],
    [better(0), [], 'cells must be the planned number'],
    [better(2.5), [], 'cells must be the planned number'],
    [better(5, { challengers: 0 }), [], 'challengers must be'],
    [better(5), 'rows', 'rows must be an array'],
    [better(5), [WIN, [0, Number.NaN]], 'rows[1] must be'],
    [better(5), [[0, 60]], 'each from 0 to 1, but it is [ 0, 60 ]'],
    [better(5), [[null, 1]], 'rows[0] must be'],
    [better(5), [[0, 1, 1]], 'rows[0] must be'],
  ])('refuses %j with %j', (rule, rows, message) => {
    expect(() => decideCells(rule, rows)).toThrow(message);
  });
});

describe('the chance of a wrong verdict', () => {
  /** Summed over every sequence of wins, losses and ties, so it has no simulation error. */
  function exactChance(rule, [win, loss], wrong, rows = []) {
    const { verdict } = decideCells(rule, rows);
    if (verdict !== 'open' || rows.length === rule.cells) return Number(wrong.includes(verdict));
    const next = (row, chance) => (chance > 0 ? chance * exactChance(rule, [win, loss], wrong, [...rows, row]) : 0);
    return next(WIN, win) + next(LOSS, loss) + next(TIE, 1 - win - loss);
  }

  test.each([6, 7, 8, 9])('is exactly known on %i cells', (cells) => {
    for (const each of [0.125, 0.25, 0.5])
      expect(exactChance(better(cells), [each, each], ['better', 'worse'])).toBeLessThanOrEqual(0.05);
    for (const win of [0, 0.125, 0.25])
      expect(exactChance(noWorse(cells, 0.5), [win, win + 0.5], ['no-worse'])).toBeLessThanOrEqual(0.05);
  });

  const RUNS = 1000;
  const designs = [12, 20, 100].flatMap((cells) => [1, 5].map((repeats) => [cells, repeats]));

  test.each(designs)('stays at 5% on %i cells with %i repeats, at rates near 0, one half and 1', (cells, repeats) => {
    for (const low of [0.01, 0.4, 0.79]) {
      const rows = (random, a, b) => list(cells, () => [rateOf(random, a, repeats), rateOf(random, b, repeats)]);
      const rate = low > 0.5 ? 0.99 : low;
      const differ = shareOf(RUNS, (random) => decideCells(better(cells), rows(random, rate, rate)).verdict !== 'open');
      const accept = (random) => decideCells(noWorse(cells, 0.2), rows(random, low + 0.2, low)).verdict === 'no-worse';
      expect(Math.max(differ, shareOf(RUNS, accept))).toBeLessThan(limitFor(RUNS));
    }
  });

  test('stays there for equal rates that are spread unlike each other', () => {
    // The baseline passes a tenth of its repeats everywhere. The challenger always passes a tenth of the cells.
    const differs = (random) =>
      decideCells(
        better(30),
        list(30, () => [0.1, Number(random() < 0.1)]),
      ).verdict !== 'open';
    expect(shareOf(2000, differs)).toBeLessThan(limitFor(2000));
  });

  test('is shared by three challengers of one baseline', () => {
    const anyWrong = (rule, gap, wrong) => (random) => {
      const baseline = list(40, () => rateOf(random, 0.5, 1));
      const verdictOf = () =>
        decideCells(
          rule,
          baseline.map((rate) => [rate, rateOf(random, 0.5 - gap, 1)]),
        ).verdict;
      return list(3, verdictOf).some((verdict) => wrong.includes(verdict));
    };
    const three = { challengers: 3 };
    expect(shareOf(2000, anyWrong(better(40, three), 0, ['better', 'worse']))).toBeLessThan(limitFor(2000));
    expect(shareOf(2000, anyWrong(noWorse(40, 0.1, three), 0.1, ['no-worse']))).toBeLessThan(limitFor(2000));
    expect(shareOf(2000, anyWrong(better(40), 0, ['better', 'worse']))).toBeGreaterThan(limitFor(2000));
  });
});

describe('planning', () => {
  test('a real gap is usually found, on about half the cells', () => {
    const lead = chancesAt(0.15, better(200), 1);
    expect(lead.adopt).toBeGreaterThan(0.92);
    expect(lead.cells).toBeLessThan(100);
    const level = chancesAt(0, noWorse(200), 1);
    expect(level.adopt).toBeGreaterThan(0.8);
    expect(level.cells).toBeLessThan(125);
    expect(level.adopt + level.keep + level.open).toBeCloseTo(1);
  });

  test('the estimated size of a study settles it about four times in five', () => {
    const draw = (random) => [1, 1, -1, 0, 0, 0, 0, 0, 0, 0][Math.floor(random() * 10)];
    const random = seededRandom(3);
    const cells = cellsToShow(
      list(500, () => draw(random)),
      0.1,
      EACH_SIDE,
    );
    const rows = (next) => list(cells, () => [LOSS, TIE, WIN][draw(next) + 1]);
    const settled = shareOf(500, (next) => decideCells(better(cells), rows(next)).verdict === 'better');
    expect(settled).toBeGreaterThan(0.72);
    expect(settled).toBeLessThan(0.92);
  });

  test('a sequential interval holds the truth where the rule stops', () => {
    const misses = (random) => {
      const rows = list(60, () => [rateOf(random, 0.4, 1), rateOf(random, 0.7, 1)]);
      const taken = rows.slice(0, decideCells(better(60), rows).cells);
      const [low, high] = sequentialInterval(
        taken.map(([a, b]) => b - a),
        60,
        [-1, 1],
      );
      return low > 0.3 || high < 0.3;
    };
    expect(shareOf(400, misses)).toBeLessThan(limitFor(400));
  });
});

describe('amounts', () => {
  const logNormal = (random, spread) =>
    Math.exp(spread * Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random()));
  const costs = (random, cells, ratio) =>
    list(cells, () => {
      const size = logNormal(random, 0.7);
      return [size * logNormal(random, 0.4), size * ratio * logNormal(random, 0.4)];
    });
  const everBelow = (pairs) => pairs.some((_, last) => showsBelow(pairs.slice(0, last + 1), EACH_SIDE, pairs.length));

  test("Student's p is the published one", () => {
    // Student's sleep data: t = 4.0621 on 9 degrees of freedom.
    expect(studentP([1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4])).toBeCloseTo(0.002833, 6);
    expect(studentP([0, 0, 0])).toBe(1);
  });

  test.each([8, 30, 100])('on %i cells, equal costs seldom differ, and the interval holds the ratio', (cells) => {
    expect(shareOf(150, (random) => pairedP(costs(random, cells, 1)) <= 0.05)).toBeLessThan(limitFor(150));
    const misses = (random) => {
      const pairs = costs(random, cells, 0.5);
      const [low, high] = ratioInterval(pairs, ratioOf(pairs));
      return low > 0.5 || high < 0.5;
    };
    expect(shareOf(1000, misses)).toBeLessThan(0.08);
  });

  test('a saving that is tested after every cell is seldom false, and a real one shows', () => {
    expect(shareOf(400, (random) => everBelow(costs(random, 60, 1)))).toBeLessThan(0.025);
    expect(shareOf(200, (random) => everBelow(costs(random, 60, 0.5)))).toBeGreaterThan(0.9);
  });

  test('small savings that a few cells eat up are no saving', () => {
    const pairs = list(100, (_, cell) => [1, cell % 10 === 3 ? 2.8 : 0.8]);
    expect(everBelow(pairs)).toBe(false);
  });
});

import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { conformanceOf } from '../../engine/scoring/framework/conformance.js';
import { MarkBook } from '../../engine/scoring/framework/marks.js';
import { armScoreOf, scoreOf } from '../../engine/scoring/framework/score.js';
import { measureTime } from '../../engine/scoring/framework/time.js';

const at = (minutes) => new Date(Date.UTC(2026, 0, 1) + minutes * 60_000).toISOString();
const period = (from, to, owner) => ({ from: at(from), to: at(to), owner, note: owner });
const timeOf = (minutes, more = {}) =>
  measureTime({ commits: minutes.map(at), journal: [], attributed: [], clock: null, idle: 2700, ...more });

describe('time', () => {
  test('a gap of exactly the threshold is active, and one a second longer is not', () => {
    expect(timeOf([0, 45])).toMatchObject({ activeTime: 2700, stallTime: 0, gaps: [] });
    expect(timeOf([0, 10, 55 + 1 / 60])).toMatchObject({ activeTime: 600, stallTime: null, gaps: [{ owner: null }] });
  });

  test('a gap goes whole to whoever covers most of it, and only the lead stalls', () => {
    const journal = [period(10, 70, 'lead'), period(70, 111, 'infra'), period(111, 300, 'owner')];
    const { gaps, stallTime } = timeOf([0, 10, 110, 300], { journal });
    expect(gaps.map(({ owner }) => owner)).toEqual(['lead', 'owner']);
    expect(stallTime).toBe(6000);
  });

  test('a gap that two owners cover equally is unattributed, whichever row comes first', () => {
    const journal = [period(10, 60, 'lead'), period(60, 110, 'infra')];
    for (const rows of [journal, journal.toReversed()])
      expect(timeOf([0, 10, 110], { journal: rows })).toMatchObject({ stallTime: null, gaps: [{ owner: null }] });
  });

  test('short entries, however often repeated, do not excuse a long gap', () => {
    const journal = Array(9).fill(period(20, 40, 'owner'));
    expect(timeOf([0, 10, 110], { journal }).stallTime).toBeNull();
  });

  test('too few commits leave recorded time unknown, and live time to the clock', () => {
    for (const commits of [[], [5], [5, 5], [0, 100]]) {
      expect(timeOf(commits).activeTime).toBeNull();
      expect(timeOf(commits, { clock: 77 })).toMatchObject({ activeTime: 77, source: 'clock' });
    }
    expect(timeOf([5]).stallTime).toBeNull();
  });

  test('two commits at the very end do not make a long job short', () => {
    expect(timeOf([39, 40], { clock: 2400 }).activeTime).toBe(2400);
  });

  test('activity and gaps tile the span of the commits, in whatever order they come', () => {
    fc.assert(
      fc.property(fc.array(fc.nat(1000), { minLength: 1 }), (minutes) => {
        const { activity, gaps } = timeOf(minutes);
        const total = [...activity, ...gaps].reduce((sum, { seconds }) => sum + seconds, 0);
        expect(total).toBe((Math.max(...minutes) - Math.min(...minutes)) * 60);
        expect(activity.reduce((sum, { commits }) => sum + commits, 0)).toBe(minutes.length);
        expect(gaps.every(({ seconds }) => seconds > 2700)).toBe(true);
      }),
      { seed: 6 },
    );
  });
});

/** `rows` are [level, mark], with null for no mark. */
function conformance(rows) {
  const items = rows.map(([level], index) => ({ id: `${index}`, level, text: 'x' }));
  const marks = rows.flatMap(([, mark], index) => (mark ? { id: `${index}`, mark, evidence: 'x', cause: null } : []));
  const spec = { arms: { a: { marks: { file: 'm' } } } };
  return conformanceOf('A', items, new MarkBook(spec, { marks: { m: marks } }, { cell: 'c', arm: 'a' }, []), false);
}

describe('conformance', () => {
  test('MUST weighs 3, SHOULD 2 and COULD 1, partial is half, and an exclusion leaves the denominator', () => {
    const rows = [
      ['MUST', 'met'],
      ['SHOULD', 'partial'],
      ['COULD', 'unmet'],
      ['MUST', 'excluded'],
    ];
    expect(conformance(rows)).toMatchObject({ conformance: 4 / 6, scorable: 3, items: 4 });
    expect(conformance([['MUST', 'excluded']]).conformance).toBeNull();
  });

  test('however the missing marks turn out, the result lies in the range that stood for it', () => {
    const row = fc.tuple(
      fc.constantFrom('MUST', 'SHOULD', 'COULD'),
      fc.constantFrom('met', 'partial', 'unmet', 'excluded'),
      fc.boolean(),
    );
    fc.assert(
      fc.property(fc.array(row, { minLength: 1 }), (rows) => {
        const open = conformance([
          ['COULD', 'partial'],
          ['MUST', null],
          ...rows.map(([level, mark, known]) => [level, known ? mark : null]),
        ]);
        const { conformance: final } = conformance([['COULD', 'partial'], ['MUST', 'met'], ...rows]);
        expect(open.conformance).toBeNull();
        expect(final).toBeGreaterThanOrEqual(open.range[0] - 1e-12);
        expect(final).toBeLessThanOrEqual(open.range[1] + 1e-12);
      }),
      { seed: 6 },
    );
  });
});

const grounds = { checks: {}, claim: null, metrics: {}, estimates: [], awards: new Map(), checklists: [] };
const score = (criterion, more) =>
  scoreOf([{ id: 'X', category: 'c', points: 8, ...criterion }], { ...grounds, ...more });
const [green, red, broken] = [{ green: true }, { green: false }, { green: false, broken: true }];

describe('criteria', () => {
  test.each([
    [{ metric: 'm', reference: 16 }, { metrics: { m: 32 } }, 4],
    [{ metric: 'm', reference: 16 }, { metrics: { m: 0 } }, 8],
    [{ metric: 'm', best: 0, worst: 8 }, { metrics: { m: 2 } }, 6],
    [{ metric: 'm', best: 0, worst: 8 }, { metrics: { m: 9 } }, 0],
    [{ metric: 'm', best: 100, worst: 60 }, { metrics: { m: 90 } }, 6],
    [{ metric: 'm', best: 0, worst: 8 }, { metrics: { m: null } }, null],
    [{ metric: 'constructor', reference: 1 }, {}, null],
    [{ metric: 'activeTime', reference: 16 }, { metrics: { activeTime: 1 }, changedNothing: true }, 0],
    [{ check: 'a' }, { checks: { a: red } }, 0],
    [{ check: 'a' }, { checks: { a: broken } }, null],
    [{ claim: ['a'] }, { checks: { a: green } }, null],
    [{ claim: ['a', 'b'] }, { claim: 'red', checks: { a: green, b: red } }, 8],
    [{ claim: ['a', 'b'] }, { claim: 'green', checks: { a: broken, b: red } }, 0],
    [{ claim: ['a', 'b'] }, { claim: 'green', checks: { a: broken, b: green } }, null],
    [{ judged: 'x' }, {}, null],
  ])('%j with %j earns %s', (criterion, more, points) => {
    const { total, range, categories, criteria } = score(criterion, more);
    expect([total, categories.c, criteria.X.points]).toEqual([points, points, points]);
    expect(range).toEqual(points === null ? [0, 8] : [points, points]);
    expect(criteria.X.state).toBe(points === null ? 'unfilled' : 'measured');
  });

  test('an award that a regrade left too large is unfilled, and says so', () => {
    const { X } = score({ judged: 'x' }, { awards: new Map([['X', { points: 9 }]]) }).criteria;
    expect(X).toMatchObject({ state: 'unfilled', note: expect.stringContaining('An award of 9') });
  });

  test('an estimated metric makes its points an estimate', () => {
    const { estimated, criteria } = score({ metric: 'm', reference: 1 }, { metrics: { m: 1 }, estimates: ['m'] });
    expect([estimated, criteria.X.state]).toEqual([true, 'estimate']);
  });

  test("an arm's score weighs each cell once, and is unknown if any trial's is", () => {
    const trial = (cell, m) => ({ cell, score: score({ metric: 'm', best: 8, worst: 0 }, { metrics: { m } }) });
    expect(armScoreOf([trial('a', 8), trial('a', 4), trial('b', 0)]).total).toBe(3);
    expect(armScoreOf([trial('a', 8), trial('b', null)])).toMatchObject({ total: null, range: [4, 8] });
  });
});

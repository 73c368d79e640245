import { listOf } from '../../base/text.js';
import { armsOf, type NamedArm } from '../../scoring/results/arms.js';
import type { ComparisonResult } from '../../scoring/results/comparisons.js';
import type { Results } from '../../scoring/results/schema.js';
import type { TagResult } from '../../scoring/results/tags.js';
import { ALPHA } from '../../scoring/statistics/rates.js';
import { money, NONE, points, pValue, range, tenths } from '../format.js';
import { type Column, MAX_ROWS, type Table, tableOf } from '../table.js';
import { share, titleIn, titleOf } from './arms.js';
import { MEASURE_NAMES } from './decision.js';

function verdictOf({ verdict, better, adjustedP, cells }: ComparisonResult): string {
  if (verdict === 'different') return `${better} is better`;
  if (verdict === 'no-usable-comparison') return 'no cell in common';
  if (cells === 1) return 'inconclusive: one cell';
  return adjustedP !== null && adjustedP <= ALPHA
    ? 'inconclusive: trials that do not count could undo the lead'
    : verdict;
}

/** The same comparison, turned so that `b` is the arm that leads and the difference is never negative. */
export function leaderFirst(pair: ComparisonResult): ComparisonResult {
  const { a, b, difference, interval, aAhead, bAhead } = pair;
  if (difference === null || difference >= 0) return pair;
  const turned = { difference: -difference, interval: interval && ([-interval[1], -interval[0]] as [number, number]) };
  return { ...pair, ...turned, a: b, b: a, aAhead: bAhead, bAhead: aAhead };
}

export const comparisonsTable = (results: Results): Table | null =>
  tableOf(results.scoring?.scoredOnly ? [] : results.comparisons.map(leaderFirst), [
    ['Arm', ({ b }) => titleIn(results, b)],
    ['Against', ({ a }) => titleIn(results, a)],
    ['Cells', ({ cells }) => String(cells)],
    ['Won', ({ bAhead }) => String(bAhead)],
    ['Lost', ({ aAhead }) => String(aAhead)],
    ['Lead', ({ difference }) => (difference === null ? NONE : points(difference))],
    ['95% interval', ({ interval }) => range(interval, points)],
    ['p', ({ p, exact }) => (results.stoppedEarly ? '' : `${exact ? '' : '≤ '}${pValue(p)}`)],
    ['Corrected p', ({ adjustedP }) => (results.comparisons.length > 1 && adjustedP !== null ? pValue(adjustedP) : '')],
    ['Verdict', verdictOf],
  ]);

const times = (ratio: number) => `${Number(ratio.toPrecision(ratio < 1 ? 2 : 3))}×`;
const signed = (gap: number) => `${gap > 0 ? '+' : ''}${tenths(gap)}`;

/** Cost, tokens, time and score, for each pair of arms whose figures are known. */
export function amountsTable(results: Results, { brief = false, maxRows = MAX_ROWS } = {}): Table | null {
  const rows = results.comparisons.flatMap((pair) =>
    (['cost', 'tokens', 'seconds', 'score'] as const).flatMap((measure) => {
      const result = pair[measure];
      if (!result || (brief && result.verdict !== 'different')) return [];
      const [value, equal, show] = 'ratio' in result ? [result.ratio, 1, times] : [result.difference, 0, signed];
      const direction = `${pair.b} is ${value < equal ? 'lower' : 'higher'}`;
      return { ...result, a: pair.a, b: pair.b, measure, value, show, direction };
    }),
  );
  return tableOf(
    rows,
    [
      ['Arm', ({ b }) => titleIn(results, b)],
      ['Against', ({ a }) => titleIn(results, a)],
      ['Measure', ({ measure }) => MEASURE_NAMES[measure]],
      ['Cells', ({ cells }) => (brief ? '' : String(cells))],
      ['Ratio or gap', ({ value, show }) => show(value)],
      ['95% interval', ({ interval, show }) => range(interval, show)],
      ['p', ({ p }) => (brief || p === null ? '' : pValue(p))],
      ['Corrected p', ({ adjustedP: p }) => (brief || p === null || results.comparisons.length < 2 ? '' : pValue(p))],
      ['Verdict', ({ verdict, direction }) => (verdict === 'different' ? direction : verdict)],
    ],
    maxRows,
  );
}

function cheapestOf({ cheapest, clearedBy, arms }: TagResult, contestants: NamedArm[]): string {
  const unbeaten = contestants.flatMap(({ name }) => (arms[name]?.failed === 0 ? name : []));
  if (clearedBy.length === 0)
    return unbeaten.length > 0 ? `unknown: not every trial of ${listOf(unbeaten)} counts` : 'none clears it';
  if (cheapest === null) return `unknown: the costs of ${clearedBy.join(', ')} are not all known`;
  const mean = arms[cheapest]?.mean;
  return mean?.cost == null || mean.partial.includes('cost') ? cheapest : `${cheapest}, ${money(mean.cost)} a trial`;
}

export function tagsTable(results: Results): Table | null {
  const contestants = armsOf(results).filter((arm) => arm.kind !== 'control');
  if (contestants.length === 0 || results.scoring?.scoredOnly) return null;
  return tableOf(results.tags, [
    ['Tag', ({ tag, value }) => `${tag}: ${value}`],
    ['Cells', ({ cells }) => String(cells)],
    ...contestants.map((arm): Column<TagResult> => [titleOf(arm), (tag) => share(tag.arms[arm.name]?.rate ?? null)]),
    ['Cheapest that clears it', (tag) => cheapestOf(tag, contestants)],
  ]);
}

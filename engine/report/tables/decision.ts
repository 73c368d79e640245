import type { ChallengerResult } from '../../scoring/decision/result.js';
import { goalOf } from '../../scoring/decision/words.js';
import type { Results } from '../../scoring/results/schema.js';
import { percent, UNKNOWN } from '../format.js';
import { type Table, tableOf } from '../table.js';
import { share, titleIn } from './arms.js';

const VERDICTS = { better: 'better', 'no-worse': 'within the margin', worse: 'worse', open: 'open' };
const SAVINGS = { shown: 'shown', none: 'saves nothing', unknown: UNKNOWN, open: 'open' };
export const MEASURE_NAMES = { cost: 'Cost', tokens: 'Tokens', seconds: 'Time', score: 'Score' };

export function decisionTable(results: Results): Table | null {
  const { decision } = results;
  if (!decision) return null;
  return tableOf<[string, ChallengerResult]>(Object.entries(decision.challengers), [
    ['Challenger', ([name]) => titleIn(results, name)],
    ['Cells', ([, { cells }]) => `${cells} of ${decision.order.length}`],
    ['Rate', ([, { rate }]) => share(rate)],
    ["Baseline's", ([, { baselineRate }]) => share(baselineRate)],
    [
      MEASURE_NAMES[decision.saves ?? 'cost'],
      ([, { ratio }]) => (ratio === null ? '' : `${percent(ratio)} of the baseline's`),
    ],
    ['Saving', ([, { saving }]) => (saving ? SAVINGS[saving] : '')],
    ['Verdict', ([, { verdict }]) => VERDICTS[verdict]],
  ]);
}

/** The rule that the study declared, in words. */
export const goalIn = (results: Results): string | null =>
  results.decision && goalOf({ ...results.decision, baseline: titleIn(results, results.decision.baseline) });

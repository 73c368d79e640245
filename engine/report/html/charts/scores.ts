import { groupBy } from '../../../base/lists.js';
import { armsOf } from '../../../scoring/results/arms.js';
import type { Results } from '../../../scoring/results/schema.js';
import type { TrialResult } from '../../../scoring/results/trial-schema.js';
import { sum } from '../../../scoring/statistics/rates.js';
import { range, tenths } from '../../format.js';
import { type Criteria, partFigure, partOf } from '../../tables/scores.js';
import { type Content, html, type Markup } from '../markup.js';
import { armName, bar, figure, key, row, stripes } from './parts.js';

function scoreRow(name: Content, shown: string, trials: TrialResult[], criteria: Criteria, kind: string): Markup {
  const of = sum(criteria.map(({ points }) => points));
  const part = partOf(trials, criteria);
  const [low = 0, high = 0] = part?.range.map((end) => end / (of || 1)) ?? [];
  const firm = low - (part?.total ?? 0) / (of || 1);
  const drawing = [
    bar('track', 0, 1),
    bar('earned', 0, firm),
    low > firm && bar('estimate', firm, low),
    high > low && bar('open', low, high),
  ];
  return row(
    name,
    drawing,
    html`<b>${shown}</b> <small>/ ${tenths(of)}${part?.estimated && ', part estimate'}</small>`,
    kind,
  );
}

export function scoreChart(results: Results): Markup | null {
  const criteria = results.scoring?.criteria ?? [];
  const categories = [...groupBy(criteria, ({ category }) => category)];
  const byArm = groupBy(results.trials, ({ arm }) => arm);
  const scored = armsOf(results)
    .flatMap((arm) => (arm.score ? { arm, score: arm.score } : []))
    .sort((a, b) => b.score.range[0] - a.score.range[0]);
  const groups = scored.map(({ arm, score }) => {
    const trials = byArm.get(arm.name) ?? [];
    const total = score.total === null ? range(score.range, tenths) : tenths(score.total);
    const parts = (categories.length > 1 ? categories : []).map(([name, own]) =>
      scoreRow(name, partFigure(score.categories[name], partOf(trials, own)), trials, own, 'part'),
    );
    return html`<div class="group">${scoreRow(armName(arm), total, trials, criteria, 'whole')}${parts}</div>`;
  });
  return figure(
    'scores',
    [stripes('estimate-stripes'), groups],
    [
      key('earned', 'Measured or judged'),
      scored.some(({ score }) => score.estimated) && key('estimate', 'Estimate'),
      scored.some(({ score }) => score.total === null) && key('open', 'Unfilled: the score lies in this range'),
    ],
  );
}

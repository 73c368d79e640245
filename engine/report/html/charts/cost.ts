import { listOf } from '../../../base/text.js';
import { armsOf, type NamedArm } from '../../../scoring/results/arms.js';
import type { Results } from '../../../scoring/results/schema.js';
import { money, percent, tokens } from '../../format.js';
import { share, titleOf } from '../../tables/arms.js';
import { isLive, meanEntries } from '../../tables/usage.js';
import { across, html, type Markup } from '../markup.js';
import { armName, figure, QUARTERS, ticksTo } from './parts.js';

/** Some CLIs report no cost. Tokens then stand in for it. */
const MEASURES = [
  { key: 'cost', name: 'cost', show: money },
  { key: 'tokens', name: 'tokens', show: tokens },
] as const;

const HEIGHT = 260;
/** Points nearer than this, in shares of the width and in pixels, get one label between them. */
const NEAR = { x: 0.05, y: 14 };

interface Point {
  arm: NamedArm;
  /** Names are in a list beside the plot: on a phone, or where arms lie close, they would cover the points. */
  number: number;
  x: number;
  y: number;
}

const heightOf = (rate: number) => Math.round((1 - rate) * HEIGHT);

/** `points` run from left to right. A label follows the last of its points. */
function labelsOf(points: Point[]): Markup[] {
  let labels: { x: number; y: number; numbers: number[] }[] = [];
  for (const { x, y, number } of points) {
    const near = labels.filter((label) => x - label.x < NEAR.x && Math.abs(y - label.y) < NEAR.y);
    const numbers = [...near.flatMap((label) => label.numbers), number];
    labels = [...labels.filter((label) => !near.includes(label)), { x, y, numbers }];
  }
  return labels.map(
    ({ x, y, numbers }) => html`<text class="label" x="${across(x)}" dx="9" y="${y + 4}">${numbers.join(',')}</text>`,
  );
}

export function costChart(results: Results): Markup | null {
  const rated = armsOf(results).filter((arm) => isLive(arm) && arm.rate !== null);
  const known = ({ key }: (typeof MEASURES)[number]) => rated.filter(({ mean }) => mean[key] !== null);
  const measure = MEASURES.find((candidate) => known(candidate).length > 1);
  if (!measure) return null;
  const arms = known(measure);
  const most = Math.max(...arms.map(({ mean }) => mean[measure.key] ?? 0));
  if (most <= 0) return null;

  const ticks = ticksTo(most);
  const end = ticks.at(-1) ?? most;
  const points = arms
    .map((arm) => ({ arm, x: (arm.mean[measure.key] ?? 0) / end, y: heightOf(arm.rate ?? 0) }))
    .sort((a, b) => a.x - b.x)
    .map((point, index) => ({ ...point, number: index + 1 }));
  const frame = [
    QUARTERS.map((rate) => {
      const y = heightOf(rate);
      return html`<line class="rule" x2="100%" y1="${y}" y2="${y}"/><text x="-10" y="${y + 4}" text-anchor="end">${percent(rate)}</text>`;
    }),
    ticks.map(
      (tick) =>
        html`<text x="${across(tick / end)}" y="${HEIGHT + 24}" text-anchor="middle">${measure.show(tick)}</text>`,
    ),
  ];
  const whiskers = points.map(({ arm, x }) => {
    const [low, high] = (arm.interval ?? []).map(heightOf);
    return html`<line class="whisker" x1="${across(x)}" x2="${across(x)}" y1="${low}" y2="${high}"/>`;
  });
  const dots = points.map(({ arm, x, y }) => {
    const partial = arm.mean.partial.includes(measure.key);
    return html`<circle class="dot${partial && ' partial'}" cx="${across(x)}" cy="${y}" r="6"><title>${titleOf(arm)}</title></circle>`;
  });
  const names = points.map(
    ({ arm }) =>
      html`<li>${armName(arm)}<br><small>${share(arm.rate)} at ${meanEntries[measure.key](arm)}${measure.key === 'tokens' && ' tokens'}</small></li>`,
  );
  const title = `Pass rate against mean ${measure.name} per trial`;
  const missing = rated.filter((arm) => !arms.includes(arm)).map(titleOf);
  return figure(
    'cost',
    html`<div class="plot"><svg role="img" aria-label="${title}" height="${HEIGHT + 30}">${frame}${whiskers}${dots}${labelsOf(points)}</svg></div><ol>${names}</ol>`,
    [
      `${title}, with 95% intervals. Higher and further left is better.`,
      missing.length > 0 && ` Left out for unknown ${measure.name}: ${listOf(missing)}.`,
    ],
  );
}

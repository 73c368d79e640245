import { listOf } from '../../../base/text.js';
import type { Results } from '../../../scoring/results/schema.js';
import { money, percent, tokens } from '../../format.js';
import { armsOf, type NamedArm, titleOf } from '../../tables/arms.js';
import { isLive, meanEntries } from '../../tables/usage.js';
import { across, html, type Markup } from '../markup.js';
import { figure, QUARTERS, ticksTo } from './parts.js';

/** Some CLIs report no cost. Tokens then stand in for it. */
const MEASURES = [
  { key: 'cost', name: 'cost', show: money },
  { key: 'tokens', name: 'tokens', show: tokens },
] as const;

const HEIGHT = 260;
const LINE = 17;
/** A label takes up to about this share of a phone's width. */
const LABEL_WIDTH = 0.7;

interface Point {
  arm: NamedArm;
  x: number;
  y: number;
}

const heightOf = (rate: number) => Math.round((1 - rate) * HEIGHT);

/** A label lies on its point's roomier side, and moves down until it is clear of the others. */
function withLabels(points: Point[]): (Point & { left: boolean; labelY: number })[] {
  const placed: (Point & { left: boolean; labelY: number; from: number })[] = [];
  for (const point of points.toSorted((a, b) => a.y - b.y)) {
    const left = point.x > 0.5;
    const from = left ? point.x - LABEL_WIDTH : point.x;
    let labelY = point.y - 10;
    for (const other of placed.toSorted((a, b) => a.labelY - b.labelY)) {
      if (Math.abs(other.from - from) < LABEL_WIDTH && Math.abs(other.labelY - labelY) < LINE)
        labelY = other.labelY + LINE;
    }
    placed.push({ ...point, left, labelY, from });
  }
  return placed;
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
  const points = withLabels(
    arms.map((arm) => ({ arm, x: (arm.mean[measure.key] ?? 0) / end, y: heightOf(arm.rate ?? 0) })),
  );
  const bottom = Math.max(HEIGHT, ...points.map(({ labelY }) => labelY));
  const frame = [
    QUARTERS.map((rate) => {
      const y = heightOf(rate);
      return html`<line class="rule" x2="100%" y1="${y}" y2="${y}"/><text x="-10" y="${y + 4}" text-anchor="end">${percent(rate)}</text>`;
    }),
    ticks.map(
      (tick) =>
        html`<text x="${across(tick / end)}" y="${bottom + 24}" text-anchor="middle">${measure.show(tick)}</text>`,
    ),
  ];
  const whiskers = points.map(({ arm, x }) => {
    const [low, high] = (arm.interval ?? []).map(heightOf);
    return html`<line class="whisker" x1="${across(x)}" x2="${across(x)}" y1="${low}" y2="${high}"/>`;
  });
  const dots = points.map(({ arm, x, y, left, labelY }) => {
    const partial = arm.mean.partial.includes(measure.key);
    return html`<circle class="dot${partial && ' partial'}" cx="${across(x)}" cy="${y}" r="6"/>
      <text class="label" x="${across(x)}" dx="${left ? -10 : 10}" y="${labelY}"${left && html` text-anchor="end"`}>
        ${titleOf(arm)} <tspan>${meanEntries[measure.key](arm)}</tspan>
      </text>`;
  });
  const title = `Pass rate against mean ${measure.name} per trial`;
  const missing = rated.filter((arm) => !arms.includes(arm)).map(titleOf);
  return figure(
    'cost',
    html`<div class="plot"><svg role="img" aria-label="${title}" height="${bottom + 30}">${frame}${whiskers}${dots}</svg></div>`,
    [
      `${title}, with 95% intervals. Higher and further left is better.`,
      missing.length > 0 && ` Left out for unknown ${measure.name}: ${listOf(missing)}.`,
    ],
  );
}

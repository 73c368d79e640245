import { type Labelled, labelOf } from '../../../scoring/results/arms.js';
import { across, type Content, html, type Markup } from '../markup.js';

/* What the charts share. Each has a table beside it that holds the same numbers. */

export const figure = (kind: string, content: Content, caption: Content): Markup =>
  html`<figure class="chart ${kind}">${content}<figcaption>${caption}</figcaption></figure>`;

export function armName(arm: Labelled): Markup {
  const label = labelOf(arm);
  return html`<span class="arm">${arm.name}${label && html` <small>${label}</small>`}</span>`;
}

/** One line of a chart: a name, a drawing and a figure. */
export const row = (name: Content, drawing: Content, value: Content, kind = ''): Markup =>
  html`<div class="row ${kind}">
    <div class="name">${name}</div>
    <svg aria-hidden="true">${drawing}</svg>
    <div class="value">${value}</div>
  </div>`;

/** A bar between two shares of the width. `tip` shows under the pointer. */
export const bar = (kind: string, from: number, to: number, tip?: string): Markup =>
  html`<rect class="${kind}" x="${across(from)}" width="${across(to - from)}" y="25%" height="50%">
    ${tip && html`<title>${tip}</title>`}
  </rect>`;

export const rules = (shares: number[]): Markup[] =>
  shares.map((share) => html`<line class="rule" x1="${across(share)}" x2="${across(share)}" y2="100%"/>`);

export const axis = (ticks: [share: number, label: string][]): Markup =>
  row(
    '',
    ticks.map(([share, label]) => html`<text x="${across(share)}" y="15" text-anchor="middle">${label}</text>`),
    '',
    'axis',
  );

export const key = (kind: string, label: string): Markup =>
  html`<span class="key"><svg aria-hidden="true"><rect class="${kind}" width="100%" height="100%"/></svg>${label}</span>`;

/** Stripes for the stylesheet to fill with, so that a mark survives a print in grey. */
export const stripes = (id: string): Markup =>
  html`<svg class="defs" aria-hidden="true">
    <pattern id="${id}" width="6" height="6" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
      <rect width="3" height="6"/>
    </pattern>
  </svg>`;

/** Round numbers from zero to `most` or just past it, in four steps or fewer. */
export function ticksTo(most: number): number[] {
  const unit = 10 ** Math.floor(Math.log10(most / 4));
  const step = ([1, 2, 5].find((size) => size * unit * 4 >= most) ?? 10) * unit;
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, index) => index * step);
}

export const QUARTERS = [0, 0.25, 0.5, 0.75, 1];

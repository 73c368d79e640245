import { type Entry, type Table, textOf } from '../table.js';
import type { Links } from './links.js';
import { type Content, html, type Markup } from './markup.js';

/** The stylesheet folds a longer table to its first twelve rows. */
const LONG = 30;
/** A column of entries up to this long is not wrapped. */
const SHORT = 12;

export const cutNote = (cut: number): Content =>
  cut > 0 && html`<p class="note">${cut} more not shown; results.json has them all.</p>`;

/** It can be wider than the screen, so it takes the focus and the arrow keys. */
export const scroller = (label: string, content: Content): Markup =>
  html`<div class="scroll" role="group" tabindex="0" aria-label="${label}">${content}</div>`;

export function htmlTable({ head, rows, cut }: Table, links: Links, { folds = true } = {}): Markup {
  const widths = head.map((_, column) =>
    rows.reduce((most, row) => Math.max(most, textOf(row[column] ?? '').length), 0),
  );
  const cell = (entry: Entry, column: number) => {
    const width = widths[column] ?? 0;
    const kind = width > 4 * SHORT ? html` class="prose"` : width > SHORT && html` class="wraps"`;
    return html`<td${kind} data-label="${head[column]}">${textOf(entry) && html`<span>${links.entry(entry)}</span>`}</td>`;
  };
  const table = html`<table>
    <thead><tr>${head.map((heading) => html`<th scope="col">${links.entry(heading)}</th>`)}</tr></thead>
    <tbody>${rows.map((row) => html`<tr>${row.map(cell)}</tr>`)}</tbody>
  </table>`;
  const toggle =
    folds &&
    rows.length > LONG &&
    html`<label class="toggle"><input type="checkbox"> Show all ${rows.length} rows</label>`;
  return html`<div class="table">${scroller(`Table: ${head.join(', ')}`, table)}${toggle}${cutNote(cut)}</div>`;
}

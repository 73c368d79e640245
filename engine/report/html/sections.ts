import { oneLine } from '../../base/text.js';
import type { Results } from '../../scoring/results/schema.js';
import type { Entry, Table } from '../table.js';
import { renderParts } from '../templates.js';
import type { View } from '../view.js';
import { ratesChart } from './charts/rates.js';
import { scoreChart } from './charts/scores.js';
import { timeChart } from './charts/time.js';
import { grid } from './grid.js';
import type { Links } from './links.js';
import { html, Markup } from './markup.js';
import { codeBlock, Prose } from './prose.js';
import { htmlTable } from './table.js';

export interface Section {
  /** The template in templates/report/ that it comes from. One template can give several. */
  part: string;
  id: string;
  title: Markup;
  markup: Markup;
}

/** Opens each template's output, so that the whole can be cut into its parts again. */
const PART_START = '\ue002';

/** The tables that a chart goes with, or that look different here. Any other needs no entry. */
function figuresOf(results: Results, { tables }: View, links: Links): Map<Table | null, (table: Table) => Markup> {
  const after = (chart: (results: Results, links: Links) => Markup | null) => (table: Table) =>
    html`${chart(results, links)}${htmlTable(table, links)}`;
  return new Map([
    [tables.rates, after(ratesChart)],
    [tables.grid, () => grid(results, links)],
    [
      tables.scores,
      (table) => html`${scoreChart(results)}<details><summary>As a table</summary>${htmlTable(table, links)}</details>`,
    ],
    [tables.failures, (table) => htmlTable(table.whole?.() ?? table, links)],
    [tables.time, after(timeChart)],
    [tables.amendments, (table) => htmlTable(table, links, { folds: false })],
  ]);
}

/** The sections of report.md, after its opening, as HTML. */
export async function sectionsOf(results: Results, view: View, links: Links): Promise<Section[]> {
  const prose = new Prose();
  const figures = figuresOf(results, view, links);
  const helpers = {
    text: (text: string) => prose.hold(html`${oneLine(text)}`),
    entry: (entry: Entry) => prose.hold(html`${links.entry(entry)}`),
    code: (text: string) => prose.hold(codeBlock(text), { block: true }),
    table: (table: Table) => prose.hold(figures.get(table)?.(table) ?? htmlTable(table, links), { block: true }),
  };
  const markdown = await renderParts(view, helpers, (name, render) =>
    name === 'answer' ? '' : `${PART_START}${name}\n${render()}`,
  );

  return markdown.split(PART_START).flatMap((output) => {
    const [part = ''] = output.split('\n', 1);
    // A template may go on with the section before it, and then has no heading.
    const [untitled = '', ...titled] = output.slice(part.length).split(/^## /m);
    return [...(untitled.trim() ? [`\n${untitled}`] : []), ...titled].map((text, index) => {
      const [heading = ''] = text.split('\n', 1);
      const id = index === 0 ? part : `${part}-${index + 1}`;
      const title = new Markup(prose.inline(heading));
      const body = new Markup(prose.blocks(text.slice(heading.length)));
      return {
        part,
        id,
        title,
        markup: html`<section id="${id}">${heading && html`<h2>${title}</h2>`}${body}</section>`,
      };
    });
  });
}

import type { Results } from '../scoring/results/schema.js';
import { escapeMarkdown, markdownCode, markdownEntry, markdownTable } from './markdown-text.js';
import { renderParts } from './templates.js';
import { viewOf } from './view.js';

/** Handlebars escapes for HTML. Here a template writes a value through `text`, `entry`, `table` or `code` instead. */
const HELPERS = { text: escapeMarkdown, entry: markdownEntry, table: markdownTable, code: markdownCode };

export async function renderMarkdown(results: Results): Promise<string> {
  const markdown = await renderParts(viewOf(results), HELPERS);
  return `${markdown.replace(/\n{3,}/g, '\n\n').trim()}\n`;
}

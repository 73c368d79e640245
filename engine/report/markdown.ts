import type { Results } from '../scoring/results/schema.js';
import { escapeMarkdown, markdownCode, markdownEntry, markdownTable } from './markdown-text.js';
import { templatesIn } from './templates.js';
import { viewOf } from './view.js';

/** Handlebars escapes for HTML. Here a template writes a value through `text`, `entry`, `table` or `code` instead. */
const HELPERS = { text: escapeMarkdown, entry: markdownEntry, table: markdownTable, code: markdownCode };

export async function renderMarkdown(results: Results): Promise<string> {
  const handlebars = (await import('handlebars')).default.create();
  handlebars.registerHelper(HELPERS);
  for (const [name, source] of templatesIn('report')) handlebars.registerPartial(name, source);
  const markdown = handlebars.compile('{{> report}}', { noEscape: true, strict: true })(viewOf(results));
  return `${markdown.replace(/\n{3,}/g, '\n\n').trim()}\n`;
}

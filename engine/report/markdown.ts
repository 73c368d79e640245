import { readdirSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { packageFile } from '../base/package.js';
import type { Results } from '../scoring/results/schema.js';
import { escapeMarkdown, markdownCode, markdownEntry, markdownTable } from './markdown-text.js';
import { viewOf } from './view.js';

/** Handlebars escapes for HTML. Here a template writes a value through `text`, `entry`, `table` or `code` instead. */
const HELPERS = { text: escapeMarkdown, entry: markdownEntry, table: markdownTable, code: markdownCode };

export async function renderMarkdown(results: Results): Promise<string> {
  const handlebars = (await import('handlebars')).default.create();
  handlebars.registerHelper(HELPERS);
  for (const file of readdirSync(packageFile('templates', 'report')).filter((name) => name.endsWith('.hbs'))) {
    handlebars.registerPartial(basename(file, '.hbs'), readFileSync(packageFile('templates', 'report', file), 'utf8'));
  }
  const markdown = handlebars.compile('{{> report}}', { noEscape: true, strict: true })(viewOf(results));
  return `${markdown.replace(/\n{3,}/g, '\n\n').trim()}\n`;
}

import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { packageFile } from '../../base/package.js';
import { messageOf } from '../../base/refusal.js';
import { lastWords, oneLine } from '../../base/text.js';
import type { Results } from '../../scoring/results/schema.js';
import { templatesIn } from '../templates.js';
import { viewOf } from '../view.js';
import { costChart } from './charts/cost.js';
import { Links } from './links.js';
import { type Content, html, Markup } from './markup.js';
import { type Parts, renderOwnTemplate } from './own-template.js';
import { pagesOf, type Root } from './pages.js';
import { sectionsOf } from './sections.js';

/** `template` is the path of the study's own, among the snapshot's inputs. */
export async function renderHtml(results: Results, root: Root, template?: string): Promise<string> {
  const handlebars = (await import('handlebars')).default.create();
  handlebars.registerHelper('text', (text: string) => html`${oneLine(text)}`);
  const templates = templatesIn('html');
  const fill = (name: string, values: object) =>
    new Markup(handlebars.compile(templates.get(name), { strict: true })(values));

  const view = viewOf(results);
  const links = new Links(results);
  const sections = await sectionsOf(results, view, links);
  const { pages, summary } = pagesOf(results, root, links, view.tables.grid !== null && template === undefined);
  const parts: Parts = {
    answer: fill('answer', { ...view, plot: costChart(results), hasSections: template === undefined }),
    contents: fill('contents', { sections: sections.filter(({ title }) => title.source) }),
    footer: fill('footer', { summary }),
    sections,
  };
  const asset = (name: string) => readFileSync(packageFile('templates', 'html', name), 'utf8');
  const script = asset('report.js');
  const page = (body: Content) =>
    fill('page', {
      name: view.name,
      style: new Markup(asset('style.css')),
      script: new Markup(script),
      scriptDigest: new Markup(createHash('sha256').update(script).digest('base64')),
      body: html`${body}`,
      trials: html`${pages}`,
    }).source;
  const standard = [parts.answer, parts.contents, sections.map(({ markup }) => markup), parts.footer];
  if (template === undefined) return page(standard);

  try {
    return page(await renderOwnTemplate(root.store, template, results, parts));
  } catch (error) {
    return page([fill('fallback', { template, problem: lastWords(messageOf(error)) }), standard]);
  }
}

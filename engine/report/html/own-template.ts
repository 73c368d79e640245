import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, type Problem } from '../../base/refusal.js';
import { withoutBom } from '../../base/text.js';
import type { Store } from '../../receipts/store.js';
import { type Results, resultsSchema } from '../../scoring/results/schema.js';
import { inputsDir } from '../../spec/snapshot.js';
import { templateProblems } from '../../spec/templates/check.js';
import type { InputFile, Study } from '../../spec/types.js';
import { duration, moment, money, percent, tenths, tokens, UNKNOWN } from '../format.js';
import { titleIn } from '../tables/arms.js';
import { templatesIn } from '../templates.js';
import { anchor, pageId } from './links.js';
import { type Content, html, Markup } from './markup.js';
import type { Section } from './sections.js';

/* A study's own template is the body of the page. It sees results.json, and can take parts of the standard report. */

export interface Parts {
  answer: Markup;
  contents: Markup;
  footer: Markup;
  sections: Section[];
}

const FORMATS = { percent, money, tokens, duration, points: tenths };

/** Each takes one value. */
const HELPER_NAMES = [...Object.keys(FORMATS), 'moment', 'armTitle', 'trialLink'];

const partialNames = (): string[] =>
  [...templatesIn('report').keys(), 'contents', 'sections', 'footer'].filter((name) => name !== 'report');

function helpersFor(results: Results) {
  const formats = Object.entries(FORMATS).map(([name, show]) => [
    name,
    (value: unknown) => {
      if (value === null || value === undefined) return UNKNOWN;
      if (typeof value !== 'number') throw new Error(`"${name}" takes a number, and was given a ${typeof value}.`);
      return show(value);
    },
  ]);
  return {
    ...Object.fromEntries(formats),
    moment: (iso: string | null) => (iso ? moment(iso) : UNKNOWN),
    armTitle: (name: string) => titleIn(results, name),
    trialLink: (trial: Results['trials'][number]) => anchor(pageId(trial)),
  };
}

function frozenTemplate(store: Store, key: string): string {
  try {
    return withoutBom(readFileSync(join(inputsDir(store.root), key), 'utf8'));
  } catch (error) {
    // The system's message names the root, and a report must not depend on where that lies.
    throw new Error(`Its copy in the snapshot cannot be read (${codeOf(error)}).`);
  }
}

export async function renderOwnTemplate(store: Store, key: string, results: Results, parts: Parts): Promise<Markup> {
  const { sections, ...single } = parts;
  const named: Record<string, Content> = { ...single, sections: sections.map(({ markup }) => markup) };
  const handlebars = (await import('handlebars')).default.create();
  handlebars.unregisterHelper('log');
  handlebars.registerHelper(helpersFor(results));
  for (const name of partialNames()) {
    const content = named[name] ?? sections.filter(({ part }) => part === name).map(({ markup }) => markup);
    handlebars.registerPartial(name, () => html`${content}`.source);
  }
  const template = handlebars.compile(frozenTemplate(store, key), { preventIndent: true });
  // Left unsaid, a use of an inherited property is refused with a line on the console.
  return new Markup(template(results, { allowProtoPropertiesByDefault: false, allowProtoMethodsByDefault: false }));
}

/** The mistakes in a study's own template for the report, which sees results.json. */
export const reportTemplateProblems = (study: Study, source: InputFile): Promise<Problem[]> =>
  templateProblems(study, {
    path: ['report', 'template'],
    source,
    start: 'Start with {{> answer}}.',
    data: { name: 'results.json', shape: resultsSchema() as object },
    helpers: HELPER_NAMES,
    parts: { of: 'the report', names: partialNames() },
  });

import { readFileSync } from 'node:fs';
import { packageFile } from '../base/package.js';
import { messageOf } from '../base/refusal.js';
import { lastWords } from '../base/words.js';

export const shippedTemplate = (folder: string, name: string): string =>
  readFileSync(packageFile('templates', folder, `${name}.hbs`), 'utf8');

/**
 * Compiles the template of a prompt, and tries it on `samples`, so that a mistake in it throws before a turn is paid
 * for. A prompt is plain text, so nothing is escaped.
 */
export async function compilePrompt<View>(key: string, source: string, samples: View[]) {
  const handlebars = (await import('handlebars')).default.create();
  handlebars.registerPartial('result', shippedTemplate('nudges', 'result'));
  const template = handlebars.compile<View>(source, { noEscape: true, strict: true, preventIndent: true });
  const render = (view: View) => `${template(view).trim()}\n`;
  try {
    if (samples.some((sample) => render(sample) === '\n')) throw new Error('it gives an empty prompt.');
  } catch (error) {
    throw new Error(`The template ${key} cannot be used: ${lastWords(messageOf(error))}`);
  }
  return render;
}

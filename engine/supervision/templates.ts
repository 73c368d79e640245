import { readFileSync } from 'node:fs';
import { packageFile } from '../base/package.js';

const shipped = (name: string): string => readFileSync(packageFile('templates', `${name}.hbs`), 'utf8');

/** A prompt is plain text, so nothing is escaped. */
export async function compilePrompt<View>(source: string): Promise<(view: View) => string> {
  const handlebars = (await import('handlebars')).default.create();
  handlebars.registerPartial('result', shipped('nudges/result'));
  const template = handlebars.compile<View>(source, { noEscape: true, preventIndent: true });
  // Left unsaid, a use of an inherited property is refused with a line on the console.
  return (view) => template(view, { allowProtoPropertiesByDefault: false, allowProtoMethodsByDefault: false }).trim();
}

/** Words a prompt with the study's template. The built-in one stands in if there is none, or if it comes out empty. */
export async function promptWriter<View>(name: string, own?: string): Promise<(view: View) => string> {
  const [write, builtIn] = await Promise.all([compilePrompt<View>(own ?? ''), compilePrompt<View>(shipped(name))]);
  return (view) => `${write(view) || builtIn(view)}\n`;
}

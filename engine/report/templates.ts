import { readdirSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import type { HelperDelegate } from 'handlebars';
import { packageFile } from '../base/package.js';
import type { View } from './view.js';

/** The templates that ship in one folder, by name. */
export const templatesIn = (folder: string): Map<string, string> =>
  new Map(
    readdirSync(packageFile('templates', folder))
      .filter((file) => file.endsWith('.hbs'))
      .map((file) => [basename(file, '.hbs'), readFileSync(packageFile('templates', folder, file), 'utf8')]),
  );

type Part = (context: unknown, options?: object) => string;

let compiled: Promise<Map<string, Part>> | undefined;

/** Compiling takes longer than all the rest of a small report, so both kinds of report share it. */
async function compileAll(): Promise<Map<string, Part>> {
  const { default: handlebars } = await import('handlebars');
  const compile = (source: string): Part => handlebars.compile(source, { noEscape: true, strict: true });
  return new Map([...templatesIn('report')].map(([name, source]) => [name, compile(source)]));
}

/** Fills in the standard report. `frame` may change what each of its parts gives. */
export async function renderParts(
  view: View,
  helpers: Record<string, HelperDelegate>,
  frame: (name: string, render: () => string) => string = (_name, render) => render(),
): Promise<string> {
  compiled ??= compileAll();
  const parts = await compiled;
  const partials = [...parts].map(([name, part]): [string, Part] => [
    name,
    (...args) => frame(name, () => part(...args)),
  ]);
  return parts.get('report')?.(view, { helpers, partials: Object.fromEntries(partials) }) ?? '';
}

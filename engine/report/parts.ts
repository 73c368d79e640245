import type { HelperDelegate } from 'handlebars';
import { templatesIn } from './templates.js';
import type { View } from './view.js';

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

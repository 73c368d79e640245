import { isUtf8 } from 'node:buffer';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { messageOf, type Problem, Refusal } from '../../base/refusal.js';
import { oneLine } from '../../base/text.js';
import type { Study } from '../../spec/types.js';
import { readTemplate } from './own-template.js';
import { nameProblems } from './template-names.js';

/** Handlebars gives the line in the message, or else as a property. */
function syntaxProblem(error: unknown, source: string): Problem {
  const text = messageOf(error);
  const line = Number(/^\w+ error on line (\d+)/.exec(text)?.[1] ?? (error as { lineNumber?: number }).lineNumber ?? 1);
  const cause = /got 'EOF'$/.test(text)
    ? 'it ends inside a block, such as {{#each}} or {{#if}}'
    : text.includes('\n')
      ? `a tag is malformed at or after "${oneLine(source.split('\n')[line - 1] ?? '', 80)}"`
      : text.replace(/ - \d+:\d+$/, '');
  return { line, message: `The template cannot be read: ${cause}.`, remedy: 'Close each {{ with }}, and each block.' };
}

/** Refuses a study's own template for its mistakes, before a run is paid for. A missing file is a matter for its pin. */
export async function checkTemplate(study: Study): Promise<void> {
  const { spec, sources } = study;
  const key = spec.report?.template.file ?? '';
  const [pin, source] = Object.entries(sources).find(([name]) => `${key}/`.startsWith(`${name}/`)) ?? [];
  const file = source && pin && join(source, key.slice(pin.length));
  if (!file || !existsSync(file)) return;

  const { default: handlebars } = await import('handlebars');
  const text = readTemplate(file);
  const problemsIn = (): Problem[] => {
    if (text.trim() === '') return [{ line: 1, message: 'The template is empty.', remedy: 'Start with {{> answer}}.' }];
    if (text.includes('\0') || !isUtf8(readFileSync(file)))
      return [{ line: 1, message: 'The template is not UTF-8 text.', remedy: 'Save it as UTF-8.' }];
    try {
      return nameProblems(handlebars.parse(text));
    } catch (error) {
      return [syntaxProblem(error, text)];
    }
  };
  // Named from where the study was.
  const shown = join(dirname(study.locate([]).file), relative(dirname(study.file), file));
  const place = { file: shown, path: 'report.template', rule: 'template-renders' };
  const problems = problemsIn().map((problem) => ({ ...problem, ...place }));
  if (problems.length > 0) throw new Refusal('invalid', problems);
}

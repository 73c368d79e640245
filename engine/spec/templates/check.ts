import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { whyNotText } from '../../base/files.js';
import { messageOf, type Problem } from '../../base/refusal.js';
import { oneLine, withoutBom } from '../../base/text.js';
import { type Path, showPath } from '../finding.js';
import { sourcePathOf } from '../inputs.js';
import type { InputFile, Study } from '../types.js';
import { nameProblems, type Vocabulary } from './names.js';

export interface TemplateUse extends Vocabulary {
  /** Where the study names it. */
  path: Path;
  source: string | InputFile;
  /** The remedy for an empty one. */
  start: string;
  /** Renders it once, and throws what reading it cannot find. */
  rehearse?(text: string): Promise<unknown>;
}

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

async function problemsIn(bytes: Buffer, use: TemplateUse): Promise<Problem[]> {
  const text = withoutBom(bytes.toString());
  const cause = whyNotText(bytes);
  if (cause)
    return [
      { line: 1, message: `The template ${cause}.`, remedy: cause === 'is empty' ? use.start : 'Save it as UTF-8.' },
    ];
  const { default: handlebars } = await import('handlebars');
  try {
    const problems = nameProblems(handlebars.parse(text), use);
    if (problems.length > 0) return problems;
  } catch (error) {
    return [syntaxProblem(error, text)];
  }
  try {
    await use.rehearse?.(text);
    return [];
  } catch (error) {
    const message = `The template cannot be used: ${oneLine(messageOf(error), 200).replace(/\.$/, '')}.`;
    return [{ line: 1, message, remedy: 'Keep to fields, {{#if}}, {{#unless}}, {{#each}} and {{#with}}.' }];
  }
}

/** The mistakes in one of a study's own templates. A missing file is a matter for its pin. */
export async function templateProblems(study: Study, use: TemplateUse): Promise<Problem[]> {
  const { source, path } = use;
  const about = { path: showPath(path), rule: 'template-renders' };
  if (typeof source === 'string') {
    // YAML may fold or escape the text, so its lines are not the file's.
    const within = (line?: number) => (source.trim().includes('\n') ? `, line ${line}` : '');
    return (await problemsIn(Buffer.from(source), use)).map(({ line, message, remedy }) => ({
      ...study.locate(path),
      message: `${about.path}${within(line)}: ${message}`,
      remedy,
      ...about,
    }));
  }
  const file = sourcePathOf(study, source.file);
  if (!file || !existsSync(file)) return [];
  // Named from where the study was.
  const shown = join(dirname(study.locate([]).file), relative(dirname(study.file), file));
  return (await problemsIn(readFileSync(file), use)).map((problem) => ({ ...problem, file: shown, ...about }));
}

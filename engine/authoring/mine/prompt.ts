import { readFileSync } from 'node:fs';
import Handlebars from 'handlebars';
import { packageFile } from '../../base/package.js';
import { plural } from '../../base/text.js';
import { quotedImplementation } from '../../checks/quotes.js';
import type { Change } from './change.js';
import { outlineOf } from './declarations.js';
import { interfaceOf } from './interface.js';
import { joinMessages } from './message.js';
import { FEW_WORDS } from './types.js';

export interface Prompt {
  text: string;
  origin: 'drafted' | 'thin' | 'written';
  notes: string[];
}

export function renderPrompt(template: string, view: object): string {
  const source = readFileSync(packageFile('templates', 'mine', `${template}.hbs`), 'utf8');
  return `${Handlebars.compile(source, { noEscape: true })(view).trim()}\n`;
}

/** The lines of the solution that a text quotes, by the rule of the `blind-prompt` gate. */
export const leaksIn = (text: string, { sources }: Change): string[] =>
  quotedImplementation(text, sources, (path) => sources.find((file) => file.path === path)?.before ?? '').map(
    ({ line }) => line,
  );

/** Takes out the lines that quote the solution, or their whole paragraph if a quote is wrapped. */
function withoutLeaks(text: string, change: Change): string {
  if (leaksIn(text, change).length === 0) return text;
  const isBlind = (part: string) => leaksIn(part, change).length === 0;
  const paragraphs = text.split('\n\n').map((paragraph) => paragraph.split('\n').filter(isBlind).join('\n'));
  return paragraphs.filter((paragraph) => paragraph.trim() !== '' && isBlind(paragraph)).join('\n\n');
}

/** Scripts without spaces count about a word for two characters. */
const countWords = (text: string): number =>
  text.match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]{1,2}|[\p{L}\d][^\s]*/gu)?.length ?? 0;

/** A subject line alone seldom specifies a change, and a larger change needs more. */
const wordsNeeded = (lines: number): number => (lines > 50 ? 25 : 12);

/** The commit's own words, and the interface that the hidden tests need. */
export async function draftPrompt(messages: string[], change: Change, lines: number): Promise<Prompt> {
  const said = joinMessages(messages);
  const task = withoutLeaks(said, change);
  const needed = await interfaceOf(change);
  const isBlind = (item: string) => leaksIn(item, change).length === 0;
  const view = {
    ...needed,
    files: needed.files.map((file) => ({
      ...file,
      signatures: [...new Set(file.signatures.map((full) => (isBlind(full) ? full : outlineOf(full))))].filter(isBlind),
    })),
    texts: needed.texts.filter(isBlind),
  };
  const hasInterface = Object.values(view).some((list) => list.length > 0);
  const words = countWords(task);
  const isThin = words < wordsNeeded(lines);
  const hasSnapshot = change.tests.some(({ path, added }) =>
    added.some((line) => path.endsWith('.snap') || line.includes('InlineSnapshot(')),
  );
  return {
    text: renderPrompt('prompt', { ...view, task, hasInterface }),
    origin: isThin || hasSnapshot ? 'thin' : 'drafted',
    notes: [
      ...(isThin ? [`${FEW_WORDS}${plural(words, 'word')} for a change of ${plural(lines, 'line')}.`] : []),
      ...(hasSnapshot ? ['The hidden tests compare new snapshots, whose exact text the prompt does not give.'] : []),
      ...(task === said ? [] : ['Lines of the message that quote the solution were left out of the prompt.']),
    ],
  };
}

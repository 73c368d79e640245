import { readFileSync } from 'node:fs';
import Handlebars from 'handlebars';
import { packageFile } from '../../base/package.js';
import { plural } from '../../base/text.js';
import { type ParsedFile, parseChange } from '../../syntax/change.js';
import type { Measured } from '../../syntax/demands/search.js';
import { quoteFinder } from '../../syntax/quotes.js';
import type { Change } from './change.js';
import { interfaceOf, missingFrom } from './interface.js';
import { joinMessages } from './message.js';
import { FEW_WORDS } from './types.js';

export interface Prompt {
  text: string;
  /** The part of a draft that comes from the commit messages. */
  task?: string;
  origin: 'drafted' | 'thin' | 'written';
  notes: string[];
}

export function renderPrompt(template: string, view: object): string {
  const source = readFileSync(packageFile('templates', 'mine', `${template}.hbs`), 'utf8');
  return `${Handlebars.compile(source, { noEscape: true })(view).trim()}\n`;
}

const parseSources = ({ sources }: Change): Promise<ParsedFile[]> =>
  parseChange(
    sources.map(({ path, before, after, created, deleted }) => ({
      path,
      before: created ? null : before,
      after: deleted ? null : after,
    })),
  );

/** Returns a function for the lines of the solution that a text quotes, by the rule of the `blind-prompt` gate. */
export const quoteFinderOf = async (change: Change) => quoteFinder(await parseSources(change));

/** Takes out the lines that quote the solution, or their whole paragraph if a quote is wrapped. */
function withoutQuotes(text: string, isBlind: (part: string) => boolean): string {
  if (isBlind(text)) return text;
  const paragraphs = text.split('\n\n').map((paragraph) => paragraph.split('\n').filter(isBlind).join('\n'));
  return paragraphs.filter((paragraph) => paragraph.trim() !== '' && isBlind(paragraph)).join('\n\n');
}

/** Scripts without spaces count about a word for two characters. */
const countWords = (text: string): number =>
  text.match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]{1,2}|[\p{L}\d][^\s]*/gu)?.length ?? 0;

/** A subject line alone seldom specifies a change, and a larger change needs more. */
const wordsNeeded = (lines: number): number => (lines > 50 ? 25 : 12);

/** The commit's own words, and the interface that the hidden tests need. `measured` is what `fair-prompt` found. */
export async function draftPrompt(
  messages: string[],
  change: Change,
  lines: number,
  measured?: Measured[],
): Promise<Prompt> {
  const files = await parseSources(change);
  const quotesIn = quoteFinder(files);
  const isBlind = (text: string) => quotesIn(text).length === 0;
  const said = joinMessages(messages);
  const task = withoutQuotes(said, isBlind);
  const needed = await interfaceOf(change, files, measured);
  const view = {
    ...needed,
    files: needed.files.map((file) => ({ ...file, signatures: file.signatures.filter(isBlind) })),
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
    task,
    origin: isThin || hasSnapshot ? 'thin' : 'drafted',
    notes: [
      ...(isThin ? [`${FEW_WORDS}${plural(words, 'word')} for a change of ${plural(lines, 'line')}.`] : []),
      ...(hasSnapshot ? ['The hidden tests compare new snapshots, whose exact text the prompt does not give.'] : []),
      ...(task === said ? [] : ['Lines of the message that quote the solution were left out of the prompt.']),
    ],
  };
}

/** Adds to a writer's prompt whatever the tests demand and it has left out. */
export async function completePrompt(prompt: Prompt, change: Change, measured: Measured[] = []): Promise<Prompt> {
  const missing = await missingFrom(prompt.text, change, await parseSources(change), measured);
  if (!missing) return prompt;
  return {
    ...prompt,
    text: renderPrompt('prompt', { ...missing, task: prompt.text.trim(), isWritten: true, hasInterface: true }),
    notes: [...prompt.notes, 'The writer left out something that the tests demand, so an interface was added.'],
  };
}

import { oneLine } from '../base/text.js';
import { type Entry, hrefOf, type Link, type Table } from './table.js';

/** Emphasis, code, links, HTML, entities, table cells and maths. An underscore inside a word does nothing. */
const INLINE = /[\\`*[\]<>|~]|&(?=#?\w+;)|\$(?!\d)|(?<![a-z\d])_|_(?![a-z\d])/gi;
/** What GitHub would turn into a link unasked. */
const AUTOLINK = /:(?=\/\/)|(?<=www)\.|(?<=\w)@(?=[\w-]+\.[a-z])/gi;
/** What would open a heading, a list or a rule at the start of a line, or close a heading at its end. */
const BLOCK = /^#|^[-+](?![\d.])|(?<=^\d+)[.)](?= |$)|(?<= )#(?=#*$)/g;

/** One line of Markdown that shows exactly this text. */
export const escapeMarkdown = (text: string): string =>
  oneLine(text).replace(INLINE, '\\$&').replace(AUTOLINK, '\\$&').replace(BLOCK, '\\$&');

const markdownPart = (part: string | Link): string =>
  typeof part === 'string' ? escapeMarkdown(part) : `[${escapeMarkdown(part.text)}](${hrefOf(part.path)})`;

export const markdownEntry = (entry: Entry): string => [entry].flat().map(markdownPart).join(' ');

const markdownRow = (entries: Entry[]): string => `| ${entries.map(markdownEntry).join(' | ')} |`;

export function markdownTable({ head, rows, cut }: Table): string {
  const lines = [markdownRow(head), `|${' --- |'.repeat(head.length)}`, ...rows.map(markdownRow)];
  if (cut > 0) lines.push('', `${cut} more not shown; [results.json](results.json) has them all.`);
  return lines.join('\n');
}

/** An indented block: unlike a fence, nothing in the text can close it. */
export const markdownCode = (text: string): string => text.replace(/^/gm, '    ');

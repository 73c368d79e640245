// biome-ignore-all lint/suspicious/noControlCharactersInRegex: removing them is this file's job

/** A window title or a hyperlink. One that is never closed loses only its opening, so it cannot hide what follows. */
const STRING_SEQUENCE = /(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\x90\x98\x9c-\x9f\n]*(?:\x07|\x1b\\|\x9c)/g;
const CONTROL_SEQUENCE = /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[ -/]*[0-~]/g;
/** With the marks that reverse the direction of text. */
const CONTROL_CHARACTER = /[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Text that cannot drive a terminal. Newlines stay, and a tab becomes a space. */
export const plain = (text: string): string =>
  text.replace(STRING_SEQUENCE, '').replace(CONTROL_SEQUENCE, '').replaceAll('\t', ' ').replace(CONTROL_CHARACTER, '');

/** Plain text on one line, cut with an ellipsis if it is longer than `length`. */
export function oneLine(text: string, length = Number.POSITIVE_INFINITY): string {
  const line = plain(text).replace(/\s+/g, ' ').trim();
  if (line.length <= length) return line;
  return `${line.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** Some editors start a file with a byte order mark, which is no part of its text. */
export const withoutBom = (text: string): string => text.replace(/^\ufeff/, '');

/** `1 cell`, `3 cells`, `2 passes`, `2 retries`. */
export function plural(count: number, word: string): string {
  if (count === 1) return `1 ${word}`;
  if (/[^aeiou]y$/.test(word)) return `${count} ${word.slice(0, -1)}ies`;
  return `${count} ${word}${/(s|x|ch|sh)$/.test(word) ? 'es' : 's'}`;
}

/** `a, b and c`, or `a, b and 7 more` past `limit`. */
export function listOf(items: readonly string[], limit = 5, word = 'and'): string {
  const shown = items.length > limit + 1 ? [...items.slice(0, limit), `${items.length - limit} more`] : items;
  return shown.length < 2 ? shown.join('') : `${shown.slice(0, -1).join(', ')} ${word} ${shown.at(-1)}`;
}

/** `a, b or c`, with none left out. */
export const choiceOf = (items: readonly string[]): string => listOf(items, items.length, 'or');

/** A share, to one decimal at most. Only none reads as 0%, and only all as 100%. */
export function percent(share: number): string {
  if (share > 0 && share < 0.0005) return '<0.1%';
  if (share < 1 && share >= 0.9995) return '>99.9%';
  return `${Number((share * 100).toFixed(1))}%`;
}

/** Cents, or two significant digits below ten cents. */
export function dollars(cost: number): string {
  if (cost > 0 && cost < 0.0001) return '<$0.0001';
  const digits = cost === 0 || cost >= 0.1 ? 2 : cost >= 0.01 ? 3 : 4;
  return `$${cost.toFixed(digits).replace(/(\.\d\d\d*?)0+$/, '$1')}`;
}

/** One pattern that matches whatever any of these does. */
export const anyOf = (flags: string, ...patterns: RegExp[]): RegExp =>
  new RegExp(patterns.map(({ source }) => source).join('|'), flags);

/** The end of a program's output, on one line, for a message. */
export function lastWords(output: string, limit = 400): string {
  const words = output
    .slice(-4 * limit)
    .replace(/\s+/g, ' ')
    .trim();
  return words.length > limit ? `…${words.slice(-limit)}` : words;
}

import { isRecord } from '../base/json.js';

/* A CLI's events change between versions, so each field is taken only if it has the expected type. */

export type Fields = Record<string, unknown>;

export const record = (value: unknown): Fields => (isRecord(value) ? value : {});
export const records = (value: unknown): Fields[] => (Array.isArray(value) ? value.filter(isRecord) : []);
export const text = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);
/** JSON can hold 1e400, and smaller numbers can add up to it. No true count or price is that large. */
export const amount = (value: unknown): number | null =>
  typeof value === 'number' && value >= 0 && value <= Number.MAX_SAFE_INTEGER ? value : null;

/** An ISO time from a date as text, or from milliseconds since 1970. */
export function dateOf(value: unknown): string | undefined {
  const date = new Date(text(value) ?? amount(value) ?? Number.NaN);
  return Number.isNaN(date.getTime()) ? undefined : date.toISOString();
}

/** An ISO time from seconds since 1970. */
export const timeOf = (seconds: unknown): string | undefined => dateOf((amount(seconds) ?? Number.NaN) * 1000);

/** Text, or the text of a list of blocks. */
export const textOf = (content: unknown): string =>
  text(content) ??
  records(content)
    .flatMap((block) => text(block.text) ?? [])
    .join('\n');

/** A flag and its value, if there is one. */
export const option = (flag: string, value: string | number | undefined): string[] =>
  value === undefined ? [] : [flag, String(value)];

/** A prompt that starts with a slash, in a form that a CLI does not take for a command. */
export const asText = (prompt: string): string => (/^\s*\//.test(prompt) ? `Task:\n${prompt}` : prompt);

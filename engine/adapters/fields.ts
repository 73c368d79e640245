import { isRecord } from '../base/json.js';

/* A CLI's events change between versions, so each field is taken only if it has the expected type. */

export type Fields = Record<string, unknown>;

export const record = (value: unknown): Fields => (isRecord(value) ? value : {});
export const records = (value: unknown): Fields[] => (Array.isArray(value) ? value.filter(isRecord) : []);
export const text = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);
export const amount = (value: unknown): number | null => (typeof value === 'number' && value >= 0 ? value : null);

/** An ISO time from seconds since 1970. */
export function timeOf(seconds: unknown): string | undefined {
  const date = new Date((amount(seconds) ?? Number.NaN) * 1000);
  return Number.isNaN(date.getTime()) ? undefined : date.toISOString();
}

/** Text, or the text of a list of blocks. */
export const textOf = (content: unknown): string =>
  text(content) ??
  records(content)
    .flatMap((block) => text(block.text) ?? [])
    .join('\n');

/** A flag and its value, if there is one. */
export const option = (flag: string, value: string | number | undefined): string[] =>
  value === undefined ? [] : [flag, String(value)];

import { oneLine } from './text.js';

export type CsvValue = string | number | boolean | null | undefined;

/**
 * A spreadsheet runs text that starts with = + - or @ as a formula, quoted or not. Where the list separator is a
 * semicolon, a cell also starts after each of those.
 */
const FORMULA_START = /(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g;
const GUARD = /(^|;)'(?=[\s"]*[=+\-@＝＋－＠])/g;

export function csvField(value: CsvValue): string {
  if (typeof value !== 'string') return String(value ?? '');
  const text = oneLine(value).replace(FORMULA_START, "$1'");
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** A field's text without the apostrophes that `csvField` put in. */
export const unguarded = (text: string): string => text.replace(GUARD, '$1');

/** CSV that is safe to open in a spreadsheet. What is unknown is empty. */
export const toCsv = (rows: CsvValue[][]): string => rows.map((row) => `${row.map(csvField).join(',')}\r\n`).join('');

/** Without it, Excel takes UTF-8 for a legacy encoding. */
export const BOM = '\ufeff';

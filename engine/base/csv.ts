import { plain } from './text.js';

/** A spreadsheet would run text that starts like a formula, so such text gets an apostrophe in front. */
function field(value: string | number | null): string {
  if (typeof value !== 'string') return String(value ?? '');
  const text = plain(value).replace(/^(?=\s*[=+\-@])/, "'");
  return /[",;\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** CSV that is safe to open in a spreadsheet. Null is an empty field. */
export const toCsv = (rows: (string | number | null)[][]): string =>
  rows.map((row) => `${row.map(field).join(',')}\r\n`).join('');

/** Without it, Excel takes UTF-8 for a legacy encoding. */
export const BOM = '\ufeff';

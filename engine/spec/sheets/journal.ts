import { showValue } from '../finding.js';
import { wordOf } from './checklist.js';
import { type Layout, readTable } from './table.js';
import { type Complain, OWNERS, type Period } from './types.js';

const TIME =
  /^(\d{4})[-/](\d\d?)[-/](\d\d?)[T ]+(\d\d?):(\d\d)(:\d\d(?:\.\d+)?)?(?: ?([AP])M)? ?(Z|UTC|[+-]\d\d:?(?:\d\d)?)?$/i;

/** ISO 8601, in UTC unless it has an offset, or seconds since 1970 as git prints them. Null for anything else. */
export function parseTime(text: string): string | null {
  if (/^\d{9,10}$/.test(text)) return new Date(Number(text) * 1000).toISOString();
  const [, year, month = '', day = '', clock = '', minute, second = ':00', half, zone = ''] = TIME.exec(text) ?? [];
  const hour = half ? String((Number(clock) % 12) + (/p/i.test(half) ? 12 : 0)) : clock;
  const two = (digits: string) => digits.padStart(2, '0');
  const date = `${year}-${two(month)}-${two(day)}`;
  const offset = /^[+-]/.test(zone) ? `${zone.slice(0, 3)}:${zone.slice(3).replace(':', '') || '00'}` : 'Z';
  const time = new Date(`${date}T${two(hour)}:${minute}${second}${offset}`);
  // `Date` would take the 31st of February for a day in March.
  return Number.isNaN(time.getTime()) || !new Date(date).toISOString().startsWith(date) ? null : time.toISOString();
}

export const TIME_REMEDY = 'Write it like 2026-08-27 10:38, which is UTC, or 2026-08-27T10:38:00-05:00.';

const JOURNAL: Layout<'from' | 'to' | 'owner' | 'note'> = {
  columns: { from: ['start'], to: ['end'], owner: ['attributed to'], note: ['notes', 'comment'] },
  required: ['from', 'to', 'owner'],
};

const YEAR_LAST = /^(\d\d?)([./])(\d\d?)\2(\d{4}),?(?= )/;

/** A spreadsheet saves dates its own way. Dots mean day first; slashes need a number over 12 somewhere to tell. */
function yearFirstAmong(all: string[]): (text: string) => string {
  const isDay = (group: number) => all.some((other) => Number(YEAR_LAST.exec(other)?.[group]) > 12);
  const [firstIsDay, secondIsDay] = [isDay(1), isDay(3)];
  return (text) => {
    const [found, first, separator, second, year] = YEAR_LAST.exec(text) ?? [];
    const [dayFirst, monthFirst] = [separator === '.' || firstIsDay, separator === '/' && secondIsDay];
    if (!found || dayFirst === monthFirst) return text;
    return text.replace(found, dayFirst ? `${year}-${second}-${first}` : `${year}-${first}-${second}`);
  };
}

export function readJournal(file: string, bytes: Buffer, complain: Complain): Period[] {
  const rows = readTable(file, bytes, JOURNAL, complain);
  const yearFirst = yearFirstAmong(rows.flatMap(({ values }) => [values.from, values.to]));
  return rows.flatMap(({ line, values }) => {
    const [from, to] = [values.from, values.to].map((text) => {
      const time = parseTime(yearFirst(text));
      if (time === null) complain(line, `${showValue(text)} is not a time that can be read in one way.`, TIME_REMEDY);
      return time;
    });
    const owner = wordOf(OWNERS, 'owner', values.owner, line, complain);
    if (from && to && to < from) complain(line, 'This period ends before it starts.', 'Swap "from" and "to".');
    return from && to && owner ? { from, to, owner, note: values.note } : [];
  });
}

/* Tables as data. Their text is raw: each kind of report escapes it in its own way. */

/** Text that leads to evidence. `path` is relative to the root. */
export interface Link {
  text: string;
  path: string;
}

/** A list is shown as its parts, with spaces between them. */
export type Entry = string | Link | (string | Link)[];

export interface Table {
  head: string[];
  rows: Entry[][];
  /** Rows that were left out. */
  cut: number;
  /** The table with those rows in it. Absent if none was left out. */
  whole?: () => Table | null;
}

export type Column<T> = [heading: string, entry: (item: T) => Entry];

export const MAX_ROWS = 100;
/** For a table whose rows are the findings themselves. */
export const MANY_ROWS = 500;

export const link = (text: string, path: string | null): string | Link => (path === null ? text : { text, path });

const PLAIN_PATH = /^[\w.-]+(\/[\w.-]+)*$/;

const encodeSegment = (segment: string): string =>
  encodeURIComponent(Buffer.from(segment).toString()).replace(
    /[()*]/g,
    (mark) => `%${mark.charCodeAt(0).toString(16)}`,
  );

/** A path in the root as a relative address, which cannot name a scheme or a host. */
export const hrefOf = (path: string): string =>
  PLAIN_PATH.test(path) ? path : path.split('/').filter(Boolean).map(encodeSegment).join('/');

export const textOf = (entry: Entry): string =>
  [entry]
    .flat()
    .map((part) => (typeof part === 'string' ? part : part.text))
    .join(' ');

/** Null if there are no items. A column that is empty in every row is left out. */
export function tableOf<T>(items: readonly T[], columns: Column<T>[], maxRows = MAX_ROWS): Table | null {
  if (items.length === 0) return null;
  const rows = items.slice(0, maxRows).map((item) => columns.map(([, entry]) => entry(item)));
  const filled = columns.map((_, index) => rows.some((row) => textOf(row[index] ?? '') !== ''));
  return {
    head: columns.map(([heading]) => heading).filter((_, index) => filled[index]),
    rows: rows.map((row) => row.filter((_, index) => filled[index])),
    cut: items.length - rows.length,
    ...(items.length > rows.length && { whole: () => tableOf(items, columns, items.length) }),
  };
}

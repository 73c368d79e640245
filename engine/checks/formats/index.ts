import type { Parsed, Surroundings } from './parsed.js';

interface Format {
  /** Readers are loaded on demand, so that reading a study loads none of them. */
  reader(): Promise<{ parse(text: string, surroundings: Surroundings): Parsed }>;
  /** Matches the commands that write this format, for `mine --test`. The last match wins. */
  command: RegExp;
  /** The files that count when the report is a folder. Default: all. */
  files?: RegExp;
  /** The report is spread over stdout and stderr, and the order of their lines matters. */
  mergesStreams?: true;
}

const formats = {
  tap: { reader: () => import('./tap.js'), command: /\btape?\b|\bnode\b.* --test\b/ },
  junit: { reader: () => import('./junit.js'), command: /junit|xunit/i, files: /\.xml$/i },
  ctrf: { reader: () => import('./ctrf.js'), command: /ctrf/i, files: /\.json$/i },
  libtest: { reader: () => import('./libtest.js'), command: /\bcargo\b.* test\b(?!.*junit)/s, mergesStreams: true },
  'go-test': { reader: () => import('./go-test.js'), command: /(?:\bgo test\b.* --?json|\btest2json)\b(?!.*junit)/s },
} satisfies Record<string, Format>;

/** Every report format. The study's schema and the choices of the command line follow from this table. */
export const REPORTS: Record<keyof typeof formats, Format> = formats;

/** A check of the format `exit-code` has no report. */
export type ReportFormat = keyof typeof REPORTS | 'exit-code';
export const REPORT_FORMATS = [...Object.keys(REPORTS), 'exit-code'] as ReportFormat[];

/** A class path or the name of a Java class says which library the tests use, and nothing about a report. */
const JAVA_NAMES = /\S*(?:\.jar\b|\borg\.junit\.)\S*|(?<= )(?:-cp|-classpath|--class-path)[ =]\S+/g;

export function guessFormat(command: string): ReportFormat {
  const words = command.replace(JAVA_NAMES, '');
  return REPORT_FORMATS.findLast((name) => name !== 'exit-code' && REPORTS[name].command.test(words)) ?? 'exit-code';
}

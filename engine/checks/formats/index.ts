import type { Parsed } from './parsed.js';

interface Format {
  /** Readers are loaded on demand, so that reading a study loads none of them. */
  reader(): Promise<{ parse(text: string, stderr: string): Parsed }>;
  /** Matches the commands that write this format, for `mine --test`. The first match wins. */
  command: RegExp;
}

/** Every report format. The study's schema and the choices of the command line follow from this table. */
export const REPORTS = {
  junit: { reader: () => import('./junit.js'), command: /junit|xunit/i },
  ctrf: { reader: () => import('./ctrf.js'), command: /ctrf/i },
  libtest: { reader: () => import('./libtest.js'), command: /\bcargo\b.* test\b/ },
  tap: { reader: () => import('./tap.js'), command: /\btape?\b|\bnode\b.* --test\b/ },
} satisfies Record<string, Format>;

/** A check of the format `exit-code` has no report. */
export type ReportFormat = keyof typeof REPORTS | 'exit-code';
export const REPORT_FORMATS = [...Object.keys(REPORTS), 'exit-code'] as ReportFormat[];

export const guessFormat = (command: string): ReportFormat =>
  REPORT_FORMATS.find((name) => name !== 'exit-code' && REPORTS[name].command.test(command)) ?? 'exit-code';

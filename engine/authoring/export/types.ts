export const EXPORT_FORMATS = ['swebench', 'csv', 'junit', 'atif', 'harbor'] as const;

export const fillsFolder = (format: string): boolean => format === 'atif' || format === 'harbor';

export interface ExportOptions {
  format: (typeof EXPORT_FORMATS)[number];
  /** Default: every arm. For `swebench`, one arm, which by default is the only one that is no control. */
  arms?: string[];
  /** Default: every repeat. For `swebench`, the only one. */
  repeat?: number;
  /** For `swebench`. The default, `source`, is the diff that `acceptance` grades. */
  diff?: 'source' | 'full';
  /** For `atif` and `harbor`: a new or empty folder. */
  out?: string;
}

export interface Exported {
  text: string;
  /** How many trials the text holds. */
  trials: number;
  /** What was left out or changed on the way. */
  notes: string[];
  /** For `atif` and `harbor`, whose text is empty: the trajectories or tasks that were written, relative to `out`. */
  files?: string[];
}

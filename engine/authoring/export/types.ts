export const EXPORT_FORMATS = ['swebench', 'csv', 'junit'] as const;

export interface ExportOptions {
  format: (typeof EXPORT_FORMATS)[number];
  /** Default: every arm. For `swebench`, one arm, which by default is the only one that is no control. */
  arms?: string[];
  /** Default: every repeat. For `swebench`, the only one. */
  repeat?: number;
  /** For `swebench`. The default, `source`, is the diff that `acceptance` grades. */
  diff?: 'source' | 'full';
}

export interface Exported {
  text: string;
  /** How many trials the text holds. */
  trials: number;
  /** What was left out or changed on the way. */
  notes: string[];
}

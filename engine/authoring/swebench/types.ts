import type { ReportFormat } from '../../checks/formats/index.js';

export interface ImportOptions {
  /** The folder for the study. Nothing in it is replaced. */
  out: string;
  /** Ids or globs. Default: every instance. */
  instances?: string[];
  /** Each `FILE` or `ARM=FILE`. */
  predictions?: string[];
  /** Each `OWNER/NAME=PATH`, or a lone path or URL if the instances share a repository. Default: GitHub. */
  repos?: string[];
  name?: string;
  setup?: string;
  /** The interpreter that runs the tests. */
  python?: string;
  /** A check of your own, in place of the Python runner. It needs `format`. */
  test?: string;
  format?: Exclude<ReportFormat, 'exit-code'>;
  /** Keep the instances whose problem statement quotes the fix. */
  allowLeaks?: boolean;
}

export interface Imported {
  study: string;
  cells: string[];
  /** For each recorded arm, how many cells have a patch, an empty one, and no prediction. */
  arms: Record<string, { patches: number; empty: number; missing: number }>;
  /** What was changed or left out on the way in. */
  notes: string[];
}

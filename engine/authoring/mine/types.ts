import type { Usage } from '../../receipts/data.js';

export interface MineOptions {
  /** The folder for the study. If `mine` wrote it before, the search goes on and the study grows. */
  out: string;
  /** How many cells the study should have in all. */
  count?: number;
  /** How many candidates may go through the gates. */
  tries?: number;
  /** Where the walk starts. */
  ref?: string;
  /** `2025-01-31`, or an ISO time. */
  since?: string;
  until?: string;
  /** Globs, of which a change's source files must touch one. */
  paths?: string[];
  /** Of the source change. Tests, documents and manifests do not count. */
  minLines?: number;
  maxLines?: number;
  maxFiles?: number;
  /** JSONL files of tasks, read instead of the history. */
  journals?: string[];
  /** The check's command and report format, in place of the detected ones. */
  test?: string;
  format?: string;
  /** In place of the detected commands. Empty text means none. */
  setup?: string;
  prepare?: string;
  /** Seconds within which the whole suite must end, to become the check. 0: never. */
  quick?: number;
  /** Seconds within which the check must end, for the tests' strength to be measured while mining. 0: never. */
  strength?: number;
  /** The agent that writes the prompts: `AGENT`, `AGENT:MODEL`, a YAML map of an arm's keys, or a command. */
  writer?: string;
  /** Further keys of the study, each `key.path=value`. */
  set?: string[];
  /** How many candidates are tried at a time. Default: the number of cores, up to 4. */
  jobs?: number;
  /** Ends the search. The cells found so far are written. */
  signal?: AbortSignal;
  /** Called when a candidate enters the gates, and when it is kept or dropped. */
  onProgress?(id: string, message: string): void;
}

export interface ChangedPath {
  path: string;
  /** Added and removed. */
  lines: number;
  /** Set for a source file whose own test modules changed, with its code or alone. Their lines are not counted. */
  inlineTests?: 'also' | 'only';
  /** The repository lacks one of its two versions, so `lines` is unknown. */
  isMissing?: boolean;
}

/** A piece of finished work that may become a cell. */
export interface Candidate {
  id: string;
  source: 'commit' | 'merge' | 'squash' | 'journal';
  base: string;
  oracle: string;
  date: string;
  subject: string;
  /** The words that describe it: commit messages, or the journal's text. */
  messages(): Promise<string[]>;
  changed: ChangedPath[];
  tags: Record<string, string>;
}

export interface MinedCell extends Pick<Candidate, 'id' | 'base' | 'oracle' | 'date' | 'subject' | 'tags'> {
  runner: string;
  /** The size of the source change. */
  lines: number;
  files: number;
  failToPass: number;
  passToPass: number;
  /** The prompt may say too little for anyone to know what is wanted. */
  thin: boolean;
  notes: string[];
}

export interface DroppedCell {
  id: string;
  oracle: string | null;
  subject: string;
  reason: string;
  detail: string;
  /** The folder with the output of its setup and checks, if it reached the gates. */
  logs: string | null;
}

export interface Mined {
  /** The study's file. Null if no cell passed, and so none was written. */
  study: string | null;
  /** With those of earlier searches into the same folder. */
  cells: MinedCell[];
  /** How many of them this search found. */
  added: number;
  /** How many cells the study has, with any that the user wrote. */
  total: number;
  /** The gap between two pass rates that this many cells detect, as a share. Null if they are too few for any. */
  detectableGap: number | null;
  dropped: DroppedCell[];
  /** How many changes were no candidates, by reason. */
  skipped: Record<string, number>;
  /** What ended the search. */
  ended: 'count' | 'tries' | 'history' | 'signal';
  caveats: string[];
  /** What the writer used. Null without one, or if it did not say. */
  writerUsage: Usage | null;
}

/** How the note on a prompt that is too short begins. */
export const FEW_WORDS = 'Thin prompt: ';

export const isDropped = (result: object): result is DroppedCell => 'reason' in result;

export const drop = (
  { id, oracle, subject }: Pick<DroppedCell, 'id' | 'oracle' | 'subject'>,
  reason: string,
  detail: string,
): DroppedCell => ({ id, oracle, subject, reason, detail, logs: null });

import type { Json } from '../../base/json.js';

/** The inputs of one side of a comparison. Paths are those under `$TRIAL_INPUTS`. */
export interface InputReader {
  /** The files of a key of `Spec.inputs`, by path inside it (empty for a lone file). Null if it cannot be read. */
  list(key: string): { path: string; executable: boolean; sha256: string }[] | null;
  /** Null if the file is absent, binary or too large to show. */
  text(path: string): string | null;
}

export interface Readers {
  before: InputReader;
  after: InputReader;
}

/** Only a change of `conditions` stands in the way of comparing results. */
export type ChangeKind = 'arms' | 'repeats' | 'labels' | 'conditions';

export interface StudyChange {
  /** Such as `cells.resolver.prompt`. A setting that changed alike in every cell has the study's own key. */
  path: string;
  kind: ChangeKind;
  /** Null where there is none. A file is `{ file, sha256 }`. */
  before: Json;
  after: Json;
  /** The hunks of a unified diff, for a file or for text of several lines. */
  diff?: string;
}

export interface Comparison {
  verdict: 'identical' | 'comparable' | 'not-comparable';
  /** The verdict and its cause, in a sentence. */
  why: string;
  changes: StudyChange[];
}

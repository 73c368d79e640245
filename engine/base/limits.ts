export const MiB = 1024 * 1024;

/** Past one of these comes a refusal or a recorded cut. `docs/limits.md` says which. */
export const LIMITS = {
  specBytes: 16 * MiB,
  trials: 100_000,
  diffBytes: 256 * MiB,
  /** A larger file is a binary patch in a diff: git needs many times a file's size to compare its lines. */
  textBytes: 8 * MiB,
  /** Kept of one stream of one command: half from its start, half from its end. */
  outputBytes: 16 * MiB,
  /** One line of an agent's event stream. */
  lineBytes: 16 * MiB,
  transcriptBytes: 64 * MiB,
  /** One text in a transcript, such as the output of one tool call. */
  eventCharacters: 2 * MiB,
  /** A test report that a check writes or prints. */
  reportBytes: 128 * MiB,
  reportTests: 250_000,
  /** Failing tests that a receipt lists for one check. */
  listedFailures: 50,
  /** Everything that one attempt or check leaves in `$TRIAL_OUT`. */
  outBytes: 256 * MiB,
  outFiles: 10_000,
} as const;

/** Free bytes under the root and the work folder. */
export const ROOM = {
  /** Below this a disk is full, and the run stops. */
  full: MiB,
  /** Below this no new attempt starts, so that those under way can still be recorded. */
  toStart: 16 * MiB,
  /** Below this a command that reports a full disk is believed. */
  low: 1024 * MiB,
} as const;

export const inMiB = (bytes: number): string => `${bytes / MiB} MiB`;

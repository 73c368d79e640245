/** One way to install what a project needs. */
export interface Install {
  setup: string | null;
  prepare: string | null;
  /** What an agent has to know to use it. */
  hint?: string;
}

export interface Runner {
  name: string;
  /** Runs the test files in `"$@"`. */
  run: string;
  format: string;
  /** Whether a test file is one that this runner takes. */
  takes(path: string): boolean;
  /** Runs the whole suite, for a runner that cannot be handed all of its files. */
  runAll?: string;
  /** Files that `run` needs: their path in the study, and their name among the templates. */
  inputs?: string[];
}

/** What a language's files tell of a commit. Installs are tried in order, until one's setup works. */
export interface Project {
  runner: Runner | null;
  installs: Install[];
}

export const NO_INSTALL: Install = { setup: null, prepare: null };

/** Most diffs leave the manifests alone, and then their checks need neither the time nor the network. */
export const ifChanged = (manifests: string[], command: string): string =>
  `[ -z "$(git status --porcelain -- ${manifests.map((name) => `'*${name}'`).join(' ')})" ] || ${command}`;

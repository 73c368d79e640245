import { posix } from 'node:path';
import { shellWord } from '../../../base/shell.js';
import type { Change, EditedFile } from '../change.js';
import type { Tree } from '../history.js';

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

/** All that `mine` knows of one language. `detect.ts` lists them. */
export interface Language {
  /** Matches its source files and tests. */
  files: RegExp;
  /** The files that mark a project's folder. A lock file outranks a manifest. */
  manifests: string[];
  locks: string[];
  /** Gets the change as it looks from that folder. */
  project(change: Change): Promise<Project | null>;
}

export const NO_INSTALL: Install = { setup: null, prepare: null };

/** Most diffs leave the manifests alone, and then their checks need neither the time nor the network. */
export const ifChanged = (manifests: string[], command: string): string =>
  `[ -z "$(git status --porcelain -- ${manifests.map((name) => `'*${name}'`).join(' ')})" ] || ${command}`;

/* A project or a package that lies below the top of its repository. The top itself is the folder `.`. */

const HELPER = 'in-folder.sh';

/** The folders that hold a path, nearest first. */
export function foldersAbove(path: string): string[] {
  const folder = posix.dirname(path);
  return folder === '.' ? [folder] : [folder, ...foldersAbove(folder)];
}

const below = (folder: string, path: string): string | null =>
  path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : null;

/** The change as it looks from a folder. */
export function changeIn(folder: string, change: Change): Change {
  if (folder === '.') return change;
  const tree = ({ paths, read }: Tree): Tree => ({
    paths: new Set([...paths].flatMap((path) => below(folder, path) ?? [])),
    read: (path) => read(`${folder}/${path}`),
  });
  const files = (all: EditedFile[]) =>
    all.flatMap((file) => {
      const path = below(folder, file.path);
      return path === null ? [] : { ...file, path };
    });
  const { base, oracle, sources, tests } = change;
  return { ...change, base: tree(base), oracle: tree(oracle), sources: files(sources), tests: files(tests) };
}

export function installIn(folder: string, install: Install): Install {
  const moved = (command: string | null) => command && `cd ${shellWord(`./${folder}`)} && { ${command}; }`;
  return folder === '.' ? install : { ...install, setup: moved(install.setup), prepare: moved(install.prepare) };
}

export function runnerIn(folder: string, runner: Runner): Runner {
  if (folder === '.') return runner;
  const moved = (command: string) => `sh "$TRIAL_INPUTS/${HELPER}" ${shellWord(folder)} ${shellWord(command)} "$@"`;
  return {
    ...runner,
    run: moved(runner.run),
    runAll: runner.runAll && moved(runner.runAll),
    takes(path) {
      const own = below(folder, path);
      return own !== null && runner.takes(own);
    },
    inputs: [...(runner.inputs ?? []), HELPER],
  };
}

/** Several packages' runners as one. A check has one format, so those with another than the first's are left out. */
export function joinRunners([first, ...others]: Runner[]): Runner | null {
  if (!first) return null;
  const all = [first, ...others.filter(({ format }) => format === first.format)];
  if (all.length === 1) return first;
  return {
    ...first,
    run: ['failed=0', ...all.map(({ run }) => `${run} || failed=$?`), 'exit $failed'].join('\n'),
    takes: (path) => all.some(({ takes }) => takes(path)),
    inputs: all.flatMap(({ inputs = [] }) => inputs),
  };
}

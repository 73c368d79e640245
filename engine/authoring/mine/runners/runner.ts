import { posix } from 'node:path';
import { parse, TomlError } from 'smol-toml';
import { shellWord } from '../../../base/shell.js';
import { withoutBom } from '../../../base/text.js';
import type { Change, EditedFile } from '../change.js';
import type { Tree } from '../history.js';

/** One way to install what a project needs. */
export interface Install {
  /** The study's `install`. It sees only its key files, so all commits that agree on those share its result. */
  shared?: { run: string; key: string[] };
  /** What needs the sources, and so runs for each cell. */
  setup: string | null;
  prepare: string | null;
  /** What an agent has to know to use it. */
  hint?: string;
  /** It is also worth a try if the install before it worked, but the check could not run. */
  helpsChecks?: boolean;
}

export interface Runner {
  name: string;
  /** Runs the changed tests, whose files are in `"$@"`. */
  run: string;
  format: string;
  /** Whether a test file is one that this runner takes. */
  takes(path: string): boolean;
  /** Runs the whole suite, for a runner that cannot be handed all of its files. */
  runAll?: string;
  /** Files that `run` needs: their path in the study, and their name among the templates. */
  inputs?: string[];
  /** Hidden tests that are no files of their own, by the path of the source file that holds them. */
  inline?: Record<string, string>;
  /** The project's own type check, for each package that has one. */
  typeChecks?: { folder: string; command: string }[];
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

/** Those of the names that are a file or a folder of the tree. */
export function present({ paths }: Tree, names: string[]): string[] {
  const all = [...paths];
  return names.filter((name) => paths.has(name) || all.some((path) => path.startsWith(`${name}/`)));
}

/** A parsed TOML file. It is empty if the file is absent or broken, and then the project's own tool says why. */
export async function readToml(tree: Tree, path: string): Promise<Record<string, unknown>> {
  try {
    return parse(withoutBom(await tree.read(path)));
  } catch (error) {
    if (error instanceof TomlError) return {};
    throw error;
  }
}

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
  const tree = ({ paths, read, changedAt, mentions }: Tree): Tree => ({
    mentions,
    paths: new Set([...paths].flatMap((path) => below(folder, path) ?? [])),
    read: (path) => read(`${folder}/${path}`),
    changedAt: (path) => changedAt(`${folder}/${path}`),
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
  if (folder === '.') return install;
  const { shared, setup, prepare } = install;
  return {
    ...install,
    shared: shared && {
      run: `mkdir -p ${shellWord(`./${folder}`)} && ${moved(shared.run)}`,
      key: shared.key.map((path) => `${folder}/${path}`),
    },
    setup: moved(setup),
    prepare: moved(prepare),
  };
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
    typeChecks: runner.typeChecks?.map((check) => ({ ...check, folder: posix.join(folder, check.folder) })),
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
    typeChecks: all.flatMap(({ typeChecks = [] }) => typeChecks),
  };
}

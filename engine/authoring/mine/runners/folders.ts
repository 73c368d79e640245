import { posix } from 'node:path';
import { shellWord } from '../../../base/shell.js';
import type { Change, EditedFile } from '../change.js';
import type { Tree } from '../history.js';
import type { Install, Runner } from './runner.js';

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

import { posix } from 'node:path';
import { guessFormat } from '../../../checks/formats/index.js';
import type { Change } from '../change.js';
import type { MineOptions } from '../types.js';
import { cargo } from './cargo.js';
import { go } from './go.js';
import { java } from './java.js';
import { node } from './node.js';
import { python } from './python.js';
import {
  changeIn,
  foldersAbove,
  type Install,
  installIn,
  NO_INSTALL,
  type Project,
  type Runner,
  runnerIn,
} from './runner.js';

const LANGUAGES = [go, java, cargo, node, python];

/** The user's own command. pytest gets the one flag without which it writes no report. */
export function givenRunner({ test = '', format }: Pick<MineOptions, 'test' | 'format'>): Runner {
  const isBarePytest = format === undefined && /^[^;&|\n#]*\bpytest\b[^;&|\n#]*$/.test(test) && !/junit/.test(test);
  const run = isBarePytest ? test.replace(/ "\$@"$|$/, ' --junitxml="$TRIAL_REPORT"$&') : test;
  return { name: '--test', run, format: format ?? guessFormat(run), takes: () => true };
}

/** The project of the first changed test. It starts at the nearest lock file above, or else at the outermost manifest. */
async function projectOf(change: Change): Promise<Project | null> {
  for (const changed of [change.tests, change.sources]) {
    for (const { files, manifests, locks, project } of LANGUAGES) {
      const file = changed.find(
        ({ path }) => files.test(path) && !/(?:^|\/)(?:_*fixtures?_*|testdata|resources)\//.test(path),
      );
      if (!file) continue;
      const holds = (names: string[]) => (folder: string) =>
        names.some((name) => change.oracle.paths.has(posix.join(folder, name)));
      // A test folder may have requirements of its own.
      const folders = foldersAbove(file.path).filter((folder) => !/(?:^|\/)tests?(?:\/|$)/.test(folder));
      const folder = folders.find(holds(locks)) ?? folders.findLast(holds(manifests)) ?? '.';
      const found = await project(changeIn(folder, change));
      if (!found) continue;
      return {
        runner: found.runner && runnerIn(folder, found.runner),
        installs: found.installs.map((install) => installIn(folder, install)),
      };
    }
  }
  return null;
}

/** The runner and the installs of one commit, since both change over a project's life. The user's flags outrank them. */
export async function detect(change: Change, options: MineOptions): Promise<Project> {
  const found = (await projectOf(change)) ?? { runner: null, installs: [NO_INSTALL] };
  const { test, setup, prepare } = options;
  // The user's command would not look into a virtual environment that it does not know of.
  const isUnused = test !== undefined && found.runner?.name === 'pytest';
  const detected: Install[] =
    setup !== undefined || isUnused ? [{ setup: setup || null, prepare: null }] : found.installs;
  return {
    runner: test === undefined ? found.runner : givenRunner(options),
    installs: detected.map((install) => (prepare === undefined ? install : { ...install, prepare: prepare || null })),
  };
}

import type { Change } from '../change.js';
import type { MineOptions } from '../types.js';
import { cargoProject } from './cargo.js';
import { nodeProject } from './node.js';
import { pythonProject } from './python.js';
import { type Install, NO_INSTALL, type Project, type Runner } from './runner.js';

const LANGUAGES = [
  { files: /\.[cm]?[jt]sx?$/, project: nodeProject },
  { files: /\.py$/, project: pythonProject },
  { files: /\.rs$/, project: cargoProject },
];

const FORMAT_SIGNS = {
  junit: /junit|xunit/i,
  ctrf: /ctrf/i,
  libtest: /\bcargo\b.* test\b/,
  tap: /\btape?\b|\bnode\b.* --test\b/,
};

/** The user's own command. pytest gets the one flag without which it writes no report. */
export function givenRunner({ test = '', format }: Pick<MineOptions, 'test' | 'format'>): Runner {
  const isBarePytest = format === undefined && /^[^;&|\n#]*\bpytest\b[^;&|\n#]*$/.test(test) && !/junit/.test(test);
  const run = isBarePytest ? test.replace(/ "\$@"$|$/, ' --junitxml="$TRIAL_REPORT"$&') : test;
  const guessed = Object.entries(FORMAT_SIGNS).find(([, sign]) => sign.test(run))?.[0];
  return { name: '--test', run, format: format ?? guessed ?? 'exit-code', takes: /./ };
}

/** The runner and the installs of one commit, since both change over a project's life. The user's flags outrank them. */
export async function detect(change: Change, options: MineOptions): Promise<Project> {
  const has = (files: { path: string }[], pattern: RegExp) => files.some(({ path }) => pattern.test(path));
  const language =
    LANGUAGES.find(({ files }) => has(change.tests, files)) ??
    LANGUAGES.find(({ files }) => has(change.sources, files));
  const found = (await language?.project(change)) ?? { runner: null, installs: [NO_INSTALL] };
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

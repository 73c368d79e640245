import { posix } from 'node:path';
import { matcher } from '../../../git/protect.js';
import type { Change } from '../change.js';
import type { Tree } from '../history.js';
import { nodeInstalls } from './node-install.js';
import { importsOf, type Manifest, needsBuild, readManifest } from './node-manifest.js';
import { changeIn, foldersAbove, joinRunners, type Language, type Project, type Runner, runnerIn } from './runner.js';

const SCRIPT = /(?<!\.test-d|\.bench)\.[cm]?[jt]sx?$/;

/**
 * `word` finds it in a script, and `flags` are those worth keeping. One that is `blind` loads whatever file it is
 * given, whereas the others pass over those that their settings leave out.
 */
const RUNNERS = [
  {
    name: 'vitest',
    word: /\bvitest\b/,
    flags: /(?<= )(?:--config|-c|--environment|--project)[ =][\w./-]+|--globals\b/g,
    run: (flags: string) =>
      `vitest run${flags} --coverage.enabled=false --reporter=junit --outputFile="$TRIAL_REPORT" "$@"`,
    format: 'junit',
    noBail: ' --bail=0',
  },
  {
    name: 'jest',
    word: /\bjest\b/,
    flags: /(?<= )(?:--config|-c|--env)[ =][\w./-]+|--runInBand\b/g,
    run: (flags: string) =>
      `jest${flags} --ci --coverage=false --reporters=default --reporters="$TRIAL_INPUTS/jest-report.cjs" --runTestsByPath "$@"`,
    format: 'junit',
    inputs: ['jest-report.cjs'],
    noBail: ' --bail=0',
  },
  {
    name: 'mocha',
    word: /\b_?mocha\b/,
    flags:
      /(?<= )(?:--(?:require|import|loader|file|config|opts|ui|timeout|node-option)|-[rutn])[ =][\w@./=-]+|--(?:exit|expose-gc)\b/g,
    run: (flags: string) => `mocha${flags} --reporter xunit --reporter-options output="$TRIAL_REPORT" "$@"`,
    format: 'junit',
    blind: true,
    noBail: ' --no-bail',
  },
  {
    name: 'bun:test',
    word: /\bbun test(?![\w:-])/,
    flags: /(?<= )--(?:preload|timeout|conditions|env-file)[ =][\w@./-]+/g,
    // bun takes a path without "./" for a filter on names.
    run: (flags: string) =>
      `sh -c 'for file; do shift; set -- "$@" "./$file"; done; bun test${flags} --reporter=junit --reporter-outfile="$TRIAL_REPORT" "$@"' sh "$@"`,
    format: 'junit',
  },
  {
    name: 'ava',
    word: /\bava\b/,
    flags: /(?<= )--config[ =][\w./-]+|--serial\b/g,
    run: (flags: string) => `ava${flags} --tap "$@"`,
    format: 'tap',
    noBail: ' --no-fail-fast',
  },
  {
    name: 'tap',
    word: /^\s*(?:\w+=\S+ )*tap(?:\s|$)/,
    flags: /(?<= )(?:--timeout|--node-arg)[ =][\w@./=-]+/g,
    run: (flags: string) =>
      `TAP_BAIL=0 TAP_DISABLE_COVERAGE=1 TAP_ALLOW_EMPTY_COVERAGE=1 tap${flags} --reporter=tap "$@"`,
    format: 'tap',
    blind: true,
  },
  {
    name: 'tape',
    word: /\btape\b/,
    flags: /(?<= )(?:--require|-r)[ =][\w@./-]+/g,
    run: (flags: string) => `tape${flags} "$@"`,
    format: 'tap',
    blind: true,
  },
  {
    name: 'node:test',
    word: /\b(?:node|tsx)\b[^&|;]* --test\b/,
    flags:
      /(?<= )(?:(?:--import|--require|-r|--(?:experimental-)?loader|--conditions)[ =][\w@./-]+|--experimental-(?!test-coverage)[\w-]+|--expose-gc)/g,
    run: (flags: string) => `node${flags} --test --test-reporter=tap "$@"`,
    format: 'tap',
    blind: true,
  },
];

/** The commands of the test scripts, those of `test` itself first. */
const commandsOf = ({ scripts }: Manifest): string[] =>
  [scripts.test, ...Object.entries(scripts).flatMap(([name, run]) => (/test/.test(name) ? run : []))].flatMap(
    (script) => String(script).split(/&&|\|\||;/),
  );

/** The runner that a package's own scripts start. */
const startedBy = (manifest: Manifest) =>
  commandsOf(manifest).flatMap((command) => RUNNERS.find(({ word }) => word.test(command)) ?? [])[0];

/** The files that the commands name, or any if one of them has no glob. */
function namedBy(commands: string[]): (path: string) => boolean {
  const globs = commands.map((command) =>
    [...command.matchAll(/(?<!--ignore|--exclude) ['"]?([^\s'"=]*\*[^\s'"]*)/g)].map(([, glob = '']) => glob),
  );
  return globs.length > 0 && globs.every((own) => own.length > 0) ? matcher(globs.flat()) : () => true;
}

/** As in a script, a package has its own programs, those of the top, and its package manager. */
function pathFor({ folder }: Manifest): string {
  const above = posix.relative(`/${folder}`, '/');
  return `PATH="$PWD/node_modules/.bin:${above && `$PWD/${above}/node_modules/.bin:`}$HOME/.local/bin:$PATH"`;
}

const RUNNER_SETTINGS = /(?:^|\/)(?:(?:vite|vitest|jest|ava)\.[^/]*config\.\w+|\.mocharc[^/]*|mocha\.opts)$/;

/** Whether the runner is set to stop at the first failure, so that an unrelated red test would hide the others. */
async function stopsEarly(tree: Tree, { fields }: Manifest): Promise<boolean> {
  const settings = await Promise.all([...tree.paths].filter((path) => RUNNER_SETTINGS.test(path)).map(tree.read));
  const own = JSON.stringify([fields.jest, fields.mocha, fields.ava]);
  return /\b(?:bail|failFast)\b/.test([own, ...settings].join('\n'));
}

const COMPILER = /^(?:(?:npx|bunx|pnpm(?: exec)?|yarn) )?((?:tsc|vue-tsc|tsgo)(?: [\w./=-]+)*)$/;

/** The compiler's command in the scripts that check types or run tests, or else the one that tsconfig.json implies. */
function typeCheckOf({ oracle, sources }: Change, manifest: Manifest, top: Manifest): Runner['typeChecks'] {
  if (!sources.some(({ path }) => /\.(?:[cm]?tsx?|vue)$/.test(path))) return [];
  const named = (pattern: RegExp) => Object.keys(manifest.scripts).filter((name) => pattern.test(name));
  const [own] = [
    ...named(/^type-?check$/),
    ...named(/types?(?![a-z])|type-?check|tsc/),
    ...named(/^(?:(?:pre)?test|lint|check)$/),
  ]
    .filter((name) => !/build|watch|gen|emit/.test(name))
    .flatMap((name) => String(manifest.scripts[name]).split(/&&|;/))
    .flatMap((command) => COMPILER.exec(command.trim())?.[1] ?? []);
  const isImplied = oracle.paths.has('tsconfig.json') && 'typescript' in { ...top.packages, ...manifest.packages };
  const command = own ?? (isImplied ? 'tsc' : undefined);
  if (command === undefined) return [];
  const flag = / (?:-b|--build|--noEmit)\b/.test(command) ? '' : ' --noEmit';
  return [{ folder: '.', command: `${pathFor(manifest)} ${command}${flag}` }];
}

/** What the tests import tells best. Runners with global functions show only in the scripts or the dependencies. */
function runnerOf(manifest: Manifest, imports: string[], bails: boolean): Runner | null {
  const imported = imports.map((name) => (name === '@jest/globals' ? 'jest' : name));
  const found =
    RUNNERS.find(({ name }) => imported.includes(name)) ??
    startedBy(manifest) ??
    RUNNERS.find(({ name }) => name in manifest.packages);
  if (!found) return null;
  const { name, word, format, inputs } = found;
  const commands = commandsOf(manifest).filter((command) => word.test(command));
  const [command = ''] = commands;
  const flags = [
    ...(/\btsx [^&]*--test/.test(command) && !/--(import|loader)/.test(command) ? ['--import tsx'] : []),
    // The flags before it are those of a wrapper, such as a coverage tool.
    ...(command.slice(command.search(word)).match(found.flags) ?? []),
  ];
  const variables: string[] = command.match(/(?<=^|\s)[A-Z_]+=(?:[\w./=:-]+|'[^']*'|"[^"$`\\]*")(?=\s)/g) ?? [];
  if (name === 'jest' && /node .*--experimental-vm-modules/.test(command))
    variables.push('NODE_OPTIONS=--experimental-vm-modules');
  const words = flags.map((flag) => ` ${flag}`).join('') + ((bails && found.noBail) || '');
  const run = [pathFor(manifest), ...variables, found.run(words)].join(' ');
  const isNamed = namedBy(found.blind ? commands : []);
  return { name, run, format, inputs, takes: (file) => SCRIPT.test(file) && isNamed(file) };
}

/** The packages in which the changed tests run: each one's own, unless the top starts the same runner for all. */
async function testedPackages({ oracle, tests }: Change, top: Manifest): Promise<Manifest[]> {
  const tested = new Map<string, Manifest>();
  for (const { path } of tests) {
    const folders = foldersAbove(path).filter((folder) => oracle.paths.has(posix.join(folder, 'package.json')));
    const owners = await Promise.all(folders.map((folder) => readManifest(oracle, folder)));
    const owner = owners.findLast((manifest) => ![undefined, startedBy(top)].includes(startedBy(manifest))) ?? top;
    tested.set(owner.folder, owner);
  }
  // The top would be handed the files of the others too.
  if (tested.size > 1) tested.delete('.');
  return tested.size > 0 ? [...tested.values()] : [top];
}

async function nodeProject(change: Change): Promise<Project | null> {
  if (!change.tests.some(({ path }) => SCRIPT.test(path)) && !change.oracle.paths.has('package.json')) return null;
  const [before, top] = await Promise.all([readManifest(change.base), readManifest(change.oracle)]);
  const tested = await testedPackages(change, top);
  const runners: Runner[] = [];
  for (const manifest of tested) {
    const own = changeIn(manifest.folder, change);
    const imports = own.tests.filter(({ path }) => SCRIPT.test(path)).flatMap(({ after }) => importsOf(after));
    const runner = runnerOf(manifest, imports, await stopsEarly(own.oracle, manifest));
    if (runner) runners.push(runnerIn(manifest.folder, { ...runner, typeChecks: typeCheckOf(own, manifest, top) }));
  }
  const needs = { build: await needsBuild(change, top, tested), bun: runners.some(({ name }) => name === 'bun:test') };
  return { runner: joinRunners(runners), installs: await nodeInstalls(change, [before, top], needs) };
}

export const node: Language = {
  files: /\.[cm]?[jt]sx?$/,
  manifests: ['package.json'],
  locks: ['package-lock.json', 'pnpm-lock.yaml', 'yarn.lock', 'bun.lock', 'bun.lockb'],
  project: nodeProject,
};

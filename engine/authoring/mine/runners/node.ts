import { posix } from 'node:path';
import { matcher } from '../../../git/protect.js';
import type { Change } from '../change.js';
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
  },
  {
    name: 'jest',
    word: /\bjest\b/,
    flags: /(?<= )(?:--config|-c|--env)[ =][\w./-]+|--runInBand\b/g,
    run: (flags: string) =>
      `jest${flags} --ci --coverage=false --reporters=default --reporters="$TRIAL_INPUTS/jest-report.cjs" --runTestsByPath "$@"`,
    format: 'junit',
    inputs: ['jest-report.cjs'],
  },
  {
    name: 'mocha',
    word: /\b_?mocha\b/,
    flags:
      /(?<= )(?:--(?:require|import|loader|file|config|opts|ui|timeout|node-option)|-[rutn])[ =][\w@./=-]+|--(?:exit|expose-gc)\b/g,
    run: (flags: string) => `mocha${flags} --reporter xunit --reporter-options output="$TRIAL_REPORT" "$@"`,
    format: 'junit',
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

/** What the tests import tells best. Runners with global functions show only in the scripts or the dependencies. */
function runnerOf(manifest: Manifest, imports: string[]): Runner | null {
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
  // As in a script, a package has its own programs and those of the top.
  const above = posix.relative(`/${manifest.folder}`, '/');
  const path = `PATH="$PWD/node_modules/.bin:${above && `$PWD/${above}/node_modules/.bin:`}$PATH"`;
  const run = [path, ...variables, found.run(flags.map((flag) => ` ${flag}`).join(''))].join(' ');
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
  const runners = tested.flatMap((manifest) => {
    const scripts = changeIn(manifest.folder, change).tests.filter(({ path }) => SCRIPT.test(path));
    const imports = scripts.flatMap(({ after }) => importsOf(after));
    const runner = runnerOf(manifest, imports);
    return runner ? runnerIn(manifest.folder, runner) : [];
  });
  const installs = await nodeInstalls(change.base, [before, top], await needsBuild(change, top, tested));
  return { runner: joinRunners(runners), installs };
}

export const node: Language = {
  files: /\.[cm]?[jt]sx?$/,
  manifests: ['package.json'],
  locks: ['package-lock.json', 'pnpm-lock.yaml', 'yarn.lock'],
  project: nodeProject,
};

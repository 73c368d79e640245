import type { Change } from '../change.js';
import { nodeInstalls } from './node-install.js';
import { importsOf, type Manifest, readManifest } from './node-manifest.js';
import type { Project, Runner } from './runner.js';

const SCRIPT = /(?<!\.test-d)\.[cm]?[jt]sx?$/;
const BIN = 'node_modules/.bin';

/** `word` finds it in a script, `module` among imports and dependencies, and `flags` are those worth keeping. */
const RUNNERS = [
  {
    name: 'vitest',
    word: /\bvitest\b/,
    flags: /(?<= )(?:--config|-c|--environment|--project)[ =][\w./-]+|--globals\b/g,
    run: (flags: string) =>
      `${BIN}/vitest run${flags} --coverage.enabled=false --reporter=junit --outputFile="$TRIAL_REPORT" "$@"`,
    format: 'junit',
  },
  {
    name: 'jest',
    word: /\bjest\b/,
    flags: /(?<= )(?:--config|-c|--env)[ =][\w./-]+|--runInBand\b/g,
    run: (flags: string) =>
      `${BIN}/jest${flags} --ci --coverage=false --reporters=default --reporters="$TRIAL_INPUTS/jest-report.cjs" --runTestsByPath "$@"`,
    format: 'ctrf',
    inputs: ['jest-report.cjs'],
  },
  {
    name: 'tape',
    word: /\btape\b/,
    flags: /(?<= )(?:--require|-r)[ =][\w@./-]+/g,
    run: (flags: string) => `${BIN}/tape${flags} "$@"`,
    format: 'tap',
  },
  {
    name: 'node:test',
    word: /\b(?:node|tsx)\b[^&|;]* --test\b/,
    flags:
      /(?<= )(?:(?:--import|--require|-r|--(?:experimental-)?loader|--conditions)[ =][\w@./-]+|--experimental-(?!test-coverage)[\w-]+|--expose-gc)/g,
    run: (flags: string) => `node${flags} --test --test-reporter=tap "$@"`,
    format: 'tap',
  },
];

/** What the tests import tells best. Runners with global functions show only in the scripts or the dependencies. */
function runnerOf({ scripts, packages }: Manifest, imports: string[]): Runner | null {
  const commands = [
    scripts.test,
    ...Object.entries(scripts).flatMap(([name, run]) => (/test/.test(name) ? run : [])),
  ].map(String);
  const imported = imports.map((name) => (name === '@jest/globals' ? 'jest' : name));
  const found =
    RUNNERS.find(({ name }) => imported.includes(name)) ??
    commands.flatMap((command) => RUNNERS.find(({ word }) => word.test(command)) ?? [])[0] ??
    RUNNERS.find(({ name }) => name in packages);
  if (!found) return null;
  const { name, word, format, inputs } = found;
  const command = commands.flatMap((script) => script.split(/&&|\|\||;/)).find((part) => word.test(part)) ?? '';
  const flags = [
    ...(/\btsx [^&]*--test/.test(command) && !/--(import|loader)/.test(command) ? ['--import tsx'] : []),
    ...(command.match(found.flags) ?? []),
  ];
  const variables: string[] = command.match(/(?<=^|\s)[A-Z_]+=(?:[\w./=:-]+|'[^']*'|"[^"$`\\]*")(?=\s)/g) ?? [];
  if (name === 'jest' && /node .*--experimental-vm-modules/.test(command))
    variables.push('NODE_OPTIONS=--experimental-vm-modules');
  const run = [...variables, found.run(flags.map((flag) => ` ${flag}`).join(''))].join(' ');
  return { name, run, format, inputs, takes: SCRIPT };
}

export async function nodeProject(change: Change): Promise<Project | null> {
  const scripts = change.tests.filter(({ path }) => SCRIPT.test(path));
  if (scripts.length === 0 && !change.oracle.paths.has('package.json')) return null;
  const [before, after] = await Promise.all([readManifest(change.base), readManifest(change.oracle)]);
  const runner = runnerOf(
    after,
    scripts.flatMap(({ after: text }) => importsOf(text)),
  );
  return { runner, installs: await nodeInstalls(change, before, after) };
}

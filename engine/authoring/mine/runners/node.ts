import { posix } from 'node:path';
import { isRecord, parseJson } from '../../../base/json.js';
import type { Change } from '../change.js';
import type { Tree } from '../history.js';
import { type Install, ifChanged, NO_INSTALL, type Project, type Runner } from './runner.js';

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

export async function readManifest(tree: Tree) {
  const parsed = parseJson((await tree.read('package.json')).replace(/^\uFEFF/, ''));
  const manifest = isRecord(parsed) ? parsed : {};
  const mapAt = (key: string) => (isRecord(manifest[key]) ? manifest[key] : {}) as Record<string, string>;
  return {
    name: manifest.name,
    main: manifest.main,
    manager: String(manifest.packageManager ?? ''),
    scripts: mapAt('scripts'),
    packages: { ...mapAt('dependencies'), ...mapAt('devDependencies') },
    hasWorkspaces: 'workspaces' in manifest || tree.paths.has('pnpm-workspace.yaml'),
  };
}
type Manifest = Awaited<ReturnType<typeof readManifest>>;

export const importsOf = (text: string): string[] =>
  [...text.matchAll(/\b(?:from|import|require)\s*\(?\s*['"]([^'"\n]+)['"]/g)].map(([, name = '']) => name);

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

/** The command for a lock file, and the one for a manifest that has moved on from it. Caches stay out of the home. */
async function lockedInstall(tree: Tree, { manager }: Manifest): Promise<[string, string] | null> {
  const major = /^(?:pnpm|yarn)@(\d+)/.exec(manager)?.[1];
  const npx = 'npx --yes --cache "$TMPDIR/npm"';
  if (tree.paths.has('pnpm-lock.yaml')) {
    const lock = /lockfileVersion: '?(\d+)/.exec(await tree.read('pnpm-lock.yaml'))?.[1];
    const install = `CI=1 ${npx} pnpm@${major ?? { 5: 7, 6: 8 }[Number(lock)] ?? 9} install --store-dir "$TMPDIR/pnpm"`;
    return [`${install} --frozen-lockfile`, `${install} --no-frozen-lockfile`];
  }
  if (tree.paths.has('yarn.lock')) {
    const berry = 'YARN_NODE_LINKER=node-modules corepack yarn install';
    const classic = `${npx} yarn@1 install --ignore-engines --cache-folder "$TMPDIR/yarn"`;
    return Number(major) > 1 ? [`${berry} --immutable`, berry] : [`${classic} --frozen-lockfile`, classic];
  }
  const hasLock = tree.paths.has('package-lock.json') || tree.paths.has('npm-shrinkwrap.json');
  return hasLock ? [npm('ci'), npm('install')] : null;
}

const npm = (command: string): string => `npm ${command} --no-audit --no-fund --cache "$TMPDIR/npm"`;

/** Whether the tests import something that only a build makes. */
function needsBuild({ oracle, tests }: Change, { name, main, scripts }: Manifest): boolean {
  if (!scripts.build) return false;
  const isBuilt = (path: string) => {
    const top = /^(?:dist|lib|build|out|cjs|esm)(?=\/|$)/.exec(posix.normalize(path))?.[0];
    return top !== undefined && ![...oracle.paths].some((known) => known.startsWith(`${top}/`));
  };
  return tests.some(({ path, after }) =>
    importsOf(after).some((target) => {
      const file = target.startsWith('.') ? posix.join(posix.dirname(path), target) : target === name ? '.' : null;
      return file !== null && isBuilt(/^\.\/?$/.test(file) ? String(main ?? 'dist') : file);
    }),
  );
}

export async function nodeProject(change: Change): Promise<Project | null> {
  const scripts = change.tests.filter(({ path }) => SCRIPT.test(path));
  if (scripts.length === 0 && !change.oracle.paths.has('package.json')) return null;
  const [before, after] = await Promise.all([readManifest(change.base), readManifest(change.oracle)]);
  const runner = runnerOf(
    after,
    scripts.flatMap(({ after: text }) => importsOf(text)),
  );
  const build = needsBuild(change, after) ? 'npm run build' : null;
  if (!after.hasWorkspaces && Object.keys({ ...before.packages, ...after.packages }).length === 0) {
    return { runner, installs: [{ ...NO_INSTALL, prepare: build }] };
  }
  const installOf = ([setup, update]: [string, string]): Install => {
    const prepare = ifChanged(['package.json'], update);
    return { setup, prepare: build ? `{ ${prepare}; } && ${build}` : prepare };
  };
  const loose = npm('install --no-package-lock --legacy-peer-deps');
  const locked = await lockedInstall(change.base, before);
  return { runner, installs: [...(locked ? [locked] : []), [loose, loose] as [string, string]].map(installOf) };
}

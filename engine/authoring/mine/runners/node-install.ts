import { posix } from 'node:path';
import { parseDocument } from 'yaml';
import { textsAt, valueAt } from '../../../base/json.js';
import { shellQuoted } from '../../../base/shell.js';
import type { Change } from '../change.js';
import type { Tree } from '../history.js';
import type { Manifest } from './node-manifest.js';
import { type Install, ifChanged, present } from './runner.js';

/** A package manager's commands. Their caches stay out of the home, which is kept with the install. */
interface Manager {
  /** Puts the manager itself into the home. */
  fetch?: string;
  install: string;
  /** For a manifest that has moved on from the lock file. */
  update: string;
  /** Followed by a script's name, these run the top's script, and those of all packages. */
  run: [string, string];
  lock?: string;
  hint?: string;
}

const npm = (command: string): string =>
  `npm ${command} --no-audit --no-update-notifier --fetch-retries 1 --cache "$TMPDIR/npm"`;
const NPM_RUN: Manager['run'] = ['npm run', 'npm run --workspaces --if-present'];
const fetchTool = (release: string): string => npm(`install --global --prefix "$HOME/.local" ${release}`);

/** Many install scripts download a program from somewhere else than the registry, and few tests need that program. */
const orWithoutScripts = (install: string, flag = '--ignore-scripts'): string =>
  `{ ${install} || { echo "Trying again without the packages' install scripts." && ${install} ${flag}; }; }`;

/** The manager goes into the home, since the project's scripts call it by name, and so may an agent. */
function fetched(
  name: string,
  release: string,
  lock: string,
  commands: Record<'install' | 'frozen' | 'loose' | 'all', string> & { noScripts?: string },
): Manager {
  const call = `PATH="$HOME/.local/bin:$PATH" ${name}`;
  const { install, frozen, loose, all, noScripts } = commands;
  return {
    fetch: fetchTool(release),
    install: orWithoutScripts(`${call} install ${install}${frozen}`, noScripts),
    update: orWithoutScripts(`${call} install ${install}${loose}`, noScripts),
    run: [`${call} run`, `${call} ${all}`],
    lock,
    hint: `The project's dependencies are installed, and ${name.split(' ').at(-1)} is in ~/.local/bin.`,
  };
}

const readYaml = async (tree: Tree, path: string, length?: number): Promise<unknown> =>
  parseDocument((await tree.read(path)).slice(0, length), { logLevel: 'silent' }).toJS();

/** A lock file's version is in its first lines, and the rest may be megabytes. */
const LOCK_HEAD = 400;

const pinned = ({ manager }: Manifest, name: string) => new RegExp(`^${name}@(\\d[\\w.-]*)`).exec(manager)?.[1];

/** Releases before 1.2 cannot write a test report. */
const bunRelease = (manifest: Manifest): string =>
  `bun@${pinned(manifest, 'bun')?.replace(/^(?:0|1\.[01])\..*/, '1') ?? 1}`;

async function lockedManager(tree: Tree, manifest: Manifest): Promise<Manager | null> {
  const locks = present(tree, [
    'pnpm-lock.yaml',
    'bun.lock',
    'bun.lockb',
    'yarn.lock',
    'npm-shrinkwrap.json',
    'package-lock.json',
  ]);
  const named = manifest.manager.split('@')[0]?.replace(/^npm$/, 'package-lock');
  const lock = locks.find((name) => named && name.startsWith(named)) ?? locks[0];
  if (lock === undefined) return null;
  if (lock.startsWith('pnpm')) {
    const version = Number.parseInt(String(valueAt(await readYaml(tree, lock, LOCK_HEAD), 'lockfileVersion')), 10);
    return fetched('CI=1 pnpm', `pnpm@${pinned(manifest, 'pnpm') ?? { 5: 7, 6: 8 }[version] ?? 9}`, lock, {
      install: '--store-dir "$TMPDIR/pnpm" --config.engine-strict=false',
      frozen: ' --frozen-lockfile',
      loose: ' --no-frozen-lockfile',
      all: '--recursive run',
    });
  }
  if (lock.startsWith('bun')) {
    return fetched('BUN_INSTALL_CACHE_DIR="$TMPDIR/bun" bun', bunRelease(manifest), lock, {
      install: '--no-progress',
      frozen: ' --frozen-lockfile',
      loose: '',
      all: "run --filter '*'",
    });
  }
  if (lock !== 'yarn.lock')
    return { install: orWithoutScripts(npm('ci')), update: orWithoutScripts(npm('install')), run: NPM_RUN, lock };
  // The first yarn's lock file is not YAML.
  if (!(await tree.read(lock)).includes('\n__metadata:') && !(await tree.read(lock)).startsWith('__metadata:')) {
    return fetched('yarn', 'yarn@1', lock, {
      install: '--ignore-engines --cache-folder "$TMPDIR/yarn"',
      frozen: ' --frozen-lockfile',
      loose: '',
      all: 'workspaces run',
    });
  }
  const version = Number(valueAt(await readYaml(tree, lock, LOCK_HEAD), '__metadata', 'version'));
  // Any release hands over to the one that a repository carries.
  const isCarried = valueAt(await readYaml(tree, '.yarnrc.yml'), 'yarnPath') !== undefined;
  const release = isCarried ? 4 : (pinned(manifest, 'yarn') ?? { 4: 2, 5: 3, 6: 3 }[version] ?? 4);
  return fetched(
    'YARN_NODE_LINKER=node-modules YARN_GLOBAL_FOLDER="$TMPDIR/yarn" yarn',
    `@yarnpkg/cli-dist@${release}`,
    lock,
    {
      install: '--inline-builds',
      frozen: ' --immutable',
      loose: '',
      all: 'workspaces foreach --all --topological run',
      noScripts: '--mode=skip-build',
    },
  );
}

const devPackagesOf = (manifests: Manifest[]): [string, unknown][] =>
  Object.entries(Object.assign({}, ...manifests.map(({ devPackages }) => devPackages))).filter(([name]) =>
    /^[\w@./-]+$/.test(name),
  );

/** Runners and compilers find such packages by themselves, or under a short name. */
const LOADED_UNNAMED = /^@types\/|^ts(?:-|x$|lib$)|typescript|babel|swc|jest|vite|mocha|dom\b|^(?:ava|tape?)$/;
const CODE_AND_SETTINGS = [
  '*.js',
  '*.jsx',
  '*.[cm]js',
  '*.ts',
  '*.tsx',
  '*.[cm]ts',
  '*.vue',
  '*rc',
  '*.opts',
  ':!*lint*',
];

/** The development packages that no code, and no script that tests or builds, names. */
async function unusedTools(tree: Tree, manifests: Manifest[]): Promise<string[]> {
  const names = devPackagesOf(manifests).flatMap(([name]) => (LOADED_UNNAMED.test(name) ? [] : name));
  if (names.length === 0) return [];
  const scripts = manifests.flatMap(({ scripts }) =>
    Object.entries(scripts).filter(([name]) => /^(?:test|build)/.test(name)),
  );
  const inCode = await tree.mentions(names, CODE_AND_SETTINGS);
  return names.filter((name) => !inCode.has(name) && !scripts.some(([, command]) => String(command).includes(name)));
}

/** Without the lock file, the `unused` tools, and the tools that come from git, which a sandbox has no key for. */
function looseManager(manifests: Manifest[], flags = '', unused: string[] = []): Manager {
  const install = npm('install --no-package-lock --legacy-peer-deps');
  const leftOut = devPackagesOf(manifests)
    .filter(([name, version]) => unused.includes(name) || /^(?:git|https?:|bitbucket:|[\w-]+\/)/.test(String(version)))
    .map(([name]) => `'devDependencies[${name}]'`);
  const without = leftOut.length > 0 ? `npm pkg delete ${leftOut.join(' ')} && ` : '';
  return {
    install: without + orWithoutScripts(install + flags),
    update: `{ ${without}${orWithoutScripts(install)}; }`,
    run: NPM_RUN,
  };
}

const SETTINGS = [
  '.npmrc',
  '.yarnrc',
  '.yarnrc.yml',
  '.yarn',
  'bunfig.toml',
  '.pnpmfile.cjs',
  'pnpm-workspace.yaml',
  'patches',
];
const LIFECYCLE = ['preinstall', 'install', 'postinstall', 'prepublish', 'prepare'];
const DEPENDENCY_FIELDS =
  /^(?:name|packageManager|overrides|resolutions|pnpm|allowScripts|catalogs?)$|[dD]ependencies(?:Meta)?$/;
/** The project's own scripts need its sources, which an install does not have. */
const WITHOUT_OWN_SCRIPTS = `find . -name package.json -exec node -e 'for (const file of process.argv.slice(1)) fs.writeFileSync(file, JSON.stringify({ ...require(file), scripts: undefined }))' {} +`;

/** The manifests of a workspace's packages, and the files and folders that dependencies name by path. */
async function localFiles(tree: Tree, { fields, packages }: Manifest): Promise<string[]> {
  const members = [
    ...textsAt(fields, 'workspaces'),
    ...textsAt(fields, 'workspaces', 'packages'),
    ...textsAt(await readYaml(tree, 'pnpm-workspace.yaml'), 'packages'),
  ].filter((glob) => !glob.startsWith('!') && !glob.includes('..'));
  const named = Object.values(packages).flatMap(
    (version) => /^file:(?:\.\/)?(\w.*?)\/?$/.exec(String(version))?.[1] ?? [],
  );
  return [...members.map((glob) => posix.join(glob, 'package.json')), ...present(tree, named)];
}

async function sharedInstall(tree: Tree, manifest: Manifest, manager: Manager, tools: string[]) {
  const { lock, install } = manager;
  const key = [...(lock ? [lock] : []), ...present(tree, SETTINGS), ...(await localFiles(tree, manifest))];
  // Every release changes package.json. Where the lock file does not change with it, the command holds the part that
  // matters, so that the commits of many releases share one install.
  if (manager.fetch && !manifest.hasWorkspaces && !tree.paths.has('.yarnrc.yml')) {
    const fields = Object.entries(manifest.fields).filter(([name]) => DEPENDENCY_FIELDS.test(name));
    const write = `printf %s ${shellQuoted(JSON.stringify(Object.fromEntries(fields)))} > package.json`;
    return { run: [...tools, write, install].join(' &&\n'), key };
  }
  const hasScripts = manifest.hasWorkspaces || LIFECYCLE.some((name) => name in manifest.scripts);
  return {
    run: [...(hasScripts ? [WITHOUT_OWN_SCRIPTS] : []), ...tools, install].join(' &&\n'),
    key: [...new Set(['package.json', ...key])],
  };
}

export async function nodeInstalls(
  { base, oracle }: Change,
  manifests: [Manifest, Manifest],
  needs: { build: boolean; bun: boolean },
): Promise<Install[]> {
  const [before, after] = manifests;
  // A compiler may fail at base over the hidden tests alone, so the tests judge what a failed build leaves.
  const buildOf = ([top, all]: Manager['run']) =>
    needs.build && (after.scripts.build || after.hasWorkspaces)
      ? `${after.scripts.build ? top : all} build || true`
      : null;
  const bun = needs.bun ? [fetchTool(bunRelease(before))] : [];
  const isBare = !after.hasWorkspaces && Object.keys({ ...before.packages, ...after.packages }).length === 0;
  if (isBare || !base.paths.has('package.json'))
    return [
      {
        ...(bun[0] && { shared: { run: bun[0], key: [] } }),
        setup: null,
        prepare: isBare ? buildOf(NPM_RUN) : looseManager(manifests).update,
      },
    ];

  // Today's packages may depend on a later release of the project itself, which holds the answer.
  const dated = ` --before ${await base.changedAt('package.json')}`;
  // One linter that cannot be installed would otherwise cost every cell.
  const unused = await unusedTools(oracle, manifests);
  const loose = [[], ...(unused.length > 0 ? [unused] : [])].flatMap((leftOut) =>
    [dated, ''].map((flags) => looseManager(manifests, flags, leftOut)),
  );
  const locked = await lockedManager(base, before);
  // Those that set up git's hooks, or build what `prepare` builds after the diff, are of no use here.
  const scripts = ['postinstall', 'prepare'].filter(
    (name) => name in before.scripts && !/husky|hook|pre-commit|\bbuild\b/.test(String(before.scripts[name])),
  );
  const installs: Install[] = [];
  for (const manager of [...(locked ? [locked] : []), ...loose]) {
    const { fetch, update, run, hint } = manager;
    const [prepare, build] = [ifChanged(['package.json'], update), buildOf(run)];
    installs.push({
      shared: await sharedInstall(base, before, manager, [...new Set([...(fetch ? [fetch] : []), ...bun])]),
      setup: scripts.map((name) => `${run[0]} ${name} || true`).join('; ') || null,
      prepare: build ? `{ ${prepare}; } && { ${build}; }` : prepare,
      hint,
    });
  }
  return installs;
}

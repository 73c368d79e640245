import type { Tree } from '../history.js';
import type { Manifest } from './node-manifest.js';
import { type Install, ifChanged } from './runner.js';

/** Today's packages may depend on a later release of the project itself, which holds the answer. */
const AS_OF_BASE = ' --before "$(git log -1 --format=%cI)"';

/** A package manager's commands. Caches stay out of the home, which is copied for each check. */
interface Manager {
  setup: string;
  /** For a manifest that has moved on from the lock file. */
  update: string;
  /** The top's build script, and those of all packages. */
  build: [string, string];
  hint?: string;
}

const npm = (command: string): string =>
  `npm ${command} --no-audit --no-update-notifier --fetch-retries 1 --cache "$TMPDIR/npm"`;
const NPM_BUILD: Manager['build'] = ['npm run build', 'npm run build --workspaces --if-present'];

/** Puts the manager into the home, since the project's scripts call it by name, and so may an agent. */
function installed(name: string, release: string, commands: Record<'install' | 'frozen' | 'loose' | 'all', string>) {
  const call = `PATH="$HOME/.local/bin:$PATH" ${name}`;
  const { install, frozen, loose, all } = commands;
  return {
    setup: `${npm(`install --global --prefix "$HOME/.local" ${release}`)} && ${call} install ${install}${frozen}`,
    update: `${call} install ${install}${loose}`,
    build: [`${call} run build`, `${call} ${all} run build`],
    hint: `The project's dependencies are installed, and ${name.split(' ').at(-1)} is in ~/.local/bin.`,
  } satisfies Manager;
}

async function lockedInstall(tree: Tree, { manager }: Manifest): Promise<Manager | null> {
  const pinned = (name: string) => new RegExp(`^${name}@(\\d[\\w.-]*)`).exec(manager)?.[1];
  if (tree.paths.has('pnpm-lock.yaml')) {
    const lock = /lockfileVersion: '?(\d+)/.exec(await tree.read('pnpm-lock.yaml'))?.[1];
    return installed('CI=1 pnpm', `pnpm@${pinned('pnpm') ?? { 5: 7, 6: 8 }[Number(lock)] ?? 9}`, {
      install: '--store-dir "$TMPDIR/pnpm"',
      frozen: ' --frozen-lockfile',
      loose: ' --no-frozen-lockfile',
      all: '--recursive',
    });
  }
  if (tree.paths.has('yarn.lock')) {
    const lock = /^__metadata:\s+version: (\d+)/m.exec(await tree.read('yarn.lock'))?.[1];
    if (lock === undefined) {
      return installed('yarn', 'yarn@1', {
        install: '--ignore-engines --cache-folder "$TMPDIR/yarn"',
        frozen: ' --frozen-lockfile',
        loose: '',
        all: 'workspaces',
      });
    }
    // Any release hands over to the one that a repository carries.
    const isCarried = /^yarnPath:/m.test(await tree.read('.yarnrc.yml'));
    const release = isCarried ? 4 : (pinned('yarn') ?? { 4: 2, 5: 3, 6: 3 }[Number(lock)] ?? 4);
    return installed(
      'YARN_NODE_LINKER=node-modules YARN_GLOBAL_FOLDER="$TMPDIR/yarn" yarn',
      `@yarnpkg/cli-dist@${release}`,
      {
        install: '--inline-builds',
        frozen: ' --immutable',
        loose: '',
        all: 'workspaces foreach --all --topological',
      },
    );
  }
  const hasLock = tree.paths.has('package-lock.json') || tree.paths.has('npm-shrinkwrap.json');
  return hasLock ? { setup: npm('ci'), update: npm('install'), build: NPM_BUILD } : null;
}

/** Without the lock file, and without the tools that come from git, which a sandbox has no key for. Most are linters. */
function looseInstall(manifests: Manifest[], flags = ''): Manager {
  const install = npm('install --no-package-lock --legacy-peer-deps');
  const fromGit = Object.entries(Object.assign({}, ...manifests.map(({ devPackages }) => devPackages)))
    .filter(
      ([name, version]) => /^[\w@./-]+$/.test(name) && /^(?:git|https?:|bitbucket:|[\w-]+\/)/.test(String(version)),
    )
    .map(([name]) => `'devDependencies[${name}]'`);
  if (fromGit.length === 0) return { setup: install + flags, update: install, build: NPM_BUILD };
  const without = `npm pkg delete ${fromGit.join(' ')} && ${install}`;
  return { setup: `${without}${flags} && git checkout -- package.json`, update: `{ ${without}; }`, build: NPM_BUILD };
}

export async function nodeInstalls(base: Tree, manifests: [Manifest, Manifest], builds: boolean): Promise<Install[]> {
  const [before, after] = manifests;
  // A compiler may fail at base over the hidden tests alone, so the tests judge what a failed build leaves.
  const buildOf = ([top, all]: Manager['build']) =>
    builds && (after.scripts.build || after.hasWorkspaces) ? `${after.scripts.build ? top : all} || true` : null;
  if (!after.hasWorkspaces && Object.keys({ ...before.packages, ...after.packages }).length === 0) {
    return [{ setup: null, prepare: buildOf(NPM_BUILD) }];
  }
  const locked = await lockedInstall(base, before);
  const managers = [...(locked ? [locked] : []), looseInstall(manifests, AS_OF_BASE), looseInstall(manifests)];
  return managers.map(({ setup, update, build, hint }) => {
    const prepare = ifChanged(['package.json'], update);
    const building = buildOf(build);
    return { setup, hint, prepare: building ? `{ ${prepare}; } && { ${building}; }` : prepare };
  });
}

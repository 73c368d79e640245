import { posix } from 'node:path';
import type { Change } from '../change.js';
import type { Tree } from '../history.js';
import { importsOf, type Manifest } from './node-manifest.js';
import { type Install, ifChanged } from './runner.js';

/** Today's packages may depend on a later release of the project itself, which holds the answer. */
const AS_OF_BASE = ' --before "$(git log -1 --format=%cI)"';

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

const npm = (command: string): string =>
  `npm ${command} --no-audit --no-update-notifier --fetch-retries 1 --cache "$TMPDIR/npm"`;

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

/** Without the lock file, and without the tools that come from git, which a sandbox has no key for. Most are linters. */
function looseInstall(manifests: Manifest[], flags = ''): [string, string] {
  const install = npm('install --no-package-lock --legacy-peer-deps');
  const fromGit = Object.entries(Object.assign({}, ...manifests.map(({ devPackages }) => devPackages)))
    .filter(
      ([name, version]) => /^[\w@./-]+$/.test(name) && /^(?:git|https?:|bitbucket:|[\w-]+\/)/.test(String(version)),
    )
    .map(([name]) => `'devDependencies[${name}]'`);
  if (fromGit.length === 0) return [install + flags, install];
  const without = `npm pkg delete ${fromGit.join(' ')} && ${install}`;
  return [`${without}${flags} && git checkout -- package.json`, `{ ${without}; }`];
}

export async function nodeInstalls(change: Change, before: Manifest, after: Manifest): Promise<Install[]> {
  const build = needsBuild(change, after) ? 'npm run build' : null;
  if (!after.hasWorkspaces && Object.keys({ ...before.packages, ...after.packages }).length === 0) {
    return [{ setup: null, prepare: build }];
  }
  const locked = await lockedInstall(change.base, before);
  return [...(locked ? [locked] : []), looseInstall([before, after], AS_OF_BASE), looseInstall([before, after])].map(
    ([setup, update]) => {
      const prepare = ifChanged(['package.json'], update);
      return { setup, prepare: build ? `{ ${prepare}; } && ${build}` : prepare };
    },
  );
}

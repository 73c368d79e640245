import { existsSync, mkdirSync, mkdtempSync, renameSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { digestFile, sha256 } from '../base/digest.js';
import { isDiskFull } from '../base/disk.js';
import { messageOf, unmet } from '../base/refusal.js';
import { isGitUrl } from '../spec/formats.js';
import { withoutCredentials } from './locate.js';
import { type RunOptions, run } from './run.js';
import { removeTree } from './trash.js';

/** These would point git at some repository other than the mirror. */
const REDIRECTS =
  /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|NAMESPACE|(ALTERNATE_)?OBJECT_DIRECTOR(Y|IES)|(SHALLOW|GRAFT)_FILE)$/;

/** The one place where git runs with the user's configuration, which knows their credentials and proxies. */
export function gitAsUser(args: string[], options: RunOptions = {}): Promise<Buffer> {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !REDIRECTS.test(name)));
  const settings = [
    'core.hooksPath=/dev/null',
    'gc.auto=0',
    'maintenance.auto=false',
    'clone.defaultRemoteName=origin',
  ];
  return run('git', [...settings.flatMap((setting) => ['-c', setting]), ...args], {
    ...options,
    env: { ...env, GIT_TERMINAL_PROMPT: '0' },
  });
}

async function refresh(location: string, mirror: string): Promise<void> {
  if (existsSync(mirror)) {
    if (isGitUrl(location)) await gitAsUser([`--git-dir=${mirror}`, 'fetch', '--quiet', '--prune', 'origin']);
    return;
  }
  // A mirror appears whole or not at all, so that neither a kill nor a second run can leave half of one.
  const partial = mkdtempSync(`${mirror}-`);
  try {
    await gitAsUser(['clone', '--quiet', '--mirror', '--template=', '--', location, partial]);
    renameSync(partial, mirror);
  } catch (error) {
    if (!existsSync(mirror)) throw error;
  } finally {
    await removeTree(partial);
  }
}

const underWay = new Map<string, Promise<void>>();

/** Where the mirror of a bundle or a URL lies, once it is fetched. */
export const mirrorOf = (location: string, cacheDir: string): string =>
  join(resolve(cacheDir), `${(isGitUrl(location) ? sha256(location) : digestFile(location)).slice(0, 32)}.git`);

/** Brings a bundle or a URL into a bare repository under `cacheDir`, and returns its path. */
export async function fetchMirror(location: string, cacheDir: string): Promise<string> {
  const isUrl = isGitUrl(location);
  const mirror = mirrorOf(location, cacheDir);
  mkdirSync(cacheDir, { recursive: true });
  if (!underWay.has(mirror)) {
    const work = refresh(isUrl ? location : resolve(location), mirror).finally(() => underWay.delete(mirror));
    underWay.set(mirror, work);
  }
  try {
    await underWay.get(mirror);
  } catch (error) {
    if (isDiskFull(error)) throw error;
    throw unmet(
      withoutCredentials(`${location} cannot be fetched. ${messageOf(error).replace(/^git -c failed: /, '')}`),
      'Make sure that "git clone" of it works without a prompt, or set "repo" to a local clone.',
    );
  }
  return mirror;
}

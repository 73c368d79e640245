import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { isFile, namesIn } from '../base/files.js';
import { unmet } from '../base/refusal.js';

/* Where a repository keeps things. Read from its files, since git will not discover another user's repository. */

/** A URL as it may be shown. */
export const withoutCredentials = (text: string): string => text.replace(/(:\/\/)[^/@\s]+@/g, '$1');

/** `app`, for `app/.git`, `app.bundle` or a URL that ends in `app.git`. */
export const projectName = (location: string): string => basename(location.replace(/\/?\.(?:git|bundle)\/?$/, ''));

const readLines = (file: string): string[] =>
  existsSync(file) ? readFileSync(file, 'utf8').split(/\r?\n/).filter(Boolean) : [];

export const commonDirOf = (gitDir: string): string => resolve(gitDir, readLines(join(gitDir, 'commondir'))[0] ?? '.');

/** The commits whose parents a shallow clone lacks. */
export const shallowCommits = (gitDir: string): string[] => readLines(join(commonDirOf(gitDir), 'shallow'));

const isGitDir = (dir: string): boolean =>
  existsSync(join(dir, 'HEAD')) && ['objects', 'refs'].every((name) => existsSync(join(commonDirOf(dir), name)));

export function gitDirAt(folder: string): string | undefined {
  const dotGit = join(folder, '.git');
  const target = isFile(dotGit) ? resolve(folder, readLines(dotGit)[0]?.replace(/^gitdir: /, '') ?? '.git') : dotGit;
  return [target, folder].find(isGitDir);
}

export function findGitDir(location: string): string {
  const folder = realpathSync(location);
  const gitDir = gitDirAt(folder);
  if (gitDir) return gitDir;
  for (let above = folder; above !== dirname(above); ) {
    above = dirname(above);
    if (gitDirAt(above)) {
      throw unmet(`${location} is a subfolder of the repository ${above}.`, 'Set "repo" to the top of the repository.');
    }
  }
  throw unmet(`${location} is not a git repository.`, 'Set "repo" to a repository, a bundle or a git URL.');
}

/** Every real path that holds the repository's objects or a checkout of them. */
export function placesOf(location: string, gitDir: string): string[] {
  const common = commonDirOf(gitDir);
  const checkouts = namesIn(join(common, 'worktrees')).flatMap((name) => {
    const admin = join(common, 'worktrees', name);
    return readLines(join(admin, 'gitdir')).map((pointer) => dirname(resolve(admin, pointer)));
  });
  const stores = new Set([realpathSync(join(common, 'objects'))]);
  for (const store of stores) {
    const alternates = readLines(join(store, 'info/alternates')).map((line) => resolve(store, line));
    for (const other of alternates) if (existsSync(other)) stores.add(realpathSync(other));
  }
  const gitDirs = [common, ...[...stores].map((store) => dirname(store)).filter(isGitDir)];
  const tops = gitDirs.filter((dir) => basename(dir) === '.git').map((dir) => dirname(dir));
  const places = [location, gitDir, ...gitDirs, ...tops, ...checkouts, ...stores];
  return [...new Set(places.filter((place) => existsSync(place)).map((place) => realpathSync(place)))];
}

import { existsSync, mkdirSync, mkdtempSync, realpathSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { blocksOf } from '../base/content.js';
import { isDiskFull } from '../base/disk.js';
import { LIMITS } from '../base/limits.js';
import { messageOf, Refusal, unmet } from '../base/refusal.js';
import type { Commit } from '../receipts/data.js';
import { isGitUrl } from '../spec/formats.js';
import { borrowObjects, completeTree, type Repository } from './complete-tree.js';
import { fetchMirror } from './fetch.js';
import { findGitDir, placesOf } from './locate.js';
import { quoteAmbiguousNames } from './patch.js';
import { asLines, CommandError, DIFF_FLAGS, git, linesOf, type RunOptions } from './run.js';
import { removeTree } from './trash.js';

/** The repository of a study. It is only ever read. */
export interface Source extends Repository {
  /** The full id of the commit that a name stands for. */
  resolve(name: string): Promise<string | null>;
  patch(base: string, commit: string): Promise<Buffer>;
  /** Oldest first, base excluded. */
  commits(base: string, commit: string): Promise<Commit[]>;
  /** Newest first, base included. */
  ancestors(base: string): Promise<string[]>;
}

/** The git folder of a local repository, or null for what has to be fetched. */
function localGitDir(location: string): string | null {
  if (isGitUrl(location)) return null;
  const remedy = 'Set "repo" to a repository, a bundle or a git URL. A path is relative to the study file.';
  if (!existsSync(location)) throw unmet(`The repository ${location} does not exist.`, remedy);
  const stats = statSync(location);
  if (stats.isDirectory()) return findGitDir(location);
  const [start] = stats.isFile() ? blocksOf({ file: location }) : [];
  const [header = ''] = start?.toString('latin1').split('\n\n', 1) ?? [];
  if (!/^# v\d git bundle\n/.test(header)) throw unmet(`${location} is not a git repository or a bundle.`, remedy);
  if (/^-/m.test(header)) {
    throw unmet(`The bundle ${location} needs commits that it does not hold.`, 'Use "git bundle create FILE --all".');
  }
  return null;
}

/** Names go by stdin, so none can be taken for an option. */
async function resolveAll(gitDir: string, names: string[]): Promise<(string | null)[]> {
  const input = asLines(names.map((name) => `${/[\0\r\n]/.test(name) ? '' : name}^{commit}`));
  try {
    const answers = linesOf(await git(gitDir, ['cat-file', '--batch-check=%(objectname)'], { input }));
    return answers.map((answer) => (/^[0-9a-f]+$/.test(answer) ? answer : null));
  } catch (error) {
    // Git dies on some names that it lacks, such as `main@{99}`, where it reports others as missing.
    if (!(error instanceof CommandError) || names.length === 0) throw error;
    if (names.length > 1) return (await Promise.all(names.map((name) => resolveAll(gitDir, [name])))).flat();
    await git(gitDir, ['rev-parse', '--git-dir']);
    return [null];
  }
}

const LATEST_SECONDS = 8.64e12;

/** The commits that `revisions` select (`^id` excludes), oldest first. */
export async function listCommits(gitDir: string, revisions: string[], env?: RunOptions['env']): Promise<Commit[]> {
  const args = ['rev-list', '--reverse', '--date-order', '--encoding=UTF-8', '--format=%H %ct %s', '--stdin'];
  const lines = linesOf(await git(gitDir, args, { input: asLines(revisions), env }));
  return lines
    .filter((line) => !line.startsWith('commit '))
    .map((line) => {
      const [id = '', seconds, ...words] = line.split(' ');
      const at = new Date(Math.min(Number(seconds) || 0, LATEST_SECONDS) * 1000).toISOString();
      return { id, at, subject: words.join(' ') };
    });
}

const unreadable = (location: string, error: unknown): Refusal =>
  error instanceof Refusal ? error : unmet(`The repository ${location} cannot be read. ${messageOf(error)}`);

/** Where a bundle or a `file:` URL lies on this machine. */
function originsOf(location: string): string[] {
  if (!isGitUrl(location)) return [realpathSync(location)];
  const folder = location.startsWith('file:///') ? fileURLToPath(location) : '';
  return existsSync(folder) ? placesOf(folder, findGitDir(folder)) : [];
}

/** From the git folder, so that no `.gitattributes` of the current folder has a say. */
async function diffTrees(gitDir: string, from: string, to: string): Promise<Buffer> {
  const args = ['diff-tree', '-r', ...DIFF_FLAGS, '--ignore-submodules=none', '--end-of-options', from, to, '--'];
  return quoteAmbiguousNames(await git(gitDir, args, { cwd: gitDir, maxBytes: LIMITS.diffBytes }));
}

const MAY_POINT_OUTSIDE = /^[-+](Subproject commit |oid sha256:|.*filter=lfs)/m;

/** Where a submodule or a Git LFS file differs, the patch changes the files themselves. */
async function patchBetween(repository: Repository, base: string, commit: string): Promise<Buffer> {
  const patch = await diffTrees(repository.gitDir, base, commit);
  if (!MAY_POINT_OUTSIDE.test(patch.toString('latin1'))) return patch;
  mkdirSync(repository.cacheDir, { recursive: true });
  const scratch = mkdtempSync(join(repository.cacheDir, 'patch-'));
  try {
    const store = borrowObjects(repository, scratch);
    const from = await completeTree(repository, store, base);
    return await diffTrees(scratch, from.tree, (await completeTree(repository, store, commit)).tree);
  } finally {
    await removeTree(scratch);
  }
}

async function open(location: string, cacheDir: string): Promise<Source> {
  const local = localGitDir(location);
  const gitDir = local ?? (await fetchMirror(location, cacheDir));
  const format = (await git(gitDir, ['rev-parse', '--show-object-format'])).toString().trim();
  const repository: Repository = {
    location,
    dirs: local ? placesOf(location, local) : [...originsOf(location), realpathSync(gitDir)],
    gitDir,
    objectFormat: format === 'sha256' ? 'sha256' : 'sha1',
    cacheDir: resolve(cacheDir),
  };
  return {
    ...repository,
    resolve: async (name) => (await resolveAll(gitDir, [name]))[0] ?? null,
    patch: (base, commit) => patchBetween(repository, base, commit),
    commits: (base, commit) => listCommits(gitDir, [commit, `^${base}`]),
    ancestors: async (base) => linesOf(await git(gitDir, ['rev-list', '--end-of-options', base, '--'])),
  };
}

/** Opens a repository folder in place. A bundle or a git URL is fetched into `cacheDir`. */
export const openSource = (location: string, cacheDir: string): Promise<Source> =>
  open(location, cacheDir).catch((error) => Promise.reject(isDiskFull(error) ? error : unreadable(location, error)));

/** What can be known of a source without writing or fetching: whether it opens, and which commits it lacks. */
export async function inspectSource(
  location: string,
  names: string[],
): Promise<{ problem: string | null; missing: string[] }> {
  try {
    const gitDir = localGitDir(location);
    const ids = gitDir === null ? [] : await resolveAll(gitDir, names);
    return { problem: null, missing: names.filter((_name, index) => ids[index] === null) };
  } catch (error) {
    const { problems } = unreadable(location, error);
    return {
      problem: problems.flatMap(({ message, remedy }) => [message, remedy ?? []].flat()).join(' '),
      missing: [],
    };
  }
}

const LARGEST_PEEK = 1 << 20;

/**
 * Reads small files, each named `COMMIT:PATH`, from a repository on this machine. A link reads as its target. One that
 * is absent or large is left out. Null for a repository that would have to be fetched.
 */
export async function peekAtFiles(location: string, names: string[]): Promise<Map<string, string> | null> {
  if (isGitUrl(location) || !statSync(location).isDirectory()) return null;
  const gitDir = findGitDir(location);
  const format = '--batch-check=%(objecttype) %(objectsize) %(objectname)';
  const answers = linesOf(await git(gitDir, ['cat-file', format], { input: asLines(names) }));
  const texts = new Map<string, string>();
  const files = new Map<string, string>();
  for (const [index, name] of names.entries()) {
    const [, size, id] = /^blob (\d+) (\w+)$/.exec(answers[index] ?? '') ?? [];
    if (id === undefined || Number(size) > LARGEST_PEEK) continue;
    const text = texts.get(id) ?? (await git(gitDir, ['cat-file', 'blob', id])).toString();
    texts.set(id, text);
    files.set(name, text);
  }
  return files;
}

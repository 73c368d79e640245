import { appendFileSync, existsSync, mkdirSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { digestFile } from '../base/digest.js';
import { isDiskFull } from '../base/disk.js';
import { messageOf, type Refusal, unmet } from '../base/refusal.js';
import { Once } from '../base/tasks.js';
import { isGitUrl } from '../spec/formats.js';
import { isAttributesFile } from './attributes.js';
import { fetchMirror, gitAsUser, mirrorOf } from './fetch.js';
import { writeEngineGitDir, writeGitDir } from './git-dir.js';
import { type Entry, type Listing, MODE, type ObjectFormat } from './listing.js';
import { commonDirOf, gitDirAt, placesOf, shallowCommits, withoutCredentials } from './locate.js';
import { ObjectStore } from './object-store.js';
import { type RawPath, toText } from './raw-path.js';
import { asNames, CommandError } from './run.js';

/*
 * The files of submodules and of Git LFS lie outside a repository. Here they are found, on this machine if possible,
 * and become ordinary files of the tree. A workspace then needs neither the network nor git-lfs, holds no other version
 * of them, and an agent's edit to one is captured like any other.
 */

export interface Repository {
  location: string;
  /** Real paths that hold its objects or its files, and so must stay out of an agent's sight. Sealing may add some. */
  dirs: string[];
  gitDir: string;
  objectFormat: ObjectFormat;
  /** Where what has to be fetched is kept. */
  cacheDir: string;
}

/** The repository or one of its submodules. */
interface Part {
  gitDir: string;
  /** Where its files may be checked out. */
  checkout: string;
  /** What a relative URL in it is relative to, and where its Git LFS files come from. */
  url: string;
  /** Its path in the whole tree, with a final slash. Empty for the top. */
  prefix: RawPath;
}

interface Search {
  repository: Repository;
  store: ObjectStore;
  commit: string;
  files: Map<RawPath, Entry>;
  /** Path -> commit. */
  submodules: Record<string, string>;
  lfsFiles: number;
}

const POINTER = /^version https:\/\/git-lfs\.github\.com\/spec\/v1\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d+)\s*$/;
const MAX_POINTER_BYTES = 1024;

const lend = (store: ObjectStore, gitDir: string): void =>
  appendFileSync(join(store.objects, 'info/alternates'), `${join(commonDirOf(gitDir), 'objects')}\n`);

/** A new git folder that reads the repository's objects, and writes its own. */
export function borrowObjects({ gitDir, objectFormat }: Repository, dir: string): ObjectStore {
  writeEngineGitDir(dir, { objectFormat, shallow: shallowCommits(gitDir) });
  const store = new ObjectStore(dir, objectFormat);
  mkdirSync(join(store.objects, 'info'));
  lend(store, gitDir);
  return store;
}

/** Git's output, or null if it says no. */
const ask = (store: ObjectStore, args: string[]): Promise<string | null> =>
  store.git(args).then(String, (error) => (error instanceof CommandError ? null : Promise.reject(error)));

/** A file in git's configuration format, as key -> value. It is empty if the file is missing. */
async function settingsIn(store: ObjectStore, where: string): Promise<Map<string, string>> {
  const entries = (await ask(store, ['config', '-z', '--list', where]))?.split('\0') ?? [];
  return new Map(entries.map((entry) => [entry.split('\n', 1)[0] ?? '', entry.slice(entry.indexOf('\n') + 1)]));
}

const configOf = (store: ObjectStore, { gitDir }: Part) => settingsIn(store, `--file=${commonDirOf(gitDir)}/config`);

/** As git resolves `../lib.git`: each `..` takes one name off the end of the URL above it. */
function resolveUrl(url: string, above: string): string {
  if (!/^\.\.?\//.test(url)) return url;
  if (!isGitUrl(above)) return resolve(above, url);
  const [, start = '', path = ''] = /^([^:]+:\/\/[^/]*|[^:]+:)(.*)$/.exec(above) ?? [];
  return start + join(path, url);
}

/** Many cells may need the same submodule, and one that cannot be fetched is not asked for again. */
const fetches = new WeakMap<string[], Once<string | Error>>();

function fetchOnce({ dirs, cacheDir }: Repository, url: string): Promise<string | Error> {
  const once = fetches.get(dirs) ?? new Once();
  fetches.set(dirs, once);
  return once.get(url, () =>
    fetchMirror(url, cacheDir).catch((error) => (isDiskFull(error) ? Promise.reject(error) : error)),
  );
}

function lacking({ commit }: Search, what: string, failures: string[], remedy: string): Refusal {
  const causes = failures.map((failure) => ` ${failure.split('\n', 1)[0]}`).join('');
  return unmet(withoutCredentials(`The commit ${commit} has ${what} whose content cannot be found.${causes}`), remedy);
}

async function findSubmodule(search: Search, above: Part, commit: string, path: RawPath, id: string): Promise<Part> {
  const { repository, store } = search;
  const [listed, config] = [await settingsIn(store, `--blob=${commit}:.gitmodules`), await configOf(store, above)];
  const key = [...listed].find(([name, value]) => name.endsWith('.path') && value === toText(path))?.[0];
  const name = key?.slice('submodule.'.length, -'.path'.length) ?? toText(path);
  const urls = [...new Set([config, listed].flatMap((settings) => settings.get(`submodule.${name}.url`) ?? []))].map(
    (url) => resolveUrl(url, config.get('remote.origin.url') ?? above.url),
  );
  const checkout = join(above.checkout, toText(path));
  const part = { checkout, url: urls[0] ?? checkout, prefix: `${above.prefix}${path}/` };

  const holds = async (folder: string): Promise<string | undefined> => {
    const gitDir = statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? gitDirAt(folder) : undefined;
    if (!gitDir) return undefined;
    lend(store, gitDir);
    for (const place of placesOf(folder, gitDir)) if (!repository.dirs.includes(place)) repository.dirs.push(place);
    return (await ask(store, ['cat-file', '-e', `${id}^{tree}`])) === null ? undefined : gitDir;
  };
  const remote = urls.filter((url) => isGitUrl(url) && !url.startsWith('file:///'));
  const local = [
    ...[above.gitDir, commonDirOf(above.gitDir)].map((gitDir) => join(gitDir, 'modules', name)),
    ...(existsSync(join(checkout, '.git')) ? [checkout] : []),
    ...urls.filter((url) => !remote.includes(url)).map((url) => (isGitUrl(url) ? fileURLToPath(url) : url)),
    ...remote.map((url) => mirrorOf(url, repository.cacheDir)),
  ];
  for (const folder of local) {
    const gitDir = await holds(folder);
    if (gitDir) return { ...part, gitDir };
  }
  const failures: string[] = [];
  for (const url of remote) {
    const mirror = await fetchOnce(repository, url);
    const gitDir = typeof mirror === 'string' && (await holds(mirror));
    if (gitDir) return { ...part, gitDir };
    failures.push(typeof mirror === 'string' ? `${url} has no commit ${id}.` : mirror.message);
  }
  throw lacking(
    search,
    `submodules (${toText(part.prefix.slice(0, -1))})`,
    failures.length > 0 ? failures : [`No repository on this machine has the commit ${id}.`],
    'Run "git submodule update --init --recursive" in the repository, and fetch that commit into the submodule.',
  );
}

/** Has git-lfs download one file, in a git folder of the engine's, so that the user's repository is not written to. */
async function fetchLfsFile(search: Search, part: Part, commit: string, pointer: Buffer): Promise<string> {
  const { repository, store } = search;
  const [listed, config] = [await settingsIn(store, `--blob=${commit}:.lfsconfig`), await configOf(store, part)];
  const origin = config.get('remote.origin.url') ?? part.url;
  const server = config.get('lfs.url') ?? listed.get('lfs.url');
  const [gitDir, output] = [store.newPath(), store.newPath()];
  writeGitDir(gitDir, { objectFormat: store.format, shallow: [] }, [
    '\tbare = true',
    `[remote "origin"] url = ${JSON.stringify(isGitUrl(origin) ? origin : `file://${resolve(origin)}`)}`,
    `[lfs] storage = ${JSON.stringify(join(repository.cacheDir, 'lfs'))}`,
    ...(server ? [`[lfs] url = ${JSON.stringify(server)}`] : []),
  ]);
  await gitAsUser(['lfs', 'smudge'], { cwd: gitDir, input: pointer, output });
  return output;
}

/** Puts the content of the part's Git LFS files in the place of their pointers. */
async function resolvePointers(search: Search, part: Part, commit: string, listing: Listing, small: RawPath[]) {
  const { repository, store } = search;
  const attributes = await store.read(listing, [...listing.keys()].filter(isAttributesFile));
  if (![...attributes.values()].some((file) => file?.content.includes('filter=lfs'))) return;
  // This git folder turns every filter off, so it is asked without that rule.
  const env = { ...store.writeIndex(listing), GIT_DIR: withoutOwnAttributes(store) };
  const answers = await store.git(['check-attr', '--cached', '-z', '--stdin', 'filter'], {
    env,
    input: asNames(small),
  });
  const fields = answers.toString('latin1').split('\0');
  const filtered = small.filter((_path, index) => fields[3 * index + 2] === 'lfs');

  const found = new Map<RawPath, string>();
  for (const [path, file] of await store.read(listing, filtered)) {
    const [, oid, size] = POINTER.exec(file?.content.toString('latin1') ?? '') ?? [];
    if (!file || !oid) continue;
    const isIt = (place: string) =>
      statSync(place, { throwIfNoEntry: false })?.size === Number(size) && digestFile(place) === oid;
    const stores = [commonDirOf(part.gitDir), repository.cacheDir].map((dir) => join(dir, 'lfs/objects'));
    const places = [
      ...stores.map((dir) => join(dir, oid.slice(0, 2), oid.slice(2, 4), oid)),
      join(part.checkout, toText(path)),
    ];
    const refuse = (cause: string) =>
      lacking(
        search,
        `Git LFS pointers in place of files (${toText(part.prefix + path)})`,
        [cause],
        `Install git-lfs, and run "git lfs fetch origin ${commit}" in the repository.`,
      );
    let place = places.find(isIt);
    if (!place) {
      place = await fetchLfsFile(search, part, commit, file.content).catch((error) => {
        throw isDiskFull(error)
          ? error
          : refuse(messageOf(error).replace(/^git -c failed: (Downloading .*\n)?(.*: )?/, ''));
      });
      if (!isIt(place)) throw refuse(`git-lfs did not deliver the object ${oid}.`);
    }
    found.set(path, realpathSync(place));
  }
  const ids = await store.writeFiles([...found.values()]);
  for (const [index, path] of [...found.keys()].entries())
    search.files.set(part.prefix + path, { mode: listing.get(path)?.mode ?? MODE.file, id: ids[index] ?? '' });
  search.lfsFiles += found.size;
}

function withoutOwnAttributes({ gitDir, format }: ObjectStore): string {
  const plain = join(gitDir, 'plain');
  writeEngineGitDir(plain, { objectFormat: format, shallow: [] });
  writeFileSync(join(plain, 'info/attributes'), '');
  return plain;
}

async function addFiles(search: Search, part: Part, commit: string): Promise<void> {
  const rows = (await search.store.git(['ls-tree', '-rlz', '--full-tree', commit])).toString('latin1').split('\0');
  const listing = new Map<RawPath, Entry>();
  const small: RawPath[] = [];
  for (const row of rows.filter(Boolean)) {
    const [mode = '', , id = '', size] = row.slice(0, row.indexOf('\t')).split(/ +/);
    const path = row.slice(row.indexOf('\t') + 1);
    if (mode === MODE.submodule) {
      search.submodules[toText(part.prefix + path)] = id;
      await addFiles(search, await findSubmodule(search, part, commit, path, id), id);
      continue;
    }
    listing.set(path, { mode, id });
    search.files.set(part.prefix + path, { mode, id });
    if (mode !== MODE.link && Number(size) < MAX_POINTER_BYTES) small.push(path);
  }
  await resolvePointers(search, part, commit, listing, small);
}

/** The tree of a commit with all of its files in it. `isOwn` says that this is the commit's own tree. */
export async function completeTree(repository: Repository, store: ObjectStore, commit: string) {
  const search: Search = { repository, store, commit, files: new Map(), submodules: {}, lfsFiles: 0 };
  const { gitDir, location } = repository;
  const isFolder = statSync(location, { throwIfNoEntry: false })?.isDirectory();
  await addFiles(search, { gitDir, checkout: isFolder ? location : gitDir, url: location, prefix: '' }, commit);
  const { submodules, lfsFiles } = search;
  const brought = { ...(Object.keys(submodules).length > 0 && { submodules }), ...(lfsFiles > 0 && { lfsFiles }) };
  const isOwn = Object.keys(brought).length === 0;
  const tree = isOwn
    ? (await store.git(['rev-parse', `${commit}^{tree}`])).toString().trim()
    : await store.writeTree(search.files);
  return { tree, isOwn, brought };
}

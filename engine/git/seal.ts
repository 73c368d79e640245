import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isDiskFull } from '../base/disk.js';
import type { Json } from '../base/json.js';
import { messageOf, unmet } from '../base/refusal.js';
import { placePack, writeEngineGitDir, writeGitDir } from './git-dir.js';
import { MODE, type ObjectFormat } from './listing.js';
import { commonDirOf, readLines, withoutCredentials } from './locate.js';
import { git, linesOf } from './run.js';
import { proveSeal } from './seal-proof.js';
import type { Source } from './source.js';
import { removeTree } from './tree-copy.js';

/** All that a workspace may know of a repository: one pack, with what base can reach and nothing else. */
export interface Sealed {
  base: string;
  /** The workspace's HEAD: base, or a parentless commit of its tree. */
  head: string;
  tree: string;
  /** Commits whose parents the source itself lacks. */
  shallow: string[];
  objectFormat: ObjectFormat;
  pack: string;
  index: string;
  proof: Json;
}

const IDENTITY = { name: 'developer', email: 'developer@example.invalid' };

const WORKSPACE_CONFIG = [
  '\tbare = false',
  // A copy keeps only sizes and times, so with these its `git status` need not read every file again.
  '\tcheckStat = minimal',
  '\ttrustctime = false',
  '[user]',
  `\tname = ${IDENTITY.name}`,
  `\temail = ${IDENTITY.email}`,
  '[gc]',
  '\tauto = 0',
  '[maintenance]',
  '\tauto = false',
];

/** Checks base out into a repository that starts empty, so that there is nothing to scrub. */
export async function unpack(sealed: Omit<Sealed, 'proof'>, dest: string, { engineOnly = false } = {}): Promise<void> {
  const gitDir = resolve(dest, '.git');
  writeGitDir(gitDir, sealed, WORKSPACE_CONFIG);
  writeFileSync(join(gitDir, 'refs/heads/main'), `${sealed.head}\n`);
  await placePack(gitDir, sealed, { engineOnly });
  await git(gitDir, ['read-tree', '--reset', '-u', sealed.head], { cwd: dest, env: { GIT_WORK_TREE: resolve(dest) } });
}

/** The same tree always gives the same commit, which tells nothing of the original. */
async function parentlessCommit(gitDir: string, tree: string): Promise<string> {
  const person = `${IDENTITY.name} <${IDENTITY.email}> 946684800 +0000`;
  const input = `tree ${tree}\nauthor ${person}\ncommitter ${person}\n\nInitial commit\n`;
  return (await git(gitDir, ['hash-object', '-t', 'commit', '-w', '--stdin'], { input })).toString().trim();
}

const LFS_POINTER = 'version https://git-lfs.github.com/spec/';
const MAX_POINTER_BYTES = 1024;

const some = (paths: string[]): string =>
  `${paths.slice(0, 3).join(', ')}${paths.length > 3 ? ` and ${paths.length - 3} more` : ''}`;

/** Refuses a base whose real content lies outside the repository, since agents would get an empty shell of it. */
async function refuseAbsentContent(checkout: string, base: string): Promise<void> {
  const rows = (await git(join(checkout, '.git'), ['ls-tree', '-rlz', '--full-tree', 'HEAD'])).toString().split('\0');
  const entries = rows.filter(Boolean).map((row) => {
    const [mode, , , size] = row.slice(0, row.indexOf('\t')).split(/ +/);
    return { mode, size: Number(size), path: row.slice(row.indexOf('\t') + 1) };
  });
  const submodules = entries.filter(({ mode }) => mode === MODE.submodule).map(({ path }) => path);
  if (submodules.length > 0) {
    throw unmet(
      `The base ${base} has submodules (${some(submodules)}), whose files the repository does not hold.`,
      'Use a copy of the repository in which they are ordinary folders, or are removed.',
    );
  }
  const files = entries.filter(({ mode, path }) => mode !== MODE.link && existsSync(join(checkout, path)));
  const read = (path: string) => readFileSync(join(checkout, path), 'latin1');
  if (!files.some(({ path }) => /(^|\/)\.gitattributes$/.test(path) && read(path).includes('filter=lfs'))) return;
  const pointers = files.filter(({ path, size }) => size < MAX_POINTER_BYTES && read(path).startsWith(LFS_POINTER));
  if (pointers.length > 0) {
    throw unmet(
      `The base ${base} has Git LFS pointers in place of files (${some(pointers.map(({ path }) => path))}).`,
      'Run "git lfs migrate export --everything --include=\'*\'" in a copy of the repository, and use that copy.',
    );
  }
}

type History = 'ancestors' | 'base-only';

/** Packs from a git folder that borrows the source's objects: `pack-objects` writes beside the objects it reads. */
async function packBase(source: Source, base: string, history: History, scratch: string) {
  const { objectFormat } = source;
  const common = commonDirOf(source.gitDir);
  const boundary = new Set(readLines(join(common, 'shallow')));
  const gitDir = join(scratch, 'git');
  writeEngineGitDir(gitDir, { objectFormat, shallow: [...boundary] });
  mkdirSync(join(gitDir, 'objects/info'));
  writeFileSync(join(gitDir, 'objects/info/alternates'), `${join(common, 'objects')}\n`);

  const tree = (await git(gitDir, ['rev-parse', `${base}^{tree}`])).toString().trim();
  const head = history === 'ancestors' ? base : await parentlessCommit(gitDir, tree);
  const shallow =
    boundary.size > 0 ? linesOf(await git(gitDir, ['rev-list', head])).filter((id) => boundary.has(id)) : [];
  // The source's deltas are kept. A search for new ones would take most of the time, to save little.
  const args = ['pack-objects', '--quiet', '--revs', '--window=0', '--delta-base-offset', join(scratch, 'base')];
  const name = (await git(gitDir, args, { input: `${head}\n` })).toString().trim();
  return { head, tree, shallow, objectFormat, stem: join(scratch, `base-${name}`) };
}

export async function sealBase(source: Source, base: string, history: History, outDir: string): Promise<Sealed> {
  const shown = withoutCredentials(source.location);
  const id = await source.resolve(base);
  if (id === null) throw unmet(`${shown} has no commit ${base}.`, 'Fetch it, or correct the base of the cell.');
  mkdirSync(outDir, { recursive: true });
  const scratch = mkdtempSync(resolve(outDir, 'sealing-'));
  try {
    const { stem, ...packed } = await packBase(source, id, history, scratch).catch((error) => {
      if (isDiskFull(error)) throw error;
      throw unmet(
        `The base ${base} of ${shown} cannot be packed. ${messageOf(error)}`,
        'If the repository is a partial clone or is damaged, use a full clone.',
      );
    });
    const sealed = { base: id, ...packed, pack: resolve(outDir, 'base.pack'), index: resolve(outDir, 'base.idx') };
    renameSync(`${stem}.pack`, sealed.pack);
    renameSync(`${stem}.idx`, sealed.index);
    const checkout = join(scratch, 'checkout');
    await unpack(sealed, checkout, { engineOnly: true });
    await refuseAbsentContent(checkout, base);
    const proof = await proveSeal(checkout, sealed.head, [source.location, ...source.dirs]);
    return { ...sealed, proof: { history, ...proof } };
  } finally {
    await removeTree(scratch);
  }
}

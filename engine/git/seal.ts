import { mkdirSync, mkdtempSync, renameSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isDiskFull } from '../base/disk.js';
import type { Json } from '../base/json.js';
import { messageOf, Refusal, unmet } from '../base/refusal.js';
import { borrowObjects, completeTree } from './complete-tree.js';
import { placePack, writeGitDir } from './git-dir.js';
import type { ObjectFormat } from './listing.js';
import { shallowCommits, withoutCredentials } from './locate.js';
import { asLines, git, linesOf } from './run.js';
import { proveSeal } from './seal-proof.js';
import type { Source } from './source.js';
import { removeTree } from './trash.js';

/** All that a workspace may know of a repository: one pack, with what base can reach and nothing else. */
export interface Sealed {
  base: string;
  /** The workspace's HEAD: base, or a parentless commit of its tree. */
  head: string;
  /** Base's tree, with the files of its submodules and of Git LFS in it. */
  tree: string;
  /** If `tree` is not HEAD's own, the commit that stands in for HEAD. */
  standIn?: string;
  /** The tags that base reaches, as lines of `packed-refs`. */
  tags?: string[];
  /** Attributes convert files as they do in a clone. A cell that release 0.1.0 sealed lacks this, and stays as it was. */
  asClone?: true;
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
  const refs = [...(sealed.standIn ? [`${sealed.standIn} refs/replace/${sealed.head}`] : []), ...(sealed.tags ?? [])];
  if (refs.length > 0) writeFileSync(join(gitDir, 'packed-refs'), asLines(refs), 'latin1');
  await placePack(gitDir, sealed, { engineOnly });
  await git(gitDir, ['read-tree', '--reset', '-u', sealed.tree], { cwd: dest, env: { GIT_WORK_TREE: resolve(dest) } });
}

/** The same tree always gives the same commit, which tells nothing of the original. */
function parentlessCommit(tree: string): string {
  const person = `${IDENTITY.name} <${IDENTITY.email}> 946684800 +0000`;
  return `tree ${tree}\nauthor ${person}\ncommitter ${person}\n\nInitial commit\n`;
}

async function tagsReachedBy(source: Source, base: string): Promise<string[]> {
  const args = ['for-each-ref', `--merged=${base}`, '--format=%(objectname) %(refname)', 'refs/tags'];
  return (await git(source.gitDir, args)).toString('latin1').split('\n').filter(Boolean);
}

type History = 'ancestors' | 'base-only';

/** Packs from a git folder that borrows the source's objects: `pack-objects` writes beside the objects it reads. */
async function packBase(source: Source, base: string, history: History, scratch: string) {
  const store = borrowObjects(source, join(scratch, 'git'));
  const { tree, isOwn, brought } = await completeTree(source, store, base);
  const head = history === 'ancestors' ? base : await store.writeCommit(parentlessCommit(tree));
  const boundary = new Set(shallowCommits(source.gitDir));
  const shallow =
    boundary.size > 0 ? linesOf(await store.git(['rev-list', head])).filter((id) => boundary.has(id)) : [];
  const tags = head === base ? await tagsReachedBy(source, base) : [];
  const standIn = head === base && !isOwn ? await store.writeStandIn({ head, shallow }, tree) : undefined;
  const input = asLines([head, ...(standIn ? [standIn] : []), ...tags.map((tag) => tag.slice(0, head.length))]);
  // The source's deltas are kept. A search for new ones would take most of the time, to save little.
  const args = ['pack-objects', '--quiet', '--revs', '--window=0', '--delta-base-offset', join(scratch, 'base')];
  const name = (await store.git(args, { input })).toString().trim();
  const packed = { head, tree, shallow, ...(standIn && { standIn }), ...(tags.length > 0 && { tags }) };
  return { packed, brought, stem: join(scratch, `base-${name}`) };
}

export async function sealBase(source: Source, base: string, history: History, outDir: string): Promise<Sealed> {
  const shown = withoutCredentials(source.location);
  const id = await source.resolve(base);
  if (id === null) throw unmet(`${shown} has no commit ${base}.`, 'Fetch it, or correct the base of the cell.');
  mkdirSync(outDir, { recursive: true });
  const scratch = mkdtempSync(resolve(outDir, 'sealing-'));
  try {
    const { packed, brought, stem } = await packBase(source, id, history, scratch).catch((error) => {
      if (isDiskFull(error) || error instanceof Refusal) throw error;
      throw unmet(
        `The base ${base} of ${shown} cannot be packed. ${messageOf(error)}`,
        'If the repository is a partial clone or is damaged, use a full clone.',
      );
    });
    const files = { pack: resolve(outDir, 'base.pack'), index: resolve(outDir, 'base.idx') };
    const sealed = { base: id, ...packed, objectFormat: source.objectFormat, asClone: true as const, ...files };
    renameSync(`${stem}.pack`, sealed.pack);
    renameSync(`${stem}.idx`, sealed.index);
    const checkout = join(scratch, 'checkout');
    await unpack(sealed, checkout, { engineOnly: true });
    const proof = await proveSeal(checkout, sealed.head, [source.location, ...source.dirs], sealed);
    return { ...sealed, proof: { history, ...proof, ...brought } };
  } finally {
    await removeTree(scratch);
  }
}

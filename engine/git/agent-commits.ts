import { chmodSync, copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Content, contentOf, holdsAny } from '../base/content.js';
import { isDiskFull } from '../base/disk.js';
import { LIMITS } from '../base/limits.js';
import { messageOf } from '../base/refusal.js';
import type { Commit } from '../receipts/data.js';
import { packName } from './git-dir.js';
import type { ObjectStore } from './object-store.js';
import { type RawPath, toText } from './raw-path.js';
import { asLines } from './run.js';
import { listCommits } from './source.js';
import { heldObjects, readRefs, visitObjectFiles } from './workspace-git.js';

export interface AgentCommits {
  /** Oldest first, base excluded. */
  commits: Commit[];
  /** Its commits on all its refs, as a git bundle that needs only base. */
  bundle: Content | null;
  bundleHoldsSecret: boolean;
  notes: string[];
}

interface Options {
  head: string;
  /** What the refs pointed at before the agent started. */
  tips: string[];
  secrets: string[];
}

const NONE = { commits: [], bundle: null, bundleHoldsSecret: false };

/** Git makes commits for these that nobody wrote as such. They are bundled, and not counted. */
const BOOKKEEPING = /^refs\/(stash$|notes\/)/;

/** One bad name would make git refuse the whole bundle (git-check-ref-format(1)). */
const isRefName = (name: RawPath): boolean =>
  /^(HEAD|refs\/[!-~\x80-\xff]+)$/.test(name) && !/[~^:?*[\\]|\.\.|@\{|\/[./]|[./]$|\.lock(\/|$)/.test(name);

function copyObjects(dir: string, scratch: ObjectStore, head: string): void {
  visitObjectFiles(dir, (path, file, stats) => {
    if (path.startsWith(`pack/${packName(head)}.`)) return;
    const copy = join(scratch.objects, path);
    mkdirSync(dirname(copy), { recursive: true });
    if (!(stats.mode & 0o400)) chmodSync(file, stats.mode | 0o400);
    copyFileSync(file, copy);
  });
}

async function bundleUp(scratch: ObjectStore, refs: [RawPath, string][], { head, secrets }: Options) {
  const input = asLines([...refs.map(([, id]) => id), `^${head}`]);
  const objects = await scratch.git(['rev-list', '--objects', '--no-object-names', '--stdin'], { input });
  if (objects.length === 0) return NONE;
  const header = asLines([
    ...(scratch.format === 'sha1' ? ['# v2 git bundle'] : ['# v3 git bundle', `@object-format=${scratch.format}`]),
    `-${head} base`,
    ...refs.map(([name, id], index) => `${id} ${isRefName(name) ? name : `refs/renamed/${index}`}`),
    '',
  ]);
  const options = { input: objects, maxBytes: LIMITS.diffBytes };
  const [packed, plain] = [scratch.newPath(), scratch.newPath()];
  writeFileSync(packed, header, 'latin1');
  await scratch.git(['pack-objects', '--quiet', '--stdout', '--delta-base-offset'], { ...options, output: packed });
  // A pack is compressed, so the search goes through the objects themselves.
  if (secrets.length > 0) await scratch.git(['cat-file', '--batch'], { ...options, output: plain });
  const bundleHoldsSecret = secrets.length > 0 && [packed, plain].some((file) => holdsAny(contentOf(file), secrets));
  return { bundle: scratch.keep(packed), bundleHoldsSecret };
}

/** The agent's commits. The files on disk are the work, so whatever is wrong with its `.git` is only a note. */
export async function collectCommits(dir: string, store: ObjectStore, options: Options): Promise<AgentCommits> {
  const notes: string[] = [];
  try {
    const refs = readRefs(dir);
    if (!refs) return { ...NONE, notes: ['No commits were kept: .git is missing, or is not a folder.'] };
    const before = new Set([options.head, ...options.tips]);
    const moved = [...refs.ids].filter(([, id]) => !before.has(id));
    const held = new Set(
      heldObjects(
        dir,
        moved.map(([, id]) => id),
      ),
    );
    for (const name of [...refs.damaged, ...moved.filter(([, id]) => !held.has(id)).map(([name]) => name)]) {
      notes.push(`.git is damaged: ${toText(name)} names no commit that it holds.`);
    }
    const sound = moved.filter(([, id]) => held.has(id));
    if (sound.length === 0) return { ...NONE, notes };
    return await store.withScratch(async (scratch) => {
      copyObjects(dir, scratch, options.head);
      const written = sound.filter(([name]) => !BOOKKEEPING.test(name)).map(([, id]) => id);
      const excluded = [options.head, ...heldObjects(dir, options.tips)].map((id) => `^${id}`);
      const commits = await listCommits(scratch.gitDir, [...written, ...excluded], scratch.env);
      const bundled = await bundleUp(scratch, sound, options).catch((error) => {
        if (isDiskFull(error)) throw error;
        notes.push(`The commits are listed, but could not be bundled. ${messageOf(error)}`);
        return NONE;
      });
      return { ...bundled, commits, notes };
    });
  } catch (error) {
    if (isDiskFull(error)) throw error;
    return { ...NONE, notes: [...notes, `No commits were kept: .git is damaged. ${messageOf(error)}`] };
  }
}

import { mkdirSync, readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { bytesOf, type Content, removeFiles } from '../base/content.js';
import { sha256 } from '../base/digest.js';
import { threaded } from '../base/thread.js';
import { asStored, conversionsIn, conversionsOf, isAttributesFile } from './attributes.js';
import {
  type Aids,
  adoptPatch,
  applyDiff,
  type Captured,
  captureWork,
  changesInDiff,
  checkOutEdits,
  type Diffs,
  type Reading,
  restateDiff,
  type Stamp,
  type Trees,
  textsOf,
} from './diffs.js';
import { placePack, writeEngineGitDir } from './git-dir.js';
import { countsBy, isIgnoreFile } from './ignore-rules.js';
import { type Changes, decodeIndex, type Edits, editsBetween, type Listing, MODE, withChanges } from './listing.js';
import { ObjectStore } from './object-store.js';
import { type LaidFile, layChanges, layFiles } from './overlay.js';
import { PatchError } from './patch.js';
import { onDisk, type RawPath, toRaw, toText } from './raw-path.js';
import { asLines, CommandError } from './run.js';
import { newestTime, type ScanRules, type StampedFile, scan, stampFiles, TICK_MS } from './scan.js';
import { type Sealed, unpack } from './seal.js';
import { type Protection, splitOf } from './split.js';
import { planCopy } from './tree-copy.js';
import { heldObjects, readRefs } from './workspace-git.js';

export type { Captured, Diffs, Stamp } from './diffs.js';
export { PatchError } from './patch.js';

const REMEMBERED = { patches: 16, bytesEach: 128 * 1024 };
/** A capture that would read more than this starts again in another thread. */
const INLINE_BYTES = 2 * 1024 * 1024;

/** Signs of a build or a test that asks git which files there are, or which of them changed. Git reads this too. */
export const READS_INDEX = /ls-files|git["', ]+(diff|status|grep)|setuptools.scm/;

const inThread = {
  capture: threaded('capture', captureWork),
  adopt: threaded('adopt', adoptPatch),
  restate: threaded('restate', restateDiff),
  apply: threaded('apply', applyDiff),
};

class OverBudget extends Error {}

const asPatchError = (error: Error): never => {
  throw error.name === 'PatchError' ? new PatchError(error.message) : error;
};

/** Reads diffs that lie in files into memory, and removes the files. */
export async function inMemory<T extends Diffs & { bundle?: Content | null }>(
  diffs: T,
): Promise<Omit<T, 'full' | 'source'> & Diffs<Buffer>> {
  const load = async (patch: Content) => (Buffer.isBuffer(patch) ? patch : readFile(patch.file));
  const full = await load(diffs.full);
  const source = diffs.protected.length === 0 ? full : await load(diffs.source);
  await removeFiles(diffs.full, diffs.source, diffs.bundle);
  return { ...diffs, full, source };
}

/** A cell's base and its start tree, which is base after setup. Any number of trials may use it at once. */
export class Baseline {
  private frozen?: Trees;
  /** The files that make git take the start tree for HEAD's. */
  private setupRecord: LaidFile[] = [];
  private readonly copiers = new Map<boolean, (dest: string) => Promise<void>>();
  /** What recent diffs were proven to do, by digest, so that grading one need not start git again. */
  private readonly proven = new Map<string, Edits>();

  private constructor(
    /** Where setup runs. It must not change after `freeze`. */
    readonly tree: string,
    private readonly sealed: Omit<Sealed, 'proof'>,
    /** As they were before setup. */
    private readonly fresh: Trees & { stamped?: StampedFile[] },
    private readonly store: ObjectStore,
    private readonly rules: ScanRules,
  ) {}

  static async create(sealed: Omit<Sealed, 'proof'>, dir: string): Promise<Baseline> {
    const [folder, gitDir, format] = [resolve(dir, 'tree'), resolve(dir, 'git'), sealed.objectFormat];
    writeEngineGitDir(gitDir, sealed);
    await placePack(gitDir, sealed, { engineOnly: true });
    await unpack(sealed, folder);
    const listing = decodeIndex(format, readFileSync(join(folder, '.git/index')));
    const filesNamed = (isWanted: (path: RawPath) => boolean) =>
      [...listing.keys()]
        .filter((path) => isWanted(path) && listing.get(path)?.mode !== MODE.link)
        .map((path) => [path, readFileSync(onDisk(folder, path))] as const);
    const ignoreFiles = new Map(filesNamed(isIgnoreFile).map(([path, content]) => [path, content.toString()]));
    const conversions = sealed.asClone ? conversionsIn(filesNamed(isAttributesFile).map(([, text]) => text)) : null;
    const rules = { format, counts: await countsBy(ignoreFiles, listing.keys()) };
    const base = { id: sealed.tree, listing };
    const trees = { folder, gitDir, format, head: sealed.head, base, start: base, ignoreFiles, conversions };
    // A converted file differs from its blob, so only a stamp shows that setup left it alone.
    const stamped = conversions?.onCheckout ? stampFiles(folder, rules) : undefined;
    return new Baseline(folder, sealed, { ...trees, stamped }, new ObjectStore(gitDir, format), rules);
  }

  private get trees(): Trees {
    if (!this.frozen) throw new Error('The baseline was used before it was frozen.');
    return this.frozen;
  }

  /**
   * Waits until the second in which the tree's files were written is over. Python reuses compiled code if the source
   * has the same size and the same whole second, so an earlier edit could go unnoticed.
   */
  async outlastWrites(dir = this.tree): Promise<void> {
    const nextSecond = (Math.floor(newestTime(dir, this.rules) / 1000) + 1) * 1000;
    await delay(Math.max(0, Math.min(nextSecond - Date.now(), 1000) + TICK_MS));
  }

  /**
   * Fixes the start tree, and returns the patch from base to it. Given the patch of an earlier run, it restores that
   * start tree, so that the diffs of that run still apply.
   */
  async freeze(recorded?: Buffer): Promise<Buffer> {
    const { store } = this;
    const { stamped, ...fresh } = this.fresh;
    const { base } = fresh;
    let { edits } = scan(this.tree, this.rules, { from: base.listing, stamped, newPath: () => store.newPath() });
    if (fresh.conversions) ({ edits } = await asStored(store, base.listing, fresh.conversions, edits));
    const onDiskNow = withChanges(base.listing, edits);
    const listing = recorded ? await store.apply(base.listing, recorded) : onDiskNow;
    const patch = recorded ?? (await store.provenDiff(base, edits));
    await store.writeBlobs(new Map([...edits].filter(([path]) => isAttributesFile(path))));
    await checkOutEdits(store, onDiskNow, listing, this.tree, fresh.conversions !== null);

    const changed = [...editsBetween(base.listing, listing).keys()];
    const start = changed.length > 0 ? { id: await store.writeTree(listing), listing } : base;
    const hasOwnAttributes = fresh.conversions && changed.some(isAttributesFile);
    this.frozen = {
      ...fresh,
      start,
      conversions: hasOwnAttributes ? await conversionsOf(store, listing) : fresh.conversions,
    };
    if (changed.length > 0 && this.sealed.asClone) this.setupRecord = await this.recordOf(start.id, listing);
    this.recordSetup(this.tree);
    return bytesOf(patch);
  }

  private recordOf(tree: string, listing: Listing): Promise<LaidFile[]> {
    const { head, standIn = head } = this.sealed;
    return this.store.withScratch(async (scratch) => {
      const commit = await scratch.writeStandIn(this.sealed, tree);
      const stem = scratch.newPath();
      const input = asLines([commit, `^${head}`, `^${standIn}`]);
      const name = (await scratch.git(['pack-objects', '--quiet', '--revs', '--window=0', stem], { input }))
        .toString()
        .trim();
      const env = { ...scratch.writeIndex(listing), GIT_WORK_TREE: this.tree };
      await scratch.git(['update-index', '-q', '--refresh'], { cwd: this.tree, env });
      return [
        ...['pack', 'idx'].map((kind) => ({
          path: `.git/objects/pack/pack-${head}-setup.${kind}`,
          content: readFileSync(`${stem}-${name}.${kind}`),
        })),
        { path: '.git/index', content: readFileSync(env.GIT_INDEX_FILE) },
        { path: `.git/refs/replace/${head}`, content: Buffer.from(`${commit}\n`) },
      ];
    });
  }

  /**
   * Makes setup's changes part of HEAD for the git of a tree in which setup has run. Its status is then clean, and no
   * `git checkout`, `reset` or `clean` undoes setup. A setup that made a commit of its own has seen to that.
   */
  recordSetup(dir: string): void {
    if (this.setupRecord.length === 0) return;
    const refs = readRefs(dir)?.ids;
    if ((refs?.get('HEAD') ?? refs?.get('refs/heads/main')) === this.sealed.head) layFiles(dir, this.setupRecord);
  }

  /** A real copy of the start tree, ignored files included. */
  async copyTo(dest: string, { git }: { git: boolean }): Promise<void> {
    const copy = this.copiers.get(git) ?? planCopy(this.tree, git ? undefined : '.git');
    if (this.frozen) this.copiers.set(git, copy);
    await copy(dest);
  }

  stamp(dir: string): Stamp {
    return { files: stampFiles(dir, this.rules), tips: [...new Set(readRefs(dir)?.ids.values())] };
  }

  private readonly remember: Aids['remember'] = (patch, edits) => {
    const sizes = [...edits.values()].map((edit) =>
      edit && !Buffer.isBuffer(edit.content) ? Number.NaN : (edit?.content?.length ?? 0),
    );
    const isSmall = sizes.reduce((sum, size) => sum + size, 0) <= REMEMBERED.bytesEach;
    const isPlain = !this.trees.conversions?.onCheckout && ![...edits.keys()].some(isAttributesFile);
    if (isSmall && isPlain && Buffer.isBuffer(patch)) this.proven.set(sha256(patch), edits);
    for (const oldest of [...this.proven.keys()].slice(0, -REMEMBERED.patches)) this.proven.delete(oldest);
  };

  /** The work in a folder. A large diff is a file, which the caller moves or removes. */
  async capture(dir: string, reading: Reading = {}): Promise<Captured> {
    let left = INLINE_BYTES;
    const spend = (bytes: number) => {
      left -= bytes;
      if (left < 0) throw new OverBudget();
    };
    try {
      return await captureWork(this.trees, dir, reading, { counts: this.rules.counts, spend, remember: this.remember });
    } catch (error) {
      if (!(error instanceof OverBudget)) throw error;
      return inThread.capture(Number.POSITIVE_INFINITY, this.trees, dir, reading);
    }
  }

  /** Restates a patch against base as diffs against the start tree. */
  async adopt(patch: Content, protection: Protection = {}): Promise<Diffs<Buffer>> {
    const { trees, remember } = this;
    const isSmall = patch.length <= REMEMBERED.bytesEach;
    const diffs = isSmall
      ? adoptPatch(trees, patch, protection, { remember })
      : inThread.adopt(patch.length, trees, patch, protection);
    return inMemory(await diffs.catch(asPatchError));
  }

  /** A captured diff's source diff under other protection. */
  restate(full: Content, protection: Protection): Promise<Diffs> {
    return inThread.restate(full.length, this.trees, full, protection).catch(asPatchError);
  }

  /** Turns a fresh copy of the start tree into the start tree with the patch. Ignored files in the way give way. */
  async apply(dir: string, patch: Content): Promise<void> {
    if (patch.length === 0) return;
    const known = Buffer.isBuffer(patch) && patch.length <= 4 * REMEMBERED.bytesEach && this.proven.get(sha256(patch));
    if (known) layChanges(dir, known);
    else await inThread.apply(patch.length, this.trees, dir, patch).catch(asPatchError);
  }

  /** What a diff does to the start tree: to all of it, or to the wanted paths. */
  async changesIn(diff: Content, wanted?: string[]): Promise<Changes> {
    return diff.length === 0 ? new Map() : changesInDiff(this.trees, diff, wanted?.map(toRaw));
  }

  /** The wanted files of base with the patch applied: their blobs, or with `checkedOut` what a checkout writes. */
  filesAfter(patch: Buffer | null, wanted: (path: string) => boolean, { checkedOut = false } = {}) {
    return this.store.withScratch(async (scratch) => {
      const { base, conversions } = this.fresh;
      const listing = patch ? await scratch.apply(base.listing, patch) : base.listing;
      const paths = [...listing.keys()].filter((path) => wanted(toText(path)));
      const files = await scratch.read(listing, paths);
      const mayConvert = checkedOut && conversions && (conversions.onCheckout || patch?.includes('.gitattributes'));
      const folder = scratch.newPath();
      if (mayConvert) {
        mkdirSync(folder);
        await scratch.checkOut(listing, paths, folder);
      }
      return [...files].flatMap(([path, file]) => {
        if (!file) return [];
        const content = mayConvert && file.mode !== MODE.link ? readFileSync(onDisk(folder, path)) : file.content;
        return [{ path: toText(path), mode: file.mode, content }];
      });
    });
  }

  /** What the oracle's patch shows about the cell. With no patch, what base shows. */
  survey(patch: Buffer | null) {
    return this.store.withScratch(async (scratch) => {
      const { base } = this.fresh;
      const listing = patch ? await scratch.apply(base.listing, patch) : base.listing;
      const changed = [...editsBetween(base.listing, listing).keys()].sort();
      const read = (paths: string[]) => textsOf(scratch, listing, paths.map(toRaw));
      const split = await splitOf([...listing.keys()].map(toText), changed.map(toText), read);
      const ignored = changed.filter((path) => listing.has(path) && !this.rules.counts(path, false));
      const own = await textsOf(scratch, listing, ignored.length > 0 ? [...listing.keys()].filter(isIgnoreFile) : []);
      const counts = await countsBy(new Map([...own].map(([path, text]) => [toRaw(path), text])), []);
      const search = ['grep', '--cached', '-qIE', READS_INDEX.source, '--', ':!*.md', ':!*.rst', ':!.github'];
      const readsIndex = await scratch.git(search, { env: scratch.writeIndex(listing) }).then(
        () => true,
        (error) => (error instanceof CommandError && error.exitCode === 1 ? false : Promise.reject(error)),
      );
      return {
        ...split,
        readsIndex,
        changed: changed.map(toText),
        forced: ignored.filter((path) => !counts(path, false)).map(toText),
      };
    });
  }

  ignoresFolder(path: RawPath): boolean {
    return !this.rules.counts(path, true);
  }

  has(path: RawPath): boolean {
    return this.trees.start.listing.has(path);
  }

  /** Which of these objects the workspace's `.git` holds. */
  async holds(dir: string, ids: string[]): Promise<string[]> {
    return heldObjects(dir, ids);
  }
}

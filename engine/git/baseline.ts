import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { sha256 } from '../base/digest.js';
import { type AgentCommits, collectCommits } from './agent-commits.js';
import { placePack, writeEngineGitDir } from './git-dir.js';
import { readIgnoreRules } from './ignore-rules.js';
import { type Changes, clashes, decodeIndex, differingPaths, sameEntry, withChanges } from './listing.js';
import { ObjectStore, type StoredTree } from './object-store.js';
import { layChanges } from './overlay.js';
import { type RawPath, toRaw, toText } from './raw-path.js';
import { type ScanRules, type StampedFile, scan, stampFiles } from './scan.js';
import { type Sealed, unpack } from './seal.js';
import { simpleDiff } from './simple-diff.js';
import { planCopy } from './tree-copy.js';
import { heldObjects, readRefs } from './workspace-git.js';

export { PatchError } from './patch.js';

/** A workspace as it was when its agent started. Plain JSON. */
export type Stamp = { files: StampedFile[]; tips: string[] };

export interface Diffs {
  full: Buffer;
  /** The full diff without the protected paths. */
  source: Buffer;
  changed: string[];
  protected: string[];
}

export interface Captured extends Diffs, AgentCommits {
  holdsSecret: boolean;
}

interface Reading {
  /** Without one, every file is hashed, and the folder is taken to have begun as a checkout of base. */
  stamp?: Stamp;
  /** The arm's own files. They keep the start tree's version. */
  skip?: string[];
}

interface Protection {
  isProtected(path: string): boolean;
}

const REMEMBERED = { patches: 16, bytesEach: 128 * 1024 };

const tipsOf = (dir: string): string[] => [...new Set(readRefs(dir)?.ids.values())];

/** A cell's base and its start tree, which is base after setup. Any number of trials may use it at once. */
export class Baseline {
  private frozen?: StoredTree;
  private readonly copiers = new Map<boolean, (dest: string) => Promise<void>>();
  /** What recent diffs were proven to do, by digest, so that grading one need not start git again. */
  private readonly proven = new Map<string, Changes>();

  private constructor(
    /** Where setup runs. It must not change after `freeze`. */
    readonly tree: string,
    private readonly head: string,
    private readonly base: StoredTree,
    private readonly store: ObjectStore,
    private readonly rules: ScanRules,
  ) {}

  static async create(sealed: Omit<Sealed, 'proof'>, dir: string): Promise<Baseline> {
    const [tree, gitDir, format] = [resolve(dir, 'tree'), resolve(dir, 'git'), sealed.objectFormat];
    writeEngineGitDir(gitDir, sealed);
    await placePack(gitDir, sealed, { engineOnly: true });
    await unpack(sealed, tree);
    const listing = decodeIndex(format, readFileSync(join(tree, '.git/index')));
    const rules = { format, counts: await readIgnoreRules(tree, listing) };
    return new Baseline(tree, sealed.head, { id: sealed.tree, listing }, new ObjectStore(gitDir, format), rules);
  }

  private get start(): StoredTree {
    if (!this.frozen) throw new Error('The baseline was used before it was frozen.');
    return this.frozen;
  }

  /**
   * Fixes the start tree, and returns the patch from base to it. Given the patch of an earlier sitting, it restores
   * that start tree, so that the diffs of that sitting still apply.
   */
  async freeze(recorded?: Buffer): Promise<Buffer> {
    const { base, store } = this;
    const { changes } = scan(this.tree, this.rules, { from: base.listing });
    if (recorded === undefined) {
      this.frozen = await store.writeTree(base, changes);
      return store.provenDiff(base, changes);
    }
    this.frozen = await store.writeTree(base, await store.changesOf(base.listing, recorded));
    const { listing } = this.frozen;
    layChanges(this.tree, await store.read(listing, differingPaths(withChanges(base.listing, changes), listing)));
    return recorded;
  }

  /** A real copy of the start tree, ignored files included. */
  async copyTo(dest: string, { git }: { git: boolean }): Promise<void> {
    const copy = this.copiers.get(git) ?? planCopy(this.tree, git ? undefined : '.git');
    if (this.frozen) this.copiers.set(git, copy);
    await copy(dest);
  }

  stamp(dir: string): Stamp {
    return { files: stampFiles(dir, this.rules), tips: tipsOf(dir) };
  }

  /** The work in a folder, as diffs that are proven to reproduce it. Nothing of the folder's is ever run. */
  async capture(dir: string, options: Reading & Protection & { secrets?: string[] }): Promise<Captured> {
    const secrets = options.secrets?.filter(Boolean) ?? [];
    const { changes, notes } = this.scan(dir, options);
    const diffs = await this.diffsOf(changes, options);
    const holdsSecret = await this.holdsSecret(diffs.full, changes, secrets);
    const commits = await collectCommits(dir, this.store, {
      head: this.head,
      tips: options.stamp?.tips ?? [],
      secrets,
    });
    return { ...diffs, ...commits, notes: [...notes, ...commits.notes], holdsSecret };
  }

  /** Restates a patch against base as diffs against the start tree. Its version of a file wins over setup's. */
  async adopt(patch: Buffer, protection: Protection): Promise<Diffs> {
    const { listing } = this.start;
    const made = await this.store.withScratch((scratch) => scratch.changesOf(this.base.listing, patch));
    const changes: Changes = new Map([...made].filter(([path, file]) => !sameEntry(file, listing.get(path))));
    for (const { kept } of clashes(listing, changes)) changes.set(kept, null);
    return this.diffsOf(changes, protection);
  }

  /** The wanted files of base with the patch applied. */
  filesAfter(
    patch: Buffer | null,
    wanted: (path: string) => boolean,
  ): Promise<{ path: string; mode: string; content: Buffer }[]> {
    return this.store.withScratch(async (scratch) => {
      const listing = patch ? await scratch.apply(this.base.listing, patch) : this.base.listing;
      const files = await scratch.read(
        listing,
        [...listing.keys()].filter((path) => wanted(toText(path))),
      );
      return [...files].flatMap(([path, file]) =>
        file ? { path: toText(path), mode: file.mode, content: file.content } : [],
      );
    });
  }

  /** Turns a fresh copy of the start tree into the start tree with the patch. Ignored files in the way give way. */
  async apply(dir: string, patch: Buffer): Promise<void> {
    layChanges(dir, await this.changesIn(patch));
  }

  /** What a diff does to the start tree. */
  async changesIn(diff: Buffer): Promise<Changes> {
    if (diff.length === 0) return new Map();
    const known = this.proven.get(sha256(diff));
    return known ?? this.store.withScratch((scratch) => scratch.changesOf(this.start.listing, diff));
  }

  /** A captured diff's source diff under other protection. */
  async restate(full: Buffer, protection: Protection): Promise<Diffs> {
    return this.diffsOf(await this.changesIn(full), protection);
  }

  has(path: RawPath): boolean {
    return this.start.listing.has(path);
  }

  /** Which of these objects the workspace's `.git` holds. */
  async holds(dir: string, ids: string[]): Promise<string[]> {
    return heldObjects(dir, ids);
  }

  private scan(dir: string, { stamp, skip = [] }: Reading) {
    return scan(dir, this.rules, {
      from: this.start.listing,
      origin: this.base.listing,
      stamped: stamp?.files,
      skip: skip.map((path) => toRaw(join(path).replace(/\/$/, ''))),
    });
  }

  private async diffsOf(changes: Changes, protection: Protection): Promise<Diffs> {
    const paths = [...changes.keys()].sort();
    const allowed: Changes = new Map([...changes].filter(([path]) => !protection.isProtected(toText(path))));
    // A protected file stays, so a new file that needs its place, or its folder's, is left out with it.
    for (const { added } of clashes(this.start.listing, allowed)) allowed.delete(added);
    const full = await this.prove(changes);
    return {
      full,
      source: allowed.size === changes.size ? full : await this.prove(allowed),
      changed: paths.map(toText),
      protected: paths.filter((path) => !allowed.has(path)).map(toText),
    };
  }

  private async prove(changes: Changes): Promise<Buffer> {
    if (changes.size === 0) return Buffer.alloc(0);
    const draft = simpleDiff(this.tree, this.start.listing, changes);
    const patch = await this.store.withScratch((scratch) => scratch.provenDiff(this.start, changes, draft));
    const bytes = [...changes.values()].reduce((sum, file) => sum + (file?.content.length ?? 0), 0);
    if (bytes <= REMEMBERED.bytesEach) this.proven.set(sha256(patch), changes);
    for (const oldest of [...this.proven.keys()].slice(0, -REMEMBERED.patches)) this.proven.delete(oldest);
    return patch;
  }

  /** A patch hides text in several ways: it quotes names, signs each line, and compresses both sides of a binary. */
  private async holdsSecret(patch: Buffer, changes: Changes, secrets: string[]): Promise<boolean> {
    if (secrets.length === 0) return false;
    const paths = [...changes.keys()];
    const old = await this.store.read(this.start.listing, patch.includes('\nGIT binary patch\n') ? paths : []);
    const contents = [...changes.values(), ...old.values()].flatMap((file) => (file ? [file.content] : []));
    const places = [patch, Buffer.from(paths.join('\0'), 'latin1'), ...contents];
    return secrets.some((secret) => places.some((bytes) => bytes.includes(secret)));
  }
}

import { existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deflateSync } from 'node:zlib';
import { LIMITS } from '../base/limits.js';
import {
  type Changes,
  decodeIndex,
  differingPaths,
  encodeIndex,
  type FileVersion,
  type Listing,
  MODE,
  type ObjectFormat,
  withChanges,
} from './listing.js';
import { PatchError, quoteAmbiguousNames } from './patch.js';
import { type RawPath, toText } from './raw-path.js';
import { asLines, CommandError, DIFF_FLAGS, git, type RunOptions } from './run.js';
import { discard } from './trash.js';

/** A tree that the store holds for good. */
export interface StoredTree {
  id: string;
  listing: Listing;
}

/** What git says when the machine fails it, and not the patch. */
const MACHINE_FAULT = /No space left|quota exceeded|out of memory|unable to (write|create)|Input\/output error/i;

/** The engine's own git folder. New objects go to `objects`, which is its own or a scratch folder over it. */
export class ObjectStore {
  private indexes = 0;

  constructor(
    readonly gitDir: string,
    readonly format: ObjectFormat,
    readonly objects = join(gitDir, 'objects'),
  ) {}

  get env(): Record<string, string> {
    // Quoted, since a colon would split the path.
    const lasting = `"${join(this.gitDir, 'objects').replace(/["\\]/g, '\\$&')}"`;
    return { GIT_OBJECT_DIRECTORY: this.objects, GIT_ALTERNATE_OBJECT_DIRECTORIES: lasting };
  }

  git(args: string[], options: RunOptions = {}): Promise<Buffer> {
    return git(this.gitDir, args, { ...options, env: { ...this.env, ...options.env } });
  }

  /** Lends a store whose new objects and indexes are gone afterwards, and which no other trial sees. */
  async withScratch<T>(use: (scratch: ObjectStore) => Promise<T>): Promise<T> {
    const dir = mkdtempSync(join(this.gitDir, 'scratch-'));
    try {
      return await use(new ObjectStore(this.gitDir, this.format, dir));
    } finally {
      await discard(dir);
    }
  }

  private writeIndex(listing: Listing): { GIT_INDEX_FILE: string } {
    const file = join(this.objects, `index-${this.indexes++}`);
    writeFileSync(file, encodeIndex(this.format, listing));
    return { GIT_INDEX_FILE: file };
  }

  private writeBlobs(changes: Changes): void {
    for (const file of changes.values()) {
      if (!file) continue;
      const folder = join(this.objects, file.id.slice(0, 2));
      const loose = join(folder, file.id.slice(2));
      if (existsSync(loose)) continue;
      mkdirSync(folder, { recursive: true });
      const object = Buffer.concat([Buffer.from(`blob ${file.content.length}\0`), file.content]);
      writeFileSync(loose, deflateSync(object, { level: 1 }));
    }
  }

  async writeTree(from: StoredTree, changes: Changes): Promise<StoredTree> {
    if (changes.size === 0) return from;
    this.writeBlobs(changes);
    const listing = withChanges(from.listing, changes);
    return { id: (await this.git(['write-tree'], { env: this.writeIndex(listing) })).toString().trim(), listing };
  }

  /** Those of `paths` that the listing has, with their content. The others are null. */
  async read(listing: Listing, paths: RawPath[]): Promise<Changes> {
    const ids = paths.flatMap((path) => listing.get(path)?.id ?? []);
    const output = ids.length > 0 ? await this.git(['cat-file', '--batch'], { input: asLines(ids) }) : Buffer.alloc(0);
    let at = 0;
    const next = (path: RawPath): FileVersion | null => {
      const entry = listing.get(path);
      if (!entry) return null;
      const start = output.indexOf('\n', at) + 1;
      const [, type, size] = output.toString('latin1', at, start - 1).split(' ');
      if (type !== 'blob') throw new Error(`The content of ${toText(path)} (${entry.id}) is missing.`);
      at = start + Number(size) + 1;
      return { ...entry, content: output.subarray(start, at - 1) };
    };
    return new Map(paths.map((path) => [path, next(path)]));
  }

  async diff(from: StoredTree, changes: Changes): Promise<Buffer> {
    if (changes.size === 0) return Buffer.alloc(0);
    this.writeBlobs(changes);
    const env = this.writeIndex(withChanges(from.listing, changes));
    const args = ['diff-index', '--cached', ...DIFF_FLAGS, from.id, '--'];
    return quoteAmbiguousNames(await this.git(args, { env, maxBytes: LIMITS.diffBytes }));
  }

  /** A diff that is known to turn `from` into exactly `from` with the changes. A `draft` is proven as well. */
  async provenDiff(from: StoredTree, changes: Changes, draft?: Buffer): Promise<Buffer> {
    const patch = draft ?? (await this.diff(from, changes));
    const applied = await this.apply(from.listing, patch).catch((error) => {
      throw error instanceof PatchError ? new Error(`The captured diff does not apply. ${error.message}`) : error;
    });
    const [wrong] = differingPaths(applied, withChanges(from.listing, changes));
    if (wrong !== undefined) throw new Error(`The captured diff does not reproduce ${toText(wrong)}.`);
    return patch;
  }

  /** Applies to an index, so no folder on disk, nor a repository around one, can change the result. */
  async apply(listing: Listing, patch: Buffer): Promise<Listing> {
    if (patch.every((byte) => byte === 0x20 || byte === 0x0a || byte === 0x0d)) return listing;
    const env = this.writeIndex(listing);
    await this.git(['apply', '--cached', '--whitespace=nowarn'], { env, input: patch }).catch((error) => {
      const refused = error instanceof CommandError && error.exitCode !== null && !MACHINE_FAULT.test(error.words);
      throw refused ? new PatchError(error.words) : error;
    });
    const applied = decodeIndex(this.format, readFileSync(env.GIT_INDEX_FILE));
    for (const [path, { mode }] of applied) {
      if (mode === MODE.submodule) throw new PatchError(`${toText(path)} is a submodule, whose files no patch holds.`);
    }
    return applied;
  }

  /** What a patch does to a listing. */
  async changesOf(listing: Listing, patch: Buffer): Promise<Changes> {
    const applied = await this.apply(listing, patch);
    return this.read(applied, differingPaths(listing, applied));
  }
}

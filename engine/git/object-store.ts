import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { deflateSync } from 'node:zlib';
import { type Content, contentOf } from '../base/content.js';
import { LIMITS } from '../base/limits.js';
import { randomName } from '../base/scratch.js';
import { writeEngineGitDir } from './git-dir.js';
import {
  blobId,
  type Changes,
  decodeIndex,
  differingPaths,
  type Edits,
  type Entry,
  encodeIndex,
  type FileVersion,
  type Listing,
  MODE,
  type ObjectFormat,
  withChanges,
} from './listing.js';
import { PatchError, quoteAmbiguousNames } from './patch.js';
import { type RawPath, toText } from './raw-path.js';
import { asLines, asNames, CommandError, DIFF_FLAGS, git, linesOf, type RunOptions } from './run.js';
import { discard } from './trash.js';

/** A tree that the store holds for good. */
export interface StoredTree {
  id: string;
  listing: Listing;
}

/** What git says when the machine fails it, and not the patch. */
const MACHINE_FAULT = /No space left|quota exceeded|out of memory|unable to (write|create)|Input\/output error/i;

/** For a list of paths, which a colon or a line feed in one of them would split. */
const quoted = (path: string): string => `"${path.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;

/** The engine's own git folder. New objects go to `objects`, which is its own or a scratch folder over it. */
export class ObjectStore {
  private names = 0;

  constructor(
    readonly gitDir: string,
    readonly format: ObjectFormat,
    private readonly folder = () => join(gitDir, 'objects'),
  ) {}

  get objects(): string {
    return this.folder();
  }

  get env(): Record<string, string> {
    return {
      GIT_OBJECT_DIRECTORY: this.objects,
      GIT_ALTERNATE_OBJECT_DIRECTORIES: quoted(join(this.gitDir, 'objects')),
    };
  }

  git(args: string[], options: RunOptions = {}): Promise<Buffer> {
    return git(this.gitDir, args, { ...options, env: { ...this.env, ...options.env } });
  }

  /** Lends a store whose new objects and indexes are gone afterwards, and which no other trial sees. */
  async withScratch<T>(use: (scratch: ObjectStore) => Promise<T>): Promise<T> {
    let dir: string | undefined;
    try {
      return await use(
        new ObjectStore(this.gitDir, this.format, () => (dir ??= mkdtempSync(`${this.gitDir}/scratch-`))),
      );
    } finally {
      if (dir) await discard(dir);
    }
  }

  /** A path that is gone with the scratch store. */
  newPath(): string {
    return join(this.objects, `file-${this.names++}`);
  }

  writeIndex(listing: Listing): { GIT_INDEX_FILE: string } {
    const file = this.newPath();
    writeFileSync(file, encodeIndex(this.format, listing));
    return { GIT_INDEX_FILE: file };
  }

  readIndex({ GIT_INDEX_FILE }: { GIT_INDEX_FILE: string }): Listing {
    return decodeIndex(this.format, readFileSync(GIT_INDEX_FILE));
  }

  /** Stores files byte for byte, and returns their ids. */
  async writeFiles(files: string[]): Promise<string[]> {
    if (files.length === 0) return [];
    const input = asLines(files.map(quoted));
    return linesOf(await this.git(['hash-object', '-w', '--no-filters', '--stdin-paths'], { input }));
  }

  async writeBlobs(edits: Edits): Promise<void> {
    const large: string[] = [];
    for (const edit of edits.values()) {
      if (!edit?.content) continue;
      const { id, content } = edit;
      const folder = join(this.objects, id.slice(0, 2));
      const loose = join(folder, id.slice(2));
      if (!Buffer.isBuffer(content)) large.push(content.file);
      else if (!existsSync(loose)) {
        mkdirSync(folder, { recursive: true });
        const object = Buffer.concat([Buffer.from(`blob ${content.length}\0`), content]);
        writeFileSync(loose, deflateSync(object, { level: 1 }));
      }
    }
    await this.writeFiles(large);
  }

  async writeTree(listing: Listing): Promise<string> {
    return (await this.git(['write-tree'], { env: this.writeIndex(listing) })).toString().trim();
  }

  async writeCommit(text: string): Promise<string> {
    const input = Buffer.from(text, 'latin1');
    return (await this.git(['hash-object', '-t', 'commit', '-w', '--literally', '--stdin'], { input }))
      .toString()
      .trim();
  }

  /**
   * A commit like `head`, but with another tree. Under `refs/replace/`, it makes git take that tree for HEAD's, while
   * HEAD keeps its id, its history and its tags (git-replace(1)).
   */
  async writeStandIn({ head, shallow }: { head: string; shallow: string[] }, tree: string): Promise<string> {
    const text = (await this.git(['cat-file', 'commit', head])).toString('latin1');
    return this.writeCommit(
      text.replace(shallow.includes(head) ? /^tree \w+(\nparent \w+)*/ : /^tree \w+/, `tree ${tree}`),
    );
  }

  /** Writes these paths of the listing under `dir`, converted as its attributes say. */
  async checkOut(listing: Listing, paths: RawPath[], dir: string): Promise<void> {
    if (paths.length === 0) return;
    const env = { ...this.writeIndex(listing), GIT_WORK_TREE: resolve(dir) };
    await this.git(['checkout-index', '--force', '-z', '--stdin'], { cwd: dir, env, input: asNames(paths) });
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

  async sizes(ids: string[]): Promise<number[]> {
    if (ids.length === 0) return [];
    return linesOf(await this.git(['cat-file', '--batch-check=%(objectsize)'], { input: asLines(ids) })).map(Number);
  }

  /** A file with the changes of both `ours` and `theirs`. Null if they clash, or the file is not text. */
  async merge(ours: Entry, original: Entry, theirs: Entry): Promise<FileVersion | null> {
    const sides = new Map([ours, original, theirs].map((entry) => [this.newPath(), entry]));
    if ([...sides.values()].some(({ mode }) => mode === MODE.link)) return null;
    for (const [file, version] of await this.read(sides, [...sides.keys()]))
      writeFileSync(file, version?.content ?? '');
    try {
      const content = await this.git(['merge-file', '--stdout', ...sides.keys()]);
      return { mode: ours.mode === original.mode ? theirs.mode : ours.mode, id: blobId(this.format, content), content };
    } catch (error) {
      if (error instanceof CommandError && error.exitCode !== null) return null;
      throw error;
    }
  }

  private async largePaths(edits: Edits): Promise<RawPath[]> {
    const unknown = [...edits.values()].flatMap((edit) => (edit && !edit.content ? edit.id : []));
    const sizes = new Map((await this.sizes(unknown)).map((size, index) => [unknown[index], size]));
    return [...edits].flatMap(([path, edit]) =>
      (edit?.content?.length ?? sizes.get(edit?.id) ?? 0) > LIMITS.textBytes ? path : [],
    );
  }

  /** The edits' blobs must be stored. */
  async diff(from: StoredTree, edits: Edits): Promise<Content> {
    const [env, output] = [this.writeIndex(withChanges(from.listing, edits)), this.newPath()];
    const large = await this.largePaths(edits);
    const gitDir = large.length > 0 ? this.newPath() : this.gitDir;
    if (large.length > 0) writeEngineGitDir(gitDir, { objectFormat: this.format, shallow: [] }, large);
    await this.git(['diff-index', '--cached', ...DIFF_FLAGS, from.id, '--'], {
      env: { ...env, GIT_DIR: gitDir },
      output,
      maxBytes: LIMITS.diffBytes,
    });
    if ([...edits.keys()].some((path) => path.includes(' /')))
      writeFileSync(output, quoteAmbiguousNames(readFileSync(output)));
    return this.keep(output);
  }

  /** The content of a scratch file. A large one moves to where it outlives the scratch store. */
  keep(scratchFile: string): Content {
    const content = contentOf(scratchFile);
    if (Buffer.isBuffer(content)) return content;
    const file = join(this.gitDir, `large-${randomName()}`);
    renameSync(scratchFile, file);
    return { ...content, file };
  }

  /** A diff that is known to turn `from` into exactly `from` with the edits. */
  async provenDiff(from: StoredTree, edits: Edits): Promise<Content> {
    if (edits.size === 0) return Buffer.alloc(0);
    await this.writeBlobs(edits);
    const patch = await this.diff(from, edits);
    const applied = await this.apply(from.listing, patch).catch((error) => {
      throw error instanceof PatchError ? new Error(`The captured diff does not apply. ${error.message}`) : error;
    });
    const [wrong] = differingPaths(applied, withChanges(from.listing, edits));
    if (wrong !== undefined) throw new Error(`The captured diff does not reproduce ${toText(wrong)}.`);
    return patch;
  }

  /** Applies to an index, so no folder on disk, nor a repository around one, can change the result. */
  async apply(listing: Listing, patch: Content): Promise<Listing> {
    if (Buffer.isBuffer(patch) && patch.every((byte) => byte === 0x20 || byte === 0x0a || byte === 0x0d))
      return listing;
    const env = this.writeIndex(listing);
    const input = Buffer.isBuffer(patch) ? { file: this.newPath(), length: patch.length } : patch;
    if (Buffer.isBuffer(patch)) writeFileSync(input.file, patch);
    await this.git(['apply', '--cached', '--whitespace=nowarn'], { env, input, quiet: true }).catch((error) => {
      const refused = error instanceof CommandError && error.exitCode !== null && !MACHINE_FAULT.test(error.words);
      throw refused ? new PatchError(error.words) : error;
    });
    const applied = this.readIndex(env);
    for (const [path, { mode }] of applied) {
      if (mode === MODE.submodule) throw new PatchError(`${toText(path)} is a submodule, whose files no patch holds.`);
    }
    return applied;
  }
}

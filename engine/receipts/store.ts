import { copyFileSync, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { digestFile, sha256 } from '../base/digest.js';
import { isWithin } from '../base/files.js';
import { codeOf, unmet } from '../base/refusal.js';
import { makeWorkFolder, workFolder } from '../base/scratch.js';
import type { FileRef } from './data.js';

const PUT_BACK = 'Put the original there. If a worker captured it, it is in the work folder of that worker.';
const AUDIT = 'Run "fairtrial audit" on the root, and restore what it names.';

/** The files of a root, named by path and digest. A worker has a store of its own with the same layout. */
export class Store {
  readonly root: string;

  constructor(root: string) {
    this.root = resolve(root);
  }

  path(relative: string): string {
    const file = join(this.root, relative);
    if (!isWithin(this.root, file)) throw unmet(`${relative} lies outside the root.`, AUDIT);
    return file;
  }

  /** The absolute path, with its folder made. */
  place(relative: string): string {
    const file = this.path(relative);
    mkdirSync(dirname(file), { recursive: true });
    return file;
  }

  /** The file's bytes, checked against its digest. For a withheld file these are the original's. */
  read(ref: FileRef): Buffer {
    const file = ref.withheld ? join(workFolder(), 'withheld', ref.withheld) : this.path(ref.path);
    if (!existsSync(file)) {
      throw ref.withheld
        ? unmet(`${ref.path} held a secret, and its original is not at ${file}.`, PUT_BACK)
        : unmet(`${ref.path} is missing from the root.`, AUDIT);
    }
    const data = readFileSync(file);
    if (sha256(data) !== (ref.withheld ?? ref.sha256)) throw unmet(`${ref.path} differs from its receipt.`, AUDIT);
    return data;
  }

  /** The path of a large file, checked against its digest. */
  verified(ref: FileRef): string {
    const file = this.path(ref.path);
    if (!existsSync(file) || digestFile(file) !== ref.sha256)
      throw unmet(`${ref.path} differs from its receipt.`, AUDIT);
    return file;
  }
}

/** Collects files in one folder of a store, until a receipt takes them. */
export class Evidence {
  constructor(
    readonly store: Store,
    readonly dir: string,
    /** Path -> digest, or null for a file that is still being written. */
    private readonly pending = new Map<string, string | null>(),
  ) {}

  /** A subfolder whose files go to the same receipt. */
  within(name: string): Evidence {
    return new Evidence(this.store, this.#pathOf(name), this.pending);
  }

  write(name: string, data: string | Uint8Array): FileRef {
    const ref = { path: this.#pathOf(name), sha256: sha256(data) };
    writeFileSync(this.store.place(ref.path), data);
    this.pending.set(ref.path, ref.sha256);
    return ref;
  }

  json(name: string, value: unknown): FileRef {
    return this.write(name, `${JSON.stringify(value, null, 1)}\n`);
  }

  copy(name: string, from: string): FileRef {
    const path = this.#pathOf(name);
    copyFileSync(from, this.store.place(path));
    const ref = { path, sha256: digestFile(this.store.path(path)) };
    this.pending.set(path, ref.sha256);
    return ref;
  }

  /** Takes a large file that its maker is done with, and names it after its digest. */
  move(from: string, extension: string): FileRef {
    const sha256 = digestFile(from);
    const path = this.#pathOf(`${sha256.slice(0, 24)}${extension}`);
    try {
      renameSync(from, this.store.place(path));
    } catch (error) {
      if (codeOf(error) !== 'EXDEV') throw error;
      copyFileSync(from, this.store.place(path));
    }
    this.pending.set(path, sha256);
    return { path, sha256 };
  }

  /** Keeps `original` outside the root, because it holds a secret, and `shown` in its place. */
  withhold(name: string, original: Buffer, shown: string | Buffer): FileRef {
    const withheld = sha256(original);
    writeFileSync(join(makeWorkFolder('withheld'), withheld), original, { mode: 0o600, flush: true });
    return { ...this.write(name, shown), withheld };
  }

  /** Names a file that the caller will write as it goes, and returns its absolute path. */
  stream(name: string): string {
    this.pending.set(this.#pathOf(name), null);
    return this.store.place(this.#pathOf(name));
  }

  /** The `files` of a receipt: everything collected since the last call. */
  take(): Record<string, string> {
    const files: Record<string, string> = {};
    for (const [path, digest] of this.pending) {
      const file = this.store.path(path);
      if (digest !== null || existsSync(file)) files[path] = digest ?? digestFile(file);
    }
    this.pending.clear();
    return files;
  }

  #pathOf(name: string): string {
    if (name.split('/').includes('..')) throw new Error(`"${name}" would lie outside its evidence folder.`);
    return join(this.dir, name);
  }
}

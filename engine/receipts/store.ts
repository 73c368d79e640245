import { copyFileSync, existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { copyFile, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { blocksOf, type Content, IN_MEMORY_BYTES } from '../base/content.js';
import { digestFile, sha256 } from '../base/digest.js';
import { isWithin } from '../base/files.js';
import { codeOf, Refusal, unmet } from '../base/refusal.js';
import { makeWorkFolder, workFolder } from '../base/scratch.js';
import { threaded } from '../base/thread.js';
import type { FileRef } from './data.js';

const PUT_BACK = 'Put the original there. If a worker captured it, it is in the work folder of that worker.';
const AUDIT = 'Run "fairtrial audit" on the root, and restore what it names.';

const differs = (ref: FileRef): Refusal => unmet(`${ref.path} differs from its receipt.`, AUDIT);

/** Where the original of a withheld file lies on the machine that captured it. */
export const withheldPath = (digest: string): string => join(workFolder(), 'withheld', digest);

/** The `files` of a receipt. */
export const byPath = (refs: FileRef[]): Record<string, string> =>
  Object.fromEntries(refs.map(({ path, sha256 }) => [path, sha256]));

const digestInThread = threaded('digest', digestFile);

/** Hashing is quick, so only a file of some size is worth a thread. */
const digestOf = (file: string): Promise<string> => digestInThread(statSync(file).size / 64, file);

export const digestOfContent = async (content: Content): Promise<string> =>
  Buffer.isBuffer(content) ? sha256(content) : digestOf(content.file);

export function rootHasMoved(root: string): Refusal {
  const message = `The root ${root} was moved or removed while the run was under way, so the run has stopped.`;
  return new Refusal('incomplete', [{ message, remedy: 'Run "fairtrial resume" on the root where it now lies.' }]);
}

/** The files of a root, named by path and digest. A worker has a store of its own with the same layout. */
export class Store {
  readonly root: string;
  readonly #existed: boolean;

  constructor(root: string) {
    this.root = resolve(root);
    this.#existed = existsSync(root);
  }

  path(relative: string): string {
    const file = join(this.root, relative);
    if (!isWithin(this.root, file)) throw unmet(`${relative} lies outside the root.`, AUDIT);
    return file;
  }

  /** The absolute path, with its folder made. */
  place(relative: string): string {
    const file = this.path(relative);
    if (this.#existed && !existsSync(this.root)) throw rootHasMoved(this.root);
    mkdirSync(dirname(file), { recursive: true });
    return file;
  }

  /** The file's bytes, checked against its digest. For a withheld file these are the original's. */
  read(ref: FileRef): Buffer {
    const data = readFileSync(this.#original(ref));
    if (sha256(data) !== (ref.withheld ?? ref.sha256)) throw differs(ref);
    return data;
  }

  /** As `read`, for what an agent wrote: a large file stays on disk. */
  async open(ref: FileRef): Promise<Content> {
    const file = this.#original(ref);
    const { size } = statSync(file);
    if (size <= IN_MEMORY_BYTES) return this.read(ref);
    if ((await digestOf(file)) !== (ref.withheld ?? ref.sha256)) throw differs(ref);
    return { file, length: size };
  }

  #original(ref: FileRef): string {
    const file = ref.withheld ? withheldPath(ref.withheld) : this.path(ref.path);
    if (existsSync(file)) return file;
    throw ref.withheld
      ? unmet(`${ref.path} held a secret, and its original is not at ${file}.`, PUT_BACK)
      : unmet(`${ref.path} is missing from the root.`, AUDIT);
  }

  /** The path of a large file, checked against its digest. */
  verified(ref: FileRef): string {
    const file = this.path(ref.path);
    if (!existsSync(file) || digestFile(file) !== ref.sha256) throw differs(ref);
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
    const path = this.#pathOf(name);
    writeFileSync(this.store.place(path), data);
    return this.#add(path, sha256(data));
  }

  json(name: string, value: unknown): FileRef {
    return this.write(name, `${JSON.stringify(value, null, 1)}\n`);
  }

  copy(name: string, from: string): FileRef {
    const path = this.#pathOf(name);
    copyFileSync(from, this.store.place(path));
    return this.#add(path, digestFile(this.store.path(path)));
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
    return this.#add(path, sha256);
  }

  /** As `write`, for what may be large. */
  async keep(name: string, content: Content | string): Promise<FileRef> {
    if (typeof content === 'string' || (Buffer.isBuffer(content) && content.length <= IN_MEMORY_BYTES))
      return this.write(name, content);
    const file = this.stream(name);
    await (Buffer.isBuffer(content) ? writeFile(file, content) : copyFile(content.file, file));
    return this.#add(this.#pathOf(name), await digestOf(file));
  }

  /** Keeps `original` outside the root, because it holds a secret, and `shown` in its place. */
  async withhold(name: string, original: Content, shown: Content | string): Promise<FileRef> {
    const withheld = await digestOfContent(original);
    await writeFile(join(makeWorkFolder('withheld'), withheld), blocksOf(original), { mode: 0o600, flush: true });
    return { ...(await this.keep(name, shown)), withheld };
  }

  /** Adds files that another thread saved in this folder. */
  include(files: Record<string, string>): void {
    for (const [path, digest] of Object.entries(files)) this.pending.set(path, digest);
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

  /** As `take`, where a stream may have grown large. */
  async takeLarge(): Promise<Record<string, string>> {
    for (const [path, digest] of this.pending) {
      const file = this.store.path(path);
      if (digest === null && existsSync(file)) this.pending.set(path, await digestOf(file));
    }
    return this.take();
  }

  #add(path: string, sha256: string): FileRef {
    this.pending.set(path, sha256);
    return { path, sha256 };
  }

  #pathOf(name: string): string {
    if (name.split('/').includes('..')) throw new Error(`"${name}" would lie outside its evidence folder.`);
    return join(this.dir, name);
  }
}

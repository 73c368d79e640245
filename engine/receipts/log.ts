import { closeSync, fdatasync, fstatSync, ftruncateSync, openSync, statSync, writeFileSync } from 'node:fs';
import { rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { digestJson, sha256 } from '../base/digest.js';
import { writeAtomic } from '../base/files.js';
import { inParallel } from '../base/tasks.js';
import { now, sleep } from '../base/time.js';
import { HEAD, type Head, LOG, readChain } from './chain.js';
import { tryLock } from './lock.js';
import { type Entry, type Receipt, toReceipt } from './receipt.js';
import { emptyState, fold, type RunState } from './state.js';
import { rootHasMoved } from './store.js';

/** How long receipts gather before one sync covers them all. */
const GROUP_SECONDS = 0.1;
const SYNCS_AT_ONCE = 16;

/** The files of these receipts cannot be made again for free, so they are synced with the log. */
const IRREPLACEABLE = new Set<Receipt['type']>(['run-started', 'sealed', 'admission', 'worked', 'captured']);

/** Receipts that other commands hand to the root's writer. */
const HANDED_IN = new Set<Receipt['type']>(['amended', 'approved', 'marked']);
const identityOf = (entry: Entry): string => digestJson(toReceipt(entry, 0, null, ''));

const syncData = promisify(fdatasync);
const headText = ({ count, hash }: Head): string => `${JSON.stringify({ count, hash })}\n`;

/** A root's one writer. The caller holds the root's lock. */
export class ReceiptLog {
  readonly state: RunState = emptyState();
  readonly #fd: number;
  readonly #inode: number;
  readonly #head: Head;
  readonly #handedIn = new Set<string>();
  readonly #listeners = new Set<(receipt: Receipt) => void>();
  #bytes: number;
  #unsynced: string[] = [];
  #syncing: Promise<void> = Promise.resolve();
  #nextSync: Promise<void> | null = null;

  static create(root: string): ReceiptLog {
    writeAtomic(join(root, HEAD), headText({ count: 0, hash: null }));
    writeFileSync(join(root, LOG), '', { flag: 'wx' });
    return new ReceiptLog(root);
  }

  constructor(readonly root: string) {
    const { count, hash, bytes, headless } = readChain(root, (receipt) => this.#take(receipt));
    this.#head = { count, hash };
    this.#bytes = bytes;
    this.#fd = openSync(join(root, LOG), 'a');
    const { size, ino } = fstatSync(this.#fd);
    this.#inode = ino;
    if (size > bytes) ftruncateSync(this.#fd, bytes);
    if (size < bytes) writeFileSync(this.#fd, '\n');
    if (headless) this.append({ type: 'head-restored', data: {} });
  }

  /** Whether this entry, which another command handed in, is in the log already. */
  has(entry: Entry): boolean {
    return this.#handedIn.has(identityOf(entry));
  }

  /** Once the root is renamed, the log would go to the new place and the evidence to the old. So nothing goes anywhere. */
  requireInPlace(): void {
    if (statSync(join(this.root, LOG), { throwIfNoEntry: false })?.ino !== this.#inode) throw rootHasMoved(this.root);
  }

  /** The receipt is in the file when this returns, so it survives the engine's death. */
  append(entry: Entry): Receipt {
    this.requireInPlace();
    const receipt = toReceipt(entry, this.#head.count + 1, this.#head.hash, now());
    const line = JSON.stringify(receipt);
    try {
      writeFileSync(this.#fd, `${line}\n`);
    } catch (error) {
      // On a full disk part of the line may have landed, and no later receipt may follow that.
      ftruncateSync(this.#fd, this.#bytes);
      throw error;
    }
    this.#bytes += Buffer.byteLength(line) + 1;
    Object.assign(this.#head, { count: receipt.seq, hash: sha256(line) });
    if (IRREPLACEABLE.has(receipt.type)) this.#unsynced.push(...Object.keys(receipt.files));
    // A pack can be large. Its sync starts now, so that no workspace's release waits for it.
    if (receipt.type === 'sealed') this.durable().catch(() => {});
    this.#take(receipt);
    for (const listener of this.#listeners) listener(receipt);
    return receipt;
  }

  listen(listener: (receipt: Receipt) => void): void {
    this.#listeners.add(listener);
  }

  /** Resolves once every receipt so far would survive a power cut. */
  durable(): Promise<void> {
    this.#nextSync ??= sleep(GROUP_SECONDS).then(() => {
      this.#nextSync = null;
      return this.#sync();
    });
    return this.#nextSync;
  }

  async close(): Promise<void> {
    await this.#nextSync?.catch(() => {});
    try {
      await this.#sync();
    } finally {
      closeSync(this.#fd);
    }
  }

  #take(receipt: Receipt): void {
    fold(this.state, receipt);
    if (HANDED_IN.has(receipt.type)) this.#handedIn.add(identityOf(receipt));
  }

  /** HEAD moves only after the log is on disk, so it is never ahead. */
  #sync(): Promise<void> {
    const sync = async () => {
      this.requireInPlace();
      const head = headText(this.#head);
      await inParallel(this.#unsynced.splice(0), SYNCS_AT_ONCE, async (path) => {
        const fd = openSync(join(this.root, path), 'r');
        await syncData(fd).finally(() => closeSync(fd));
      });
      await syncData(this.#fd);
      const draft = join(this.root, `${HEAD}.tmp`);
      await writeFile(draft, head, { flush: true });
      await rename(draft, join(this.root, HEAD));
    };
    this.#syncing = this.#syncing.then(sync, sync);
    return this.#syncing;
  }
}

/** Is the root's writer while `use` runs. Returns null at once if the root has a live one. */
export async function writeIfUnlocked<T>(root: string, use: (log: ReceiptLog) => Promise<T>): Promise<T | null> {
  const release = tryLock(root);
  if (!release) return null;
  try {
    const log = new ReceiptLog(root);
    return await use(log).finally(() => log.close());
  } finally {
    release();
  }
}

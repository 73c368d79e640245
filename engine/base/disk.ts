import { statfsSync } from 'node:fs';
import { ROOM } from './limits.js';
import { codeOf } from './refusal.js';

const POLL_MS = 250;
const FEWEST_INODES = 16;

/** How the C library words ENOSPC and EDQUOT, and how Node and Python name the first. */
const SAYS_FULL = /No space left on device|Dis[ck] quota exceeded|\bENOSPC\b/;

export const isDiskFull = (error: unknown): boolean => ['ENOSPC', 'EDQUOT'].includes(codeOf(error) ?? '');

/** Free bytes. A disk with no inodes left has none, and one that does not say has no limit. */
function roomUnder(folder: string): number {
  try {
    const { bavail, bsize, blocks, files, ffree } = statfsSync(folder);
    if (files > 0 && ffree < FEWEST_INODES) return 0;
    return blocks > 0 ? bavail * bsize : Number.POSITIVE_INFINITY;
  } catch {
    return Number.POSITIVE_INFINITY;
  }
}

/** The first of these folders that has less than `bytes` free. */
export const shortOfRoom = (folders: string[], bytes: number): string | undefined =>
  folders.find((folder) => roomUnder(folder) < bytes);

/**
 * Aborts its signal when a disk fills. That stops the run as Ctrl-C does, so whatever was running then is interrupted
 * and has neither passed nor failed.
 */
export class DiskWatch {
  readonly #full = new AbortController();
  readonly #timer = setInterval(() => this.look(), POLL_MS).unref();

  #oneAtATime = false;
  /** What a full disk aborts: the run, or the one command that is running. */
  #target = this.#full;

  constructor(readonly folders: string[]) {}

  get signal(): AbortSignal {
    return this.#full.signal;
  }

  /**
   * A command may free its space again as it dies, so its `output` counts too. That is its own word, and is believed
   * only of a disk that is in fact low.
   */
  look(...output: string[]): void {
    const full = shortOfRoom(this.folders, ROOM.full);
    const low = output.length > 0 && shortOfRoom(this.folders, ROOM.low);
    const path = full ?? (low && output.some((text) => SAYS_FULL.test(text)) ? low : undefined);
    if (path) this.#target.abort(Object.assign(new Error(`The disk of ${path} is full.`), { code: 'ENOSPC', path }));
  }

  /** Takes any error that the engine met. */
  notice(error: unknown): void {
    if (isDiskFull(error)) this.#target.abort(error);
  }

  /** The caller promises that, while `task` runs, no two commands run at once. */
  async oneAtATime(task: () => Promise<void>): Promise<void> {
    this.#oneAtATime = true;
    await task().finally(() => {
      this.#oneAtATime = false;
    });
  }

  /**
   * Runs a task that may fill the disk. If it does, and runs alone, only the task is stopped, and the result is null.
   * `cleanUp` frees its space. A disk that is still full after that stops the run.
   */
  async containing<T>(stop: AbortSignal, task: (signal: AbortSignal) => Promise<T>, cleanUp: () => Promise<void>) {
    if (!this.#oneAtATime) return task(stop);
    const [outer, own] = [this.#target, new AbortController()];
    this.#target = own;
    try {
      const result = await task(AbortSignal.any([stop, own.signal]));
      if (!own.signal.aborted) return result;
    } catch (error) {
      if (!own.signal.aborted && !isDiskFull(error)) throw error;
    } finally {
      await cleanUp();
      this.#target = outer;
    }
    this.look();
    return null;
  }

  close(): void {
    clearInterval(this.#timer);
  }
}

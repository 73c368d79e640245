import { execFile } from 'node:child_process';
import { statfs } from 'node:fs/promises';
import { join } from 'node:path';
import { readIfPresent, writeAtomic } from '../base/files.js';
import { MiB } from '../base/limits.js';
import { sleep, stopwatch } from '../base/time.js';
import type { ResourceLimits } from '../spec/types.js';
import { formatSize } from '../spec/units.js';
import type { Usage } from './usage.js';

const POLL_SECONDS = 0.05;

export const limitsProcessesOrMemory = ({ memory, processes }: ResourceLimits): boolean =>
  memory !== undefined || processes !== undefined;

/**
 * Where the kernel refuses more, which protects the machine between two looks. It lies well above the study's limit, so
 * that a runaway is seen to pass the limit and does not merely get an error.
 */
export const kernelCap = {
  processes: (limit: number): number => 2 * limit + 64,
  memory: (limit: number): number => (Math.ceil((1.5 * limit) / MiB) + 128) * MiB,
};

/** Bytes on disk. `du` also exits with 1 when a file vanishes under it, so only its output is read. */
const sizeOf = (folders: string[]): Promise<number> =>
  new Promise((resolve, reject) => {
    execFile(
      'du',
      ['-skc', ...new Set(folders)],
      { env: { PATH: '/usr/bin:/bin', LC_ALL: 'C' }, maxBuffer: 1 << 26 },
      (error, stdout) => {
        const total = /\n(\d+)\s+total\n$/.exec(stdout)?.[1];
        if (total) resolve(Number(total) * 1024);
        else reject(new Error(`The size of the session's folders could not be measured: ${error?.message}`));
      },
    );
  });

export interface Watched {
  /** The session's folder, which keeps the size that its files had at the start. */
  dir: string;
  /** All that its commands can write to. */
  folders: string[];
  usage(): Promise<Usage | null>;
}

/** Looks at what one session uses, and aborts its signal with a sentence once that passes a limit. */
export class LimitWatch {
  readonly #exceeded = new AbortController();
  #isStopped = false;
  #started: Promise<void> | undefined;
  #sizeAtStart = 0;

  constructor(
    private readonly limits: ResourceLimits,
    private readonly watched: Watched,
  ) {}

  get signal(): AbortSignal {
    return this.#exceeded.signal;
  }

  get #isOver(): boolean {
    return this.#isStopped || this.signal.aborted;
  }

  /** Must be awaited before each command. */
  start(): Promise<void> {
    this.#started ??= this.#start();
    return this.#started;
  }

  async lookAtProcesses(): Promise<void> {
    const { memory, processes } = this.limits;
    const used = limitsProcessesOrMemory(this.limits) && (await this.watched.usage());
    if (!used) return;
    if (processes !== undefined && used.processes > processes) {
      this.#exceeded.abort(`It ran more than ${processes} processes and threads at once (limits.processes).`);
    } else if (memory !== undefined && used.memory > memory) {
      this.#exceeded.abort(`It used more than ${formatSize(memory)} of memory (limits.memory).`);
    }
  }

  /** Takes a last look at the disk, once no process is left. */
  async stop(): Promise<void> {
    const isOver = this.#isOver;
    this.#isStopped = true;
    if (this.#started && !isOver && this.limits.disk !== undefined) await this.#lookAtDisk(this.limits.disk);
  }

  async #start(): Promise<void> {
    if (this.limits.disk !== undefined) {
      const file = join(this.watched.dir, 'size-at-start');
      const known = readIfPresent(file, 64)?.data.toString();
      this.#sizeAtStart = known ? Number(known) : await sizeOf(this.watched.folders);
      if (!known) writeAtomic(file, String(this.#sizeAtStart));
      // If `du` has stopped working, the last look says so.
      this.#watchDisk(this.limits.disk).catch(() => {});
    }
    if (limitsProcessesOrMemory(this.limits)) void this.#watchProcesses();
  }

  async #watchProcesses(): Promise<void> {
    while (!this.#isOver) {
      await this.lookAtProcesses();
      await sleep(POLL_SECONDS);
    }
  }

  /** Counting a large tree is slow, so it is done seldom, unless the whole disk has lost as much as the session has left. */
  async #watchDisk(limit: number): Promise<void> {
    const free = () => statfs(this.watched.dir).then(({ bavail, bsize }) => bavail * bsize);
    let [room, lastCount] = [limit, 0];
    while (!this.#isOver) {
      const [before, waited] = [await free(), stopwatch()];
      do await sleep(Math.max(POLL_SECONDS, Math.min(lastCount, 1)));
      while (!this.#isOver && waited() < 1 + 20 * lastCount && before - (await free()) <= room);
      if (this.#isOver) return;
      const counted = stopwatch();
      room = await this.#lookAtDisk(limit);
      lastCount = counted();
    }
  }

  /** Returns the bytes that the session may still add. */
  async #lookAtDisk(limit: number): Promise<number> {
    const room = limit + this.#sizeAtStart - (await sizeOf(this.watched.folders));
    if (room < 0) this.#exceeded.abort(`Its files grew by more than ${formatSize(limit)} (limits.disk).`);
    return room;
  }
}

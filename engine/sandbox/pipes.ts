import { execFileSync } from 'node:child_process';
import { closeSync, constants, mkdirSync, openSync, readSync, renameSync, unlinkSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { randomName } from '../base/scratch.js';

const BATCH = 48;
const block = Buffer.allocUnsafe(1 << 16);

function hasEnded(fd: number): boolean {
  try {
    return readSync(fd, block) === 0;
  } catch {
    return false;
  }
}

/** The engine's end of a command's output. */
export class Pipe {
  readonly #fd: number;
  #socket: Socket;
  #closed = false;
  #listener: (chunk: Buffer) => void;

  constructor(
    private path: string,
    listener: (chunk: Buffer) => void,
  ) {
    this.#listener = listener;
    // Opened for writing too, so that it neither waits for a writer nor ends with one.
    this.#fd = openSync(path, constants.O_RDWR | constants.O_NONBLOCK);
    this.#socket = new Socket({ fd: this.#fd, readable: true, writable: false });
    this.#socket.on('data', (chunk) => this.#listener(chunk));
  }

  /** Lends the writing end to a child that `start` spawns. */
  lend<T>(start: (fd: number) => T): T {
    const fd = openSync(this.path, constants.O_WRONLY);
    try {
      return start(fd);
    } finally {
      closeSync(fd);
    }
  }

  moveTo(path: string): void {
    renameSync(this.path, path);
    this.path = path;
  }

  /** Delivers what the command left in the pipe. What its leftover processes write later is dropped. */
  drain(): void {
    for (let reads = 0; reads < 16; reads += 1) {
      try {
        this.#listener(Buffer.from(block.subarray(0, readSync(this.#fd, block))));
      } catch {
        break;
      }
    }
    this.#listener = () => {};
  }

  /** Closes a drained pipe, unless a leftover process holds it: that one would die of its next write. */
  closeIfUnused(): boolean {
    // With the engine's own writing end gone, a read tells whether there is another.
    const fd = openSync(this.path, constants.O_RDONLY | constants.O_NONBLOCK);
    this.#socket.destroy();
    const unused = hasEnded(fd);
    this.#socket = new Socket({ fd, readable: true, writable: false }).resume();
    if (unused) this.close();
    return unused;
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#socket.destroy();
    unlinkSync(this.path);
  }
}

/** Node gives a child sockets for pipes, on which `echo > /dev/stderr` fails. These are real ones. */
export class PipeSupply {
  #ready: string[] = [];

  constructor(private readonly dir: string) {
    mkdirSync(dir, { recursive: true });
  }

  take(listener: (chunk: Buffer) => void): Pipe {
    if (this.#ready.length === 0) {
      const batch = Array.from({ length: BATCH }, () => join(this.dir, randomName()));
      execFileSync('mkfifo', batch, { stdio: 'pipe', env: { PATH: `${process.env.PATH}:/usr/bin:/bin` } });
      this.#ready = batch;
    }
    return new Pipe(this.#ready.pop() as string, listener);
  }
}

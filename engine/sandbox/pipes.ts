import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import {
  closeSync,
  constants,
  existsSync,
  fchmodSync,
  mkdirSync,
  openSync,
  readSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { codeOf, orNull } from '../base/refusal.js';
import { exitOf, killQuietly, type Launch, type Launched } from './launcher.js';

const BATCH = { first: 8, largest: 512 };
const block = Buffer.allocUnsafe(1 << 16);

/** What is known of a command's processes when it has ended. */
export type Writers = 'gone' | 'dying' | 'running';

/** The command may have removed it. */
const removeQuietly = (path: string): void => void orNull(() => unlinkSync(path));

/** One named pipe, which the engine holds open at both ends, so that it neither waits for a command nor ends with one. */
class Pipe {
  readonly #fd: number;
  readonly #socket: Socket;

  /** Without a listener, it is a pipe that the engine writes to. */
  constructor(
    readonly path: string,
    private listener?: (chunk: Buffer) => void,
  ) {
    this.#fd = openSync(path, constants.O_RDWR | constants.O_NONBLOCK);
    this.#socket = new Socket({ fd: this.#fd, readable: Boolean(listener), writable: !listener });
    if (listener) this.#socket.on('data', (chunk) => this.listener?.(chunk));
  }

  /** Gives the output to another listener. The last command may have changed the pipe's mode. */
  handTo(listener?: (chunk: Buffer) => void): this {
    fchmodSync(this.#fd, 0o600);
    this.listener = listener;
    this.#socket.ref();
    return this;
  }

  /** A pipe that waits for its next command does not keep the process alive. */
  setAside(): this {
    this.#socket.unref();
    return this;
  }

  get isRead(): boolean {
    return this.listener !== undefined;
  }

  write(text: string): void {
    this.#socket.write(text);
  }

  /** Delivers what is in the pipe now, and says whether that was all. */
  drain(): boolean {
    for (let reads = 0; reads < 16; reads += 1) {
      try {
        const chunk = Buffer.from(block.subarray(0, readSync(this.#fd, block)));
        this.listener?.(chunk);
      } catch (error) {
        return codeOf(error) === 'EAGAIN' && this.#socket.writableLength === 0;
      }
    }
    return false;
  }

  close(): void {
    this.#socket.destroy();
    removeQuietly(this.path);
  }

  /** Discards what a leftover process writes from now on. Without a reader, it would die of its next write. */
  discardLater(): void {
    const fd = orNull(() => openSync(this.path, constants.O_RDONLY | constants.O_NONBLOCK));
    if (fd !== null) new Socket({ fd, readable: true, writable: false }).resume().unref();
  }
}

/** Node gives a child sockets for pipes, on which `echo > /dev/stderr` fails. These are real ones, made in batches. */
export class PipeSupply {
  #ready: string[] = [];
  #batch = BATCH.first;
  readonly #idle: Pipe[] = [];

  constructor(private readonly dir: string) {}

  take(listener?: (chunk: Buffer) => void): Pipe {
    const at = this.#idle.findIndex(({ isRead }) => isRead === Boolean(listener));
    if (at >= 0) return (this.#idle.splice(at, 1)[0] as Pipe).handTo(listener);
    // A command in a sandbox can remove the relay's supply.
    if (!existsSync(this.#ready.at(-1) ?? '')) {
      const batch = Array.from({ length: this.#batch }, () => join(this.dir, randomUUID()));
      mkdirSync(this.dir, { recursive: true });
      execFileSync('mkfifo', batch, { stdio: 'pipe', env: { PATH: `${process.env.PATH}:/usr/bin:/bin` } });
      this.#ready = batch;
      this.#batch = Math.min(this.#batch * 4, BATCH.largest);
    }
    return new Pipe(this.#ready.pop() as string, listener);
  }

  /** Delivers the rest of a pipe's output. Only one whose writers are all `gone` is used again. */
  release(pipe: Pipe, writers: Writers): void {
    if (writers === 'running') pipe.discardLater();
    if (pipe.drain() && writers === 'gone') this.#idle.push(pipe.setAside());
    else pipe.close();
  }

  close(): void {
    for (const pipe of this.#idle.splice(0)) pipe.close();
  }
}

/** The standard streams of one command. */
export class CommandStreams {
  /** A file has no size limit, and nothing breaks if the command never reads it. It is null without text to read. */
  readonly stdin: string | null = null;
  readonly stdout: Pipe;
  readonly stderr: Pipe;

  constructor(
    private readonly supply: PipeSupply,
    { stdin, stdout, stderr }: Pick<Launch, 'stdin' | 'stdout' | 'stderr'>,
  ) {
    this.stdout = supply.take(stdout);
    this.stderr = supply.take(stderr);
    if (typeof stdin === 'string') {
      this.stdin = `${this.stdout.path}.in`;
      writeFileSync(this.stdin, stdin);
    }
  }

  drain(): void {
    this.stdout.drain();
    this.stderr.drain();
  }

  close(writers: Writers): void {
    for (const pipe of [this.stdout, this.stderr]) this.supply.release(pipe, writers);
    if (this.stdin) removeQuietly(this.stdin);
  }
}

/**
 * Starts a command as a child of this process, after the shell commands in `prelude`. It gets a process group of its
 * own, so that Ctrl-C reaches the engine alone. The shell turns a missing program into exit code 127.
 */
export function spawnCommand(
  command: Launch,
  { supply, cwd, prelude = '' }: { supply: PipeSupply; cwd?: string; prelude?: string },
): Launched & { group: number | undefined } {
  const streams = new CommandStreams(supply, command);
  const fed = typeof command.stdin === 'string' ? null : command.stdin;
  const files = [
    openSync(streams.stdin ?? '/dev/null', 'r'),
    ...[streams.stdout, streams.stderr].map(({ path }) => openSync(path, constants.O_WRONLY)),
  ];
  try {
    const isShell = command.argv[0] === '/bin/sh' && prelude === '';
    const args = isShell ? command.argv.slice(1) : ['-c', `${prelude}\nexec "$@"`, 'sh', ...command.argv];
    const stdio = fed ? ['pipe' as const, ...files.slice(1)] : files;
    const child = spawn('/bin/sh', args, { cwd, env: command.env, detached: true, stdio });
    // A command that stops reading says why in its exit code.
    if (child.stdin) fed?.pipe(child.stdin.on('error', () => {}));
    const group = child.pid && -child.pid;
    return { exited: exitOf(child).finally(() => streams.close('running')), kill: () => killQuietly(group), group };
  } catch (error) {
    streams.close('running');
    throw error;
  } finally {
    for (const fd of files) closeSync(fd);
  }
}

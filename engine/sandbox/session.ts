import { existsSync, lstatSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import type { DiskWatch } from '../base/disk.js';
import { isWithin, readUntrusted } from '../base/files.js';
import { LIMITS } from '../base/limits.js';
import type { Redactor } from '../base/redactor.js';
import { onAbort, stopwatch, timerMs } from '../base/time.js';
import { homeEnvironment } from './environment.js';
import type { Folders } from './folders.js';
import type { HttpReply, Launcher } from './launcher.js';
import { LimitWatch } from './limits.js';
import { Output } from './output.js';
import type { SessionPlan } from './sandbox.js';

/** Text runs as `sh -c`. A list is a program and its arguments. */
export type Command = string | string[];

export interface ExecOptions {
  /** The `"$@"` of a shell command. */
  args?: string[];
  env?: Record<string, string>;
  /** A stream is fed while the command runs, and its end is the end of the input. */
  stdin?: string | Readable;
  /** Seconds. */
  timeout?: number;
  signal?: AbortSignal;
  /** Host files that receive the redacted output as it comes. */
  log?: { stdout: string; stderr: string };
  /** Bytes of stdout to keep. */
  limit?: number;
  /** It is the engine's own and leaves nothing running, so the next command gets the same sandbox. */
  probe?: boolean;
  /** Sees all of a stream, before it is redacted or cut. */
  onStdout?(chunk: Buffer): void;
  onStderr?(chunk: Buffer): void;
}

export interface ExecResult {
  /** Null if the engine ended it. */
  exitCode: number | null;
  timedOut: boolean;
  stdout: string;
  stderr: string;
  /** Bytes dropped from the middle of the output. */
  cut: number;
  seconds: number;
}

export interface Background {
  done: Promise<ExecResult>;
  kill(): void;
}

export interface SessionParts {
  plan: SessionPlan;
  sandboxed: boolean;
  ownLoopback: boolean;
  port: number;
  token: string;
  systemPath: string;
  env: Record<string, string>;
  launcher: Launcher;
  redactor: Redactor;
  disk?: DiskWatch;
}

/** Runs commands in one set of folders, with one environment, in a sandbox or not. */
export class Session {
  /** The folders as the engine sees them, and as commands do. */
  readonly host: Folders;
  readonly seen: Folders;
  readonly sandboxed: boolean;
  /** No other session shares its ports. */
  readonly ownLoopback: boolean;
  readonly env: Record<string, string>;
  /** The PATH that the session would have if the study set none. */
  readonly systemPath: string;
  readonly #limits: LimitWatch;
  readonly #running = new Set<Background>();
  #resetting: Promise<void> = Promise.resolve();
  #closed = false;

  constructor(private readonly parts: SessionParts) {
    const { dir, host, seen, limits, overlays = [] } = parts.plan;
    this.host = host;
    this.seen = seen;
    this.sandboxed = parts.sandboxed;
    this.ownLoopback = parts.ownLoopback;
    this.systemPath = parts.systemPath;
    const folders = [host.workspace, host.home, host.tmp, host.own, ...overlays.map(({ upper }) => upper)];
    this.#limits = new LimitWatch(limits, { dir, folders, usage: () => parts.launcher.usage() });
    this.exceeded.addEventListener('abort', () => this.#endAll(() => parts.launcher.close()).catch(() => {}));
    this.env = {
      ...homeEnvironment(seen.home, seen.tmp),
      ...parts.env,
      TRIAL_INPUTS: seen.inputs,
      TRIAL_OUT: join(seen.own, 'out'),
      TRIAL_STATE: join(seen.own, 'state'),
      TRIAL_PORT: String(parts.port),
      TRIAL_TOKEN: parts.token,
      ...(seen.tools ? { TRIAL_TOOLS: seen.tools } : {}),
    };
  }

  /**
   * Aborts when a `limited` session passes a limit, with a sentence that says which. Its processes are then ended. Later
   * commands, such as a harvest, are not watched. The last look at the disk is taken by `close`.
   */
  get exceeded(): AbortSignal {
    return this.#limits.signal;
  }

  /** Where the image has the agent's program. It is null if there is no image, or this machine's program is mounted. */
  get programInImage(): string | null {
    return this.parts.plan.programInImage;
  }

  async exec(command: Command, options: ExecOptions = {}): Promise<ExecResult> {
    const result = await (await this.#start(command, options, false)).done;
    await this.#limits.lookAtProcesses();
    if (this.#running.size === 0 && !options.probe) await this.sweep();
    return result;
  }

  /** Starts a command that runs beside later ones and shares their loopback. */
  spawn(command: Command, options: ExecOptions = {}): Promise<Background> {
    return this.#start(command, options, true);
  }

  /** An HTTP GET on the session's own loopback. `$TRIAL_PORT` may stand for the port. */
  get(url: string, options: { headers?: Record<string, string>; timeout?: number } = {}): Promise<HttpReply> {
    const target = url.replace(/\$TRIAL_PORT|\$\{TRIAL_PORT\}/, String(this.parts.port));
    return this.parts.launcher.get({ url: target, headers: options.headers ?? {}, seconds: options.timeout ?? 10 });
  }

  /** Reads a file under the session's own folder, such as `state/jobs.json`. No link leads out of it. */
  read(path: string, limit: number = LIMITS.outputBytes): { data: Buffer; size: number } {
    const named = join(this.host.own, path);
    // A link that leads nowhere is not a file that is absent.
    const file = lstatSync(named).isSymbolicLink() && !existsSync(named) ? null : realpathSync(named);
    if (file === null || !isWithin(this.host.own, file)) throw new Error(`${path} leads out of the trial's folder`);
    return readUntrusted(file, limit);
  }

  /** Ends what a step left running, unless the session has services. */
  async sweep(): Promise<void> {
    if (!this.parts.plan.linger) await this.#endAll(() => this.parts.launcher.reset());
  }

  /** When this resolves, no process of the session is left. */
  async close(): Promise<void> {
    this.#closed = true;
    await this.#endAll(() => this.parts.launcher.close());
    await this.#limits.stop();
  }

  #endAll(end: () => Promise<void>): Promise<void> {
    const running = [...this.#running];
    this.#resetting = this.#resetting.then(async () => {
      for (const command of running) command.kill();
      await end();
      await Promise.allSettled(running.map(({ done }) => done));
    });
    return this.#resetting;
  }

  async #start(command: Command, options: ExecOptions, background: boolean): Promise<Background> {
    await this.#limits.start();
    if (this.#closed) throw new Error('The session is closed.');
    const { launcher, redactor, disk } = this.parts;
    const out = new Output(redactor, options.limit ?? LIMITS.outputBytes, options.log?.stdout);
    const err = new Output(redactor, LIMITS.outputBytes, options.log?.stderr);
    const deliver = (output: Output, listener?: (chunk: Buffer) => void) => (chunk: Buffer) => {
      output.push(chunk);
      listener?.(chunk);
    };
    const launching = this.#resetting.then(() =>
      launcher.launch({
        argv: typeof command === 'string' ? ['/bin/sh', '-c', command, 'sh', ...(options.args ?? [])] : command,
        env: { ...this.env, ...options.env },
        stdin: options.stdin ?? null,
        stdout: deliver(out, options.onStdout),
        stderr: deliver(err, options.onStderr),
        background,
        probe: options.probe ?? false,
      }),
    );

    let ended: 'timeout' | 'killed' | null = null;
    let timer: NodeJS.Timeout | undefined;
    const end = (why: 'timeout' | 'killed') => {
      ended ??= why;
      launching.then(({ kill }) => kill()).catch(() => {});
    };
    const unwatch = onAbort(options.signal, () => end('killed'));
    const finish = async (): Promise<ExecResult> => {
      try {
        const { exited } = await launching;
        // The command is not charged for the start of its sandbox.
        const elapsed = stopwatch();
        if (options.timeout !== undefined) timer = setTimeout(end, timerMs(options.timeout), 'timeout');
        const code = await exited;
        const text = { stdout: out.end(), stderr: err.end() };
        // If the disk is full this aborts the run's signal, and with it this command, whose exit code means nothing.
        disk?.look(text.stdout, text.stderr);
        const exitCode = ended ? null : code;
        return { exitCode, timedOut: ended === 'timeout', ...text, cut: out.cut + err.cut, seconds: elapsed() };
      } catch (error) {
        disk?.notice(error);
        throw error;
      } finally {
        clearTimeout(timer);
        unwatch();
        this.#running.delete(handle);
      }
    };
    const handle: Background = { done: finish(), kill: () => end('killed') };
    handle.done.catch(() => {});
    this.#running.add(handle);
    await launching;
    return handle;
  }
}

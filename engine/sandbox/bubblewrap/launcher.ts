import { spawn } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { release } from 'node:os';
import { basename, join } from 'node:path';
import type { Readable } from 'node:stream';
import { packageFile } from '../../base/package.js';
import { shellQuoted } from '../../base/shell.js';
import { assignments, runInShell, suitsShell } from '../../base/shell-pool.js';
import { SANDBOX_UID } from '../folders.js';
import { exitOf, type HttpRequest, killQuietly, type Launch, type Launched, type Launcher } from '../launcher.js';
import { kernelCap, limitsProcessesOrMemory } from '../limits.js';
import { CommandStreams, type PipeSupply } from '../pipes.js';
import { allowlistOf, FIRST_TO_GO, RelayClient, type RelaySandbox, SessionRelay } from '../relay-client.js';
import { ENGINE } from '../relay-protocol.js';
import type { SessionPlan } from '../sandbox.js';
import { measureUsage } from '../usage.js';
import type { View } from '../view.js';
import { type MountedOverlays, mountOverlays } from './overlays.js';

export const NAMESPACES = [
  ['--unshare-user', '--unshare-pid', '--unshare-ipc', '--unshare-uts', '--unshare-cgroup-try'],
  ['--uid', String(SANDBOX_UID), '--gid', String(SANDBOX_UID), '--cap-drop', 'ALL', '--hostname', 'trial'],
  ['--as-pid-1', '--die-with-parent', '--new-session'],
].flat();

/** What all sessions of a run share. */
export interface Bubblewrap {
  program: string;
  view: View;
  pipes: PipeSupply;
  /** The arguments that show the system and these mounts. */
  showing(mounts: string[]): string[];
}

/*
 * A shell is process 1. It reaps orphans, no signal from inside can end it, and the kernel reports its exit only
 * when every other process in the sandbox is gone.
 */
const SHELL = '/bin/sh';
const INIT = [SHELL, '-c', '"$@"; exit $?', 'sh'];
/** Where a waiting shell's sandbox shows the pipes of its commands, read-only. */
const CONTROL = '/trial/engine/control';

/** Before Linux 5.14 the cap counts all of the user's processes and not the sandbox's. It never applies to root. */
export const canCapProcesses = (): boolean =>
  process.getuid?.() !== 0 && release().localeCompare('5.14', 'en', { numeric: true }) >= 0;

/** One running sandbox. `pid` is the host's id for its process 1, and null until bubblewrap has named it. */
interface Entered extends Launched {
  pid: number | null;
}

/** A sandbox whose process 1 is a shell that takes commands from the engine. */
interface WaitingShell {
  sandbox: Entered;
  /** Runs a line, and gives the exit code that the line prints. */
  send(line: string): Promise<number>;
}

const words = (argv: string[]): string => argv.map(shellQuoted).join(' ');

function redirections({ stdin, stdout, stderr }: CommandStreams, pathOf = (file: string) => file): string {
  const [input, out, err] = [stdin, stdout.path, stderr.path].map((file) =>
    file ? shellQuoted(pathOf(file)) : '/dev/null',
  );
  return `< ${input} > ${out} 2> ${err}`;
}

/**
 * Runs one session's commands under bubblewrap, in one of three ways. A lone command gets a sandbox to itself. A probe
 * runs in a waiting shell, so that the next command gets the very sandbox that was proven. Commands that share a loopback,
 * need the proxy, are fed while they run or have limits are started by a relay, which stays inside one sandbox.
 */
export class BubblewrapLauncher implements Launcher {
  readonly #live = new Set<Entered>();
  readonly #relay = new SessionRelay(() => RelayClient.start(this.plan, this.#prelude(), () => this.#enterWithRelay()));
  #shell: WaitingShell | null = null;
  #overlays: Promise<MountedOverlays> | null = null;

  constructor(
    private readonly bubblewrap: Bubblewrap,
    private readonly plan: SessionPlan,
  ) {}

  async launch(command: Launch): Promise<Launched> {
    if (this.#needsRelay(command)) return (await this.#relay.open()).launch(command);
    const enter = await this.#enterCommand();
    const waiting = this.#shell && this.#live.has(this.#shell.sandbox) ? this.#shell : null;
    if (command.probe && !waiting) mkdirSync(this.plan.control, { recursive: true });
    const streams = new CommandStreams(
      this.bubblewrap.pipes,
      waiting || command.probe ? this.plan.control : null,
      command,
    );
    const { exited, kill } = this.#launchAlone(enter, command, streams, waiting);
    return { exited: exited.finally(() => streams.close(false)), kill };
  }

  async get(request: HttpRequest) {
    return (await this.#relay.open()).get(request);
  }

  /** The engine reads the sandbox's /proc itself, so nothing inside has a say. */
  async usage() {
    const relay = this.#relay.running;
    return relay?.sandbox.pid ? measureUsage(`/proc/${relay.sandbox.pid}/root`, relay.pid, this.plan.limits) : null;
  }

  async reset(): Promise<void> {
    await this.#relay.stop();
    const overlays = await this.#overlays?.catch(() => null);
    this.#shell = null;
    this.#overlays = null;
    const live = [...this.#live];
    for (const sandbox of live) sandbox.kill();
    await Promise.allSettled(live.map(({ exited }) => exited));
    await overlays?.unmount();
  }

  close(): Promise<void> {
    return this.reset();
  }

  #needsRelay({ background, stdin, argv, env }: Launch): boolean {
    const { plan } = this;
    if (this.#relay.isOpen || plan.linger || allowlistOf(plan) || limitsProcessesOrMemory(plan.limits)) return true;
    return background || (stdin !== null && typeof stdin !== 'string') || !suitsShell(argv, env);
  }

  #launchAlone(
    enter: string[],
    { argv, env, probe }: Launch,
    streams: CommandStreams,
    waiting: WaitingShell | null,
  ): Launched {
    if (!waiting && !probe) {
      return this.#enterFromShell(
        `${assignments(env)} ${words([...enter, '--', ...INIT, ...argv])}`,
        redirections(streams),
      );
    }
    const shell = waiting ?? this.#startShell(enter, streams);
    this.#shell = probe ? shell : null;
    const inside = redirections(streams, (file) => join(CONTROL, basename(file)));
    const line = `(export ${assignments(env)}; exec ${words(argv)}) ${inside}; ${probe ? 'echo' : 'exit'} $?`;
    const reported = shell.send(line);
    const { exited, kill } = shell.sandbox;
    return { exited: probe ? Promise.race([reported, exited]) : exited, kill };
  }

  /** If the sandbox cannot start, the reason goes to the first command's stderr. */
  #startShell(enter: string[], first: CommandStreams): WaitingShell {
    const { control } = this.plan;
    let report = (_code: number) => {};
    const lines = this.bubblewrap.pipes.take(null);
    const codes = this.bubblewrap.pipes.take(null, (code) => report(Number(code)));
    const [input, out, err] = [lines, codes, first.stderr].map(({ path }) => shellQuoted(path));
    const sandbox = this.#enterFromShell(
      words([...enter, '--ro-bind', control, CONTROL, '--', SHELL]),
      `< ${input} > ${out} 2> ${err}`,
    );
    void Promise.allSettled([sandbox.exited]).then(() => {
      lines.close();
      codes.close();
    });
    const send = (line: string) =>
      new Promise<number>((resolve) => {
        report = resolve;
        lines.write(`${line}\n`);
      });
    return { sandbox, send };
  }

  #enterFromShell(command: string, streams: string): Entered {
    return this.#track((onInfo) => runInShell(`${command} 3>&1 ${streams}`, onInfo));
  }

  async #enterWithRelay(): Promise<Entered & RelaySandbox> {
    // Some builds of Node, such as conda's, find their libraries from where they lie.
    const node = this.bubblewrap.view.shows(process.execPath, this.plan.mounts) ? process.execPath : ENGINE.node;
    const [program, ...args] = [
      ...(await this.#enterCommand()),
      ...['--ro-bind', process.execPath, ENGINE.node, '--ro-bind', packageFile('dist', 'relay.mjs'), ENGINE.relay],
      ...['--', ...INIT, node, ENGINE.relay],
    ];
    const child = spawn(program as string, args, { cwd: '/', env: {}, detached: true, stdio: Array(4).fill('pipe') });
    const sandbox = this.#track((onInfo) => {
      (child.stdio[3] as Readable | undefined)?.setEncoding('utf8').on('data', onInfo);
      return exitOf(child);
    });
    return Object.assign(sandbox, { child });
  }

  /** `start` runs bubblewrap, and passes on what it writes to file descriptor 3. */
  #track(start: (onInfo: (text: string) => void) => Promise<number>): Entered {
    let info = '';
    let isDoomed = false;
    // Until bubblewrap has named its child, killing bubblewrap could leave that child behind.
    const kill = () => {
      isDoomed = true;
      if (sandbox.pid && this.#live.has(sandbox)) killQuietly(sandbox.pid);
    };
    const exited = start((text) => {
      info += text;
      sandbox.pid = Number(/"child-pid": (\d+)\D/.exec(info)?.[1]) || null;
      if (isDoomed) kill();
    });
    const sandbox: Entered = { exited: exited.finally(() => this.#live.delete(sandbox)), kill, pid: null };
    this.#live.add(sandbox);
    return sandbox;
  }

  #prelude(): string {
    const { memory, processes } = this.plan.limits;
    const cap = processes !== undefined && canCapProcesses() ? kernelCap.processes(processes) : null;
    // bash names this limit -u, and dash names it -p.
    const capping = cap === null ? [] : [`ulimit -u ${cap} 2> /dev/null || ulimit -p ${cap} 2> /dev/null`];
    return [...capping, ...(memory === undefined ? [] : [FIRST_TO_GO])].join('\n');
  }

  /** The command line that starts a sandbox of this session, up to its program. */
  async #enterCommand(): Promise<string[]> {
    const { host, seen, network, mounts, overlays = [] } = this.plan;
    if (overlays.length > 0) this.#overlays ??= mountOverlays(overlays, [host.workspace, host.home]);
    return [
      (await this.#overlays)?.enter ?? [],
      this.bubblewrap.program,
      NAMESPACES,
      network === 'host' ? [] : ['--unshare-net'],
      ['--info-fd', '3', '--proc', '/proc', '--dev', '/dev', '--bind', host.tmp, seen.tmp],
      this.bubblewrap.showing(mounts),
      ['--bind', host.workspace, seen.workspace, '--bind', host.home, seen.home, '--bind', host.own, seen.own],
      ['--ro-bind', host.inputs, seen.inputs],
      host.tools && seen.tools && host.tools !== host.workspace ? ['--ro-bind', host.tools, seen.tools] : [],
      ['--chdir', seen.workspace],
    ].flat();
  }
}

import { spawn } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { release } from 'node:os';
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
  /** A probe ends while the sandbox lives on. Any other command is its last. */
  run(command: Launch): Launched;
}

const words = (argv: string[]): string => argv.map(shellQuoted).join(' ');

const outputTo = ({ stdout, stderr }: CommandStreams): string =>
  `> ${shellQuoted(stdout.path)} 2> ${shellQuoted(stderr.path)}`;

/** A probe's script is the engine's own, and needs no shell to itself. */
function startLine({ argv, probe }: Launch): string {
  const [program, flag, script = '', , ...args] = argv;
  const isScript = probe && program === SHELL && flag === '-c';
  return isScript ? `set -- ${words(args)}; eval ${shellQuoted(script)}` : `exec ${words(argv)}`;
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
    const probe = command.probe && command.stdin === null;
    if (!waiting && !probe) return this.#launchAlone(enter, command);
    const shell = waiting ?? this.#startShell(enter);
    this.#shell = probe ? shell : null;
    return shell.run({ ...command, probe });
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

  #launchAlone(enter: string[], command: Launch): Launched {
    const streams = new CommandStreams(this.bubblewrap.pipes, command);
    const { exited, kill } = this.#enterFromShell(
      `${assignments(command.env)} ${words([...enter, '--', ...INIT, ...command.argv])}`,
      `< ${shellQuoted(streams.stdin ?? '/dev/null')} ${outputTo(streams)}`,
    );
    return { exited: exited.finally(() => streams.close(false)), kill };
  }

  /**
   * Its commands use one set of streams in turn. It reads their lines from its stdin, reports a probe's exit code on
   * descriptor 4, and has the last command's input on 5. If the sandbox cannot start, the probe's stderr gets the reason.
   */
  #startShell(enter: string[]): WaitingShell {
    const { pipes } = this.bubblewrap;
    let current: Launch | undefined;
    let report = (_code: number) => {};
    const streams = new CommandStreams(pipes, {
      stdin: '',
      stdout: (chunk) => current?.stdout(chunk),
      stderr: (chunk) => current?.stderr(chunk),
    });
    const input = streams.stdin as string;
    const [lines, codes] = [pipes.take(), pipes.take((code) => report(Number(code)))];
    const sandbox = this.#enterFromShell(
      words([...enter, '--', SHELL]),
      `< ${shellQuoted(lines.path)} ${outputTo(streams)} 4> ${shellQuoted(codes.path)} 5< ${shellQuoted(input)}`,
    );
    const exited = sandbox.exited.finally(() => {
      streams.close(false);
      lines.close();
      codes.close();
    });
    const run = (command: Launch): Launched => {
      const { env, stdin, probe } = command;
      current = command;
      if (typeof stdin === 'string') appendFileSync(input, stdin);
      const redirections = `${stdin === null ? '< /dev/null' : '<&5'} 4>&- 5<&-`;
      const ending = probe ? 'echo $? >&4' : 'exit $?';
      lines.write(`(exec ${redirections}; export ${assignments(env)}; ${startLine(command)}); ${ending}\n`);
      if (!probe) return { exited, kill: sandbox.kill };
      const reported = new Promise<number>((resolve) => {
        report = (code) => {
          streams.drain();
          resolve(code);
        };
      });
      return { exited: Promise.race([reported, exited]), kill: sandbox.kill };
    };
    return { sandbox, run };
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

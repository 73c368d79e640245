import { spawn } from 'node:child_process';
import { release } from 'node:os';
import type { Readable } from 'node:stream';
import { packageFile } from '../../base/package.js';
import { suitsShell } from '../../base/shell-pool.js';
import { SANDBOX_UID } from '../folders.js';
import { exitOf, type HttpRequest, type Launch, type Launched, type Launcher } from '../launcher.js';
import { kernelCap, limitsProcessesOrMemory } from '../limits.js';
import type { PipeSupply } from '../pipes.js';
import { allowlistOf, FIRST_TO_GO, RelayClient, type RelaySandbox, SessionRelay } from '../relay-client.js';
import { ENGINE } from '../relay-protocol.js';
import type { SessionPlan } from '../sandbox.js';
import { measureUsage } from '../usage.js';
import type { View } from '../view.js';
import type { EarlyShells } from './early-shells.js';
import { type Entered, enter, INIT, runAlone, WaitingShell } from './enter.js';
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
  early: EarlyShells;
  /** The arguments that show the system and these mounts. */
  showing(mounts: string[]): string[];
}

/** Before Linux 5.14 the cap counts all of the user's processes and not the sandbox's. It never applies to root. */
export const canCapProcesses = (): boolean =>
  process.getuid?.() !== 0 && release().localeCompare('5.14', 'en', { numeric: true }) >= 0;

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
    const line = await this.#enterCommand();
    const waiting = this.#shell?.sandbox.hasEnded ? null : this.#shell;
    const probe = command.probe && command.stdin === null;
    if (!waiting && !probe) return this.#keep(runAlone(line, this.bubblewrap.pipes, command));
    const shell = waiting ?? (await this.#shellFor(line));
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

  async #shellFor(line: string[]): Promise<WaitingShell> {
    const { pipes, early } = this.bubblewrap;
    const { dir, nextDirs = [] } = this.plan;
    const shell = (await early.take(line, dir)) ?? new WaitingShell(line, pipes);
    this.#keep(shell.sandbox);
    // An overlay belongs to this session alone.
    if (!this.#overlays) early.start(line, dir, nextDirs);
    return shell;
  }

  #keep<S extends Entered>(sandbox: S): S {
    for (const other of this.#live) if (other.hasEnded) this.#live.delete(other);
    this.#live.add(sandbox);
    return sandbox;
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
    const sandbox = enter((onInfo) => {
      (child.stdio[3] as Readable | undefined)?.setEncoding('utf8').on('data', onInfo);
      return exitOf(child);
    });
    return this.#keep(Object.assign(sandbox, { child }));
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

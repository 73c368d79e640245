import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, mkdirSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseJson } from '../../base/json.js';
import { packageFile } from '../../base/package.js';
import { randomName } from '../../base/scratch.js';
import { SANDBOX_UID } from '../folders.js';
import {
  exitOf,
  type HttpRequest,
  killQuietly,
  type Launch,
  type Launched,
  type Launcher,
  spawnWith,
} from '../launcher.js';
import type { AllowlistProxy } from '../proxy.js';
import { RelayClient } from '../relay-client.js';
import { CONTROL } from '../relay-protocol.js';
import type { Placement, SessionSpec } from '../sandbox.js';
import type { View } from '../view.js';
import { suitsShell, WaitingShell } from './waiting-shell.js';

export const NAMESPACES = [
  ['--unshare-user', '--unshare-pid', '--unshare-ipc', '--unshare-uts', '--unshare-cgroup-try'],
  ['--uid', String(SANDBOX_UID), '--gid', String(SANDBOX_UID), '--cap-drop', 'ALL', '--hostname', 'trial'],
  ['--as-pid-1', '--die-with-parent', '--new-session'],
].flat();

type Options = SessionSpec & Placement & { bwrap: string; view: View };

/*
 * A shell is process 1. It reaps orphans, no signal from inside can end it, and the kernel reports its exit only
 * when every other process in the sandbox is gone.
 */
const SHELL = '/bin/sh';
const INIT = [SHELL, '-c', '"$@"; exit $?', 'sh'];
const RELAY = '/trial/engine/relay.mjs';
const SPARE_NODE = '/trial/engine/node';

/** Starts a sandbox that takes its commands, and their environment, on stdin. */
const spawnServer = ([program, ...args]: string[], stderr: 'pipe' | number, info: number): ChildProcess =>
  spawn(program as string, args, { cwd: '/', env: {}, detached: true, stdio: ['pipe', 'pipe', stderr, info] });

/**
 * Runs commands under bubblewrap. A lone command gets a sandbox to itself, or the one that a probe has just used.
 * Commands that must share a loopback, with each other or with the proxy, are started by a relay that stays inside
 * one sandbox.
 */
export class BubblewrapLauncher implements Launcher {
  readonly #live = new Set<Launched>();
  #relay: Promise<RelayClient> | null = null;
  #shell: WaitingShell | null = null;
  #proxy: AllowlistProxy | null = null;

  constructor(private readonly options: Options) {}

  async launch(command: Launch): Promise<Launched> {
    if (this.#relay || command.background || this.options.linger || this.#allowlist) {
      return (await this.#openRelay()).launch(command);
    }
    const waiting = this.#shell && this.#live.has(this.#shell.sandbox) ? this.#shell : null;
    if ((waiting || command.probe) && suitsShell(command)) {
      const shell = waiting ?? this.#startShell(command);
      this.#shell = command.probe ? shell : null;
      return command.probe ? shell.probe(command) : shell.finish(command);
    }
    return this.#enter([], [...INIT, ...command.argv], (argv, info) => spawnWith(command, argv, '/', [info])).sandbox;
  }

  async get(request: HttpRequest) {
    return (await this.#openRelay()).get(request);
  }

  async reset(): Promise<void> {
    await this.#relay?.catch(() => {});
    this.#relay = null;
    this.#shell = null;
    const live = [...this.#live];
    for (const sandbox of live) sandbox.kill();
    await Promise.allSettled(live.map(({ exited }) => exited));
  }

  async close(): Promise<void> {
    await this.reset();
    await this.#proxy?.close();
    this.#proxy = null;
  }

  get #allowlist(): string[] | null {
    const { network } = this.options;
    return Array.isArray(network) && network.length > 0 ? network : null;
  }

  /** If the sandbox cannot start, the reason goes to the first command's stderr. */
  #startShell({ stderr }: Launch): WaitingShell {
    const { control } = this.options;
    mkdirSync(control, { recursive: true });
    const { child, sandbox } = this.#enter(['--ro-bind', control, CONTROL], [SHELL], (argv, info) =>
      stderr.lend((fd) => spawnServer(argv, fd, info)),
    );
    return new WaitingShell(child, sandbox, control);
  }

  async #openRelay(): Promise<RelayClient> {
    this.#relay ??= this.#startRelay();
    const pending = this.#relay;
    const relay = await pending;
    if (relay.alive) return relay;
    // The agent has killed it. Its files are still there to be harvested.
    if (this.#relay === pending) this.#relay = null;
    return this.#openRelay();
  }

  async #startRelay(): Promise<RelayClient> {
    const { control, onRefusal, view, mounts } = this.options;
    mkdirSync(control, { recursive: true });
    if (this.#allowlist && !this.#proxy) {
      const { AllowlistProxy } = await import('../proxy.js');
      this.#proxy = await AllowlistProxy.listen(control, this.#allowlist, onRefusal);
    }
    // Some builds of Node, such as conda's, find their libraries from where they lie.
    const node = view.shows(process.execPath, mounts) ? process.execPath : SPARE_NODE;
    const binds = [
      ['--ro-bind', control, CONTROL],
      ['--ro-bind', process.execPath, SPARE_NODE],
      ['--ro-bind', packageFile('dist', 'relay.mjs'), RELAY],
    ].flat();
    const { child, sandbox } = this.#enter(binds, [...INIT, node, RELAY], (argv, info) =>
      spawnServer(argv, 'pipe', info),
    );
    return RelayClient.connect(child, sandbox.exited, control, this.#allowlist);
  }

  #enter(binds: string[], command: string[], start: (argv: string[], infoFd: number) => ChildProcess) {
    const infoFile = join(this.options.dir, `sandbox-${randomName()}.json`);
    const info = openSync(infoFile, 'w');
    let child: ChildProcess;
    try {
      child = start([this.options.bwrap, ...this.#arguments(), ...binds, '--', ...command], info);
    } finally {
      closeSync(info);
    }
    const kill = () => {
      if (!this.#live.has(sandbox)) return;
      const started = parseJson(readFileSync(infoFile, 'utf8')) as { 'child-pid'?: number } | undefined;
      // Until bubblewrap has named its child, killing bubblewrap could leave that child behind.
      if (started?.['child-pid']) killQuietly(started['child-pid']);
      else setTimeout(kill, 5);
    };
    const sandbox: Launched = { exited: exitOf(child).finally(() => this.#live.delete(sandbox)), kill };
    this.#live.add(sandbox);
    return { child, sandbox };
  }

  #arguments(): string[] {
    const { view, host, seen, network, mounts } = this.options;
    return [
      NAMESPACES,
      network === 'host' ? [] : ['--unshare-net'],
      ['--info-fd', '3', '--proc', '/proc', '--dev', '/dev', '--bind', host.tmp, seen.tmp],
      view.arguments(mounts),
      ['--bind', host.workspace, seen.workspace, '--bind', host.home, seen.home, '--bind', host.own, seen.own],
      ['--ro-bind', host.inputs, seen.inputs],
      host.tools && seen.tools && host.tools !== host.workspace ? ['--ro-bind', host.tools, seen.tools] : [],
      ['--chdir', seen.workspace],
    ].flat();
  }
}

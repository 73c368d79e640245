import { statSync } from 'node:fs';
import { workspaceIn } from '../folders.js';
import type { PipeSupply } from '../pipes.js';
import { WaitingShell } from './enter.js';

const MOST_WAITING = 8;

/** A sandbox keeps its folders when they are moved. No other folder can get the number of one that it has mounted. */
const identityOf = (dir: string) => statSync(workspaceIn(dir), { bigint: true, throwIfNoEntry: false })?.ino;

const moved = (args: string[], from: string, to: string): string[] =>
  args.map((arg) => (arg.startsWith(`${from}/`) ? to + arg.slice(from.length) : arg));

/** Sandboxes that start while other trials run, for folders that later sessions will get. Each serves one session. */
export class EarlyShells {
  readonly #waiting = new Map<bigint | undefined, { shell: WaitingShell; kind: string; ready: Promise<unknown> }>();
  readonly #ending = new Set<Promise<unknown>>();

  constructor(private readonly pipes: PipeSupply) {}

  /** Starts a sandbox for each of the folders `next`, like the one that `bubblewrap` starts for `dir`. */
  start(bubblewrap: string[], dir: string, next: string[]): void {
    for (const folder of next) {
      const identity = identityOf(folder);
      if (identity === undefined || this.#waiting.has(identity)) continue;
      const shell = new WaitingShell(moved(bubblewrap, dir, folder), this.pipes);
      const kind = moved(bubblewrap, dir, '').join('\0');
      this.#waiting.set(identity, { shell, kind, ready: shell.ask(':').catch(() => {}) });
    }
    for (const identity of [...this.#waiting.keys()].slice(0, -MOST_WAITING)) this.#end(identity);
  }

  /** The sandbox that waits in `dir`, if it is just what `bubblewrap` would start. */
  async take(bubblewrap: string[], dir: string): Promise<WaitingShell | null> {
    const identity = identityOf(dir);
    const early = this.#waiting.get(identity);
    if (early?.kind !== moved(bubblewrap, dir, '').join('\0')) {
      this.#end(identity);
      return null;
    }
    this.#waiting.delete(identity);
    await early.ready;
    return early.shell.sandbox.hasEnded ? null : early.shell;
  }

  async close(): Promise<void> {
    for (const identity of this.#waiting.keys()) this.#end(identity);
    await Promise.all(this.#ending);
  }

  #end(identity: bigint | undefined): void {
    const sandbox = this.#waiting.get(identity)?.shell.sandbox;
    if (!sandbox) return;
    this.#waiting.delete(identity);
    sandbox.kill();
    const ending: Promise<unknown> = sandbox.exited.catch(() => {}).finally(() => this.#ending.delete(ending));
    this.#ending.add(ending);
  }
}

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomic } from '../base/files.js';
import { type Baseline, type Captured, type Diffs, inMemory, type Stamp } from '../git/baseline.js';
import type { Reading } from '../git/diffs.js';
import { type LaidFile, layFiles } from '../git/overlay.js';
import type { Tree } from './workspaces.js';

const TICKET = 'ticket.json';

/** Says whose workspace a folder is, and what it held before the agent started. */
export interface Ticket {
  /** The root when the attempt began, and the attempt's folder in it. */
  root: string;
  dir: string;
  stamp: Stamp;
}

/** Whether an agent may have worked in this folder. */
export const hasTicket = (dir: string | null): boolean => dir !== null && existsSync(join(dir, TICKET));

export const readTicket = (dir: string): Ticket => JSON.parse(readFileSync(join(dir, TICKET), 'utf8'));

/** The tree in which an agent works. It outlives the engine until its work is captured. */
export class AgentWorkspace {
  #stamp: Stamp | undefined;

  /** `files` are the arm's own, which are laid over the tree and are no part of the work. */
  constructor(
    readonly tree: Tree,
    readonly baseline: Baseline,
    private readonly files: LaidFile[],
    private readonly protection: Reading,
  ) {}

  /** Makes a new tree ready for its agent. */
  begin(owner: Omit<Ticket, 'stamp'>): void {
    layFiles(this.tree.path, this.files);
    this.#stamp = this.baseline.stamp(this.tree.path);
    writeAtomic(join(this.tree.dir, TICKET), JSON.stringify({ ...owner, stamp: this.#stamp } satisfies Ticket));
  }

  /** The work as it stands on disk. It says whether that holds anything that is `sought`. */
  capture(sought: Pick<Reading, 'secrets' | 'canary' | 'solutions'> = {}): Promise<Captured> {
    this.#stamp ??= readTicket(this.tree.dir).stamp;
    const skip = this.files.map(({ path }) => path);
    return this.baseline.capture(this.tree.path, { stamp: this.#stamp, skip, ...sought, ...this.protection });
  }

  /** The diffs of the work so far, for a step to read. */
  async read(secrets: string[]): Promise<Diffs<Buffer>> {
    return inMemory(await this.capture({ secrets }));
  }
}

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomic } from '../../base/files.js';
import type { Captured, Stamp } from '../../git/baseline.js';
import { layFiles } from '../../git/overlay.js';
import { workspaceIn } from '../../sandbox/folders.js';
import type { Attempt } from '../bench/attempt.js';
import { protectionOf, type Site } from '../bench/site.js';

/** Its presence marks a folder in which an agent may have worked. */
export const TICKET = 'ticket.json';

/** Says whose workspace a folder is, and what it held before the agent started. */
export interface Ticket {
  /** The root when the attempt began, and the attempt's folder in it. */
  root: string;
  dir: string;
  stamp: Stamp;
}

/** An attempt's own copy of the cell. It outlives the engine until its work is captured. */
export class Workspace {
  readonly tree: string;
  #stamp: Stamp | undefined;

  constructor(
    private readonly attempt: Attempt,
    readonly site: Site,
    /** The session's folder. */
    readonly dir: string,
  ) {
    this.tree = workspaceIn(dir);
  }

  get exists(): boolean {
    return existsSync(join(this.dir, TICKET));
  }

  async create(): Promise<void> {
    const { bench, arm, state } = this.attempt;
    await this.site.copyTo(this.dir, { git: true });
    const files = Object.entries(arm.files ?? {}).map(([path, input]) => ({
      path,
      mode: input && bench.inputs.isExecutable(input) ? '100755' : '100644',
      content: input && bench.inputs.read(input),
    }));
    layFiles(this.tree, files);
    this.#stamp = this.site.baseline.stamp(this.tree);
    const ticket: Ticket = { root: bench.store.root, dir: state.dir, stamp: this.#stamp };
    writeAtomic(join(this.dir, TICKET), JSON.stringify(ticket));
  }

  /** The work as it stands on disk. */
  read(): Promise<Captured> {
    const { bench, arm, job } = this.attempt;
    this.#stamp ??= (JSON.parse(readFileSync(join(this.dir, TICKET), 'utf8')) as Ticket).stamp;
    return this.site.baseline.capture(this.tree, {
      stamp: this.#stamp,
      skip: Object.keys(arm.files ?? {}),
      secrets: bench.redactor.secrets,
      ...protectionOf(this.site.cell, job.prepared.hidden),
    });
  }
}

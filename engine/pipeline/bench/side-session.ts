import { removeTree } from '../../git/tree-copy.js';
import type { Evidence } from '../../receipts/store.js';
import { workspaceIn } from '../../sandbox/folders.js';
import { keepOutFolder } from '../../sandbox/kept-files.js';
import type { Session } from '../../sandbox/session.js';
import type { Change } from '../../step/context.js';
import type { Bench } from './bench.js';
import type { Site } from './site.js';

/** The session of a gate or a grader: a fresh tree with no network, made only if the step runs a command. */
export class SideSession {
  readonly #dir: string;
  #session: Promise<Session> | null = null;

  constructor(
    private readonly bench: Bench,
    private readonly site: Site,
    private readonly change: Change | null,
  ) {
    this.#dir = bench.newFolder();
  }

  open = (): Promise<Session> => {
    this.#session ??= this.#make();
    return this.#session;
  };

  /** Keeps `$TRIAL_OUT` in the step's evidence. */
  async close(evidence: Evidence): Promise<void> {
    if (!this.#session) return;
    const session = await this.#session.catch(() => null);
    await session?.close();
    if (session) keepOutFolder(session.host.own, evidence, this.bench.redactor);
    await removeTree(this.#dir);
  }

  async #make(): Promise<Session> {
    const { bench, site, change } = this;
    await site.copyTo(this.#dir, { git: true });
    if (change) await site.baseline.apply(workspaceIn(this.#dir), change.full);
    return bench.machine.open({
      dir: this.#dir,
      inputs: bench.inputs.forChecks(),
      network: 'none',
      mounts: bench.spec.isolation.mounts,
      env: { ...bench.spec.env, TRIAL_CELL: site.cell.id },
    });
  }
}

import { readdirSync, statSync } from 'node:fs';
import type { Job, Runtime } from '../attempt/attempt.js';
import { digestFile, digestJson } from '../base/digest.js';
import { engineVersion } from '../base/package.js';
import { Once } from '../base/tasks.js';
import { readChain } from '../receipts/chain.js';
import type { FileRef } from '../receipts/data.js';
import type { RunState } from '../receipts/state.js';
import { byPath, Evidence, Store } from '../receipts/store.js';
import { hiddenIn } from '../run/runtime.js';
import { filesOf } from '../workspace/prepared-cell.js';
import { using } from '../workspace/workspaces.js';
import { BucketFolder, type Servers } from './bucket-folder.js';
import type { Order, Snapshot } from './protocol.js';

/** Puts what jobs need into the store, and writes the orders that name it. */
export class OrderWriter {
  readonly objects: BucketFolder;
  readonly #snapshot = new Once<string>();

  constructor(
    private readonly runtime: Runtime,
    private readonly state: RunState,
    private readonly servers: Servers,
    private readonly run: string,
  ) {
    this.objects = new BucketFolder(servers, run);
  }

  async order({ prepared, ...job }: Job): Promise<Order> {
    const { runtime, state, servers, run } = this;
    const snapshot = await this.#snapshot.get(run, () => this.#sendSnapshot());
    const cell = state.cells.get(job.cell)?.admission?.prepared as FileRef;
    const files = job.prior ? this.#evidenceIn(job.prior.dir) : {};
    await this.objects.send(runtime.recorder.store, { ...byPath([cell, ...filesOf(prepared)]), ...files });
    // A resumed run gives a waiting order the same id, and so takes it over.
    const id = `${run}-${digestJson([job.cell, job.arm, job.repeat, job.attempt, job.prior?.assignments.length]).slice(0, 16)}`;
    const hidden = hiddenIn(runtime.study.spec, state);
    hidden.answers.push(runtime.recorder.store.root);
    const [store, patience] = [servers.bucket.url, servers.patience.seconds];
    return { id, engine: engineVersion(), run, store, patience, snapshot, hidden, cell, files, job };
  }

  async #sendSnapshot(): Promise<string> {
    const { store } = this.runtime.recorder;
    let files: Snapshot['files'] = {};
    readChain(store.root, (receipt) => {
      if (receipt.type === 'run-started') files = receipt.files;
    });
    await this.objects.send(store, files);
    const executable = Object.keys(files).filter((path) => statSync(store.path(path)).mode & 0o100);
    return using(this.runtime.workspaces.empty(), async ({ dir }) => {
      const own = new Store(dir);
      const list = new Evidence(own, '.').json('snapshot.json', { files, executable } satisfies Snapshot);
      await this.objects.send(own, byPath([list]));
      return list.sha256;
    });
  }

  /** What grading reads: the diffs, the transcript and `out/`. Earlier gradings stay here. */
  #evidenceIn(dir: string): Record<string, string> {
    const { store } = this.runtime.recorder;
    const paths = readdirSync(store.path(dir), { recursive: true, encoding: 'utf8' })
      .filter((name) => !name.includes('/') || name.startsWith('out/'))
      .map((name) => `${dir}/${name}`)
      .filter((path) => statSync(store.path(path)).isFile());
    return Object.fromEntries(paths.map((path) => [path, digestFile(store.path(path))]));
  }
}

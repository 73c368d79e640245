import { setMaxListeners } from 'node:events';
import { dirname } from 'node:path';
import type { Runtime } from '../attempt/attempt.js';
import { DiskWatch } from '../base/disk.js';
import { distinct } from '../base/lists.js';
import { Redactor } from '../base/redactor.js';
import { workFolder } from '../base/scratch.js';
import type { Emit } from '../receipts/receipt.js';
import { Recorder } from '../receipts/recorder.js';
import type { RunState } from '../receipts/state.js';
import { Store } from '../receipts/store.js';
import { networkPasswords } from '../sandbox/environment.js';
import type { Backend } from '../sandbox/sandbox.js';
import type { Hidden } from '../sandbox/view.js';
import { writeSnapshot } from '../spec/snapshot.js';
import type { Cell, Spec, Study } from '../spec/types.js';
import type { Registry } from '../step/define.js';
import { FrozenStudy } from '../workspace/frozen-study.js';
import { TempFolder, withTempFolder } from '../workspace/temp-folder.js';
import { LocalWorkspaces } from '../workspace/workspaces.js';

export interface RuntimeOptions {
  registry: Registry;
  backend: Backend;
  /** Host paths that no sandbox may show, besides the root and the work folder. */
  hidden: Hidden;
  /** Aborts when the run is stopped. */
  signal?: AbortSignal;
  /** Takes the receipts. By default they are dropped. */
  write?: Emit;
}

export type OpenRuntime = Runtime & { close(): Promise<void> };

/** The cells' repositories, without those that a command builds. */
export const reposOf = (cells: Cell[]): string[] =>
  distinct(cells.flatMap(({ repo }) => (typeof repo === 'string' ? repo : [])));

/** The study's folder and inputs, its repositories, and the roots that a run reuses. */
export const hiddenIn = ({ cells }: Spec, { started }: RunState): Hidden => ({
  places: started?.hidden ?? [],
  answers: [...reposOf(cells), ...(started?.reuse ?? [])],
});

/** Makes this machine ready to work on the study whose snapshot lies in `root`. */
export function openRuntime(spec: Spec, root: string, options: RuntimeOptions): OpenRuntime {
  const { registry, backend, write = () => {} } = options;
  const store = new Store(root);
  const temp = new TempFolder();
  const study = new FrozenStudy(spec, registry, { root: store.root, temp: temp.path });
  const disk = new DiskWatch([store.root, workFolder()]);
  const signal = AbortSignal.any([disk.signal, ...(options.signal ? [options.signal] : [])]);
  setMaxListeners(0, signal);
  const redactor = new Redactor();
  for (const secret of [...spec.isolation.secrets.map((name) => process.env[name]), ...networkPasswords()])
    redactor.add(secret);
  const hidden = { ...options.hidden, answers: [...options.hidden.answers, store.root, workFolder()] };
  const sandbox = backend.start({ dir: temp.path, spec, hidden, redactor, disk });
  return {
    study,
    sandbox,
    workspaces: new LocalWorkspaces(study, sandbox, store, temp, signal),
    recorder: new Recorder(store, redactor, write),
    disk,
    signal,
    async close() {
      disk.close();
      await sandbox.close();
      await temp.remove();
    },
  };
}

/** Gives `use` a runtime for work that leaves no root. The study's own folder is hidden too. */
export function withScratchRuntime<T>(study: Study, options: RuntimeOptions, use: (runtime: Runtime) => Promise<T>) {
  return withTempFolder(async ({ path }) => {
    writeSnapshot(study, path);
    const hidden = { ...options.hidden, places: [dirname(study.file), ...options.hidden.places] };
    const runtime = openRuntime(study.spec, path, { ...options, hidden });
    return use(runtime).finally(runtime.close);
  });
}

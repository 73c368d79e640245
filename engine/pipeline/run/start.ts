import { mkdirSync, realpathSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { type Problem, Refusal } from '../../base/refusal.js';
import { randomName } from '../../base/scratch.js';
import { lockRoot } from '../../receipts/lock.js';
import { ReceiptLog } from '../../receipts/log.js';
import type { DataOf } from '../../receipts/receipt.js';
import { Evidence, Store } from '../../receipts/store.js';
import type { Results } from '../../scoring/results/schema.js';
import { hasSheets } from '../../spec/scoring.js';
import { writeSnapshot } from '../../spec/snapshot.js';
import type { Study } from '../../spec/types.js';
import type { Registry } from '../bench/bench.js';
import { CANARY, newCanary } from '../bench/canary.js';
import { publish } from '../root/publish.js';
import { type Checked, checkRun, type RunRequest } from './check.js';
import { DISPATCHED_JOBS, type Dispatch } from './dispatch.js';
import { explainFullDisk } from './full-disk.js';
import { rootProblems } from './prerequisites.js';
import { type Controls, sit } from './sitting.js';
import { clearUnbegun, isUnbegun } from './unbegun.js';

export const defaultJobs = (dispatch?: Dispatch): number => (dispatch ? DISPATCHED_JOBS : 1);

export const refuse = (problems: Problem[]): void => {
  if (problems.length > 0) throw new Refusal('unmet', problems);
};

/** Holds a root's lock and log while `use` runs, then publishes the results, also after an error. */
export async function asWriter(
  root: string,
  open: () => ReceiptLog,
  use: (log: ReceiptLog) => Promise<void>,
): Promise<Results> {
  let release = () => {};
  try {
    release = lockRoot(root);
    const log = open();
    const finish = () => publish(log).finally(() => log.close());
    try {
      await use(log);
    } catch (error) {
      await finish().catch(() => {});
      if (!log.state.started && isUnbegun(root)) clearUnbegun(root);
      throw error;
    }
    return await finish();
  } catch (error) {
    throw explainFullDisk(error, root);
  } finally {
    release();
  }
}

type StartRequest = RunRequest & Controls & { root: string };

/** Checks, snapshots and runs a study in a new root. */
export async function startRun(study: Study, registry: Registry, request: StartRequest) {
  const checked = await checkRun(study, registry, request);
  refuse(checked.problems);
  return beginRun(study, registry, request, checked, { files: { [CANARY]: `${newCanary()}\n` }, hidden: [], data: {} });
}

/** What a root starts with, besides its study. */
interface Seed {
  files: Record<string, string>;
  /** More host paths that no sandbox may show. */
  hidden: string[];
  data: Partial<DataOf<'run-started'>>;
}

export async function beginRun(study: Study, registry: Registry, request: StartRequest, checked: Checked, seed: Seed) {
  const root = resolve(request.root);
  const { plan, footing } = checked;
  const sheets = hasSheets(study.spec) ? await import('../../spec/sheets/read.js') : undefined;
  const { spec } = study;
  const { dispatch } = request;
  const jobs = request.jobs ?? defaultJobs(dispatch);
  mkdirSync(root, { recursive: true });

  let files: Record<string, string> = {};
  const open = () => {
    // Another run may have taken the root since it was checked.
    refuse(rootProblems(root));
    try {
      clearUnbegun(root);
      files = writeSnapshot(study, root);
      const evidence = new Evidence(new Store(root), '.');
      for (const [name, text] of Object.entries(seed.files)) files[name] = evidence.write(name, text).sha256;
      return ReceiptLog.create(root);
    } catch (error) {
      clearUnbegun(root);
      throw error;
    }
  };
  return asWriter(root, open, (log) => {
    log.listen((receipt) => request.onReceipt?.(receipt, log.state, spec));
    const { toolchain, caveats, bwrap } = footing;
    const folder = realpathSync(dirname(study.file));
    const outside = Object.values(study.sources)
      .map((source) => realpathSync(source))
      .filter((source) => !source.startsWith(`${folder}/`));
    log.append({
      type: 'run-started',
      files,
      data: {
        format: 1,
        id: randomName(),
        digest: study.digest,
        mode: request.mode ?? 'run',
        file: basename(study.file),
        overrides: study.overrides,
        cells: plan.cells,
        arms: plan.arms,
        hidden: [folder, ...outside, ...seed.hidden],
        reuse: request.reuse?.map((earlier) => resolve(earlier)),
        ...{ toolchain, caveats, sandboxed: bwrap !== null, jobs, queued: dispatch && true },
        sheets: sheets?.frozenSheets(spec, root),
        ...seed.data,
      },
    });
    return sit({ spec, log, registry, bwrap, jobs, dispatch, signal: request.signal });
  });
}

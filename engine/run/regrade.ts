import { Attempt, gradersOf, type Job, type Runtime } from '../attempt/attempt.js';
import { PATHS_IN_RECEIPT, recordCapture, recordedWork } from '../attempt/capture.js';
import { grade } from '../attempt/grade.js';
import { removeFiles } from '../base/content.js';
import { unmet } from '../base/refusal.js';
import { admitCell } from '../cell/admit.js';
import { type Gather, gatherFromRepositories } from '../cell/materials.js';
import type { ReceiptLog } from '../receipts/log.js';
import type { Receipt } from '../receipts/receipt.js';
import { type AttemptState, lastAttemptOf, type TrialId, trialKey } from '../receipts/state.js';
import { digestOfContent } from '../receipts/store.js';
import type { Cell } from '../spec/types.js';
import { type PreparedCell, readPreparedCell } from '../workspace/prepared-cell.js';
import { EarlierRoot } from './earlier-root.js';
import { mayBe } from './reuse.js';

/** Its work is saved, and no verdict on the work itself, such as a fault or a breach, stands in the way. */
const isGradable = ({ captured, worked, verdict }: AttemptState): boolean =>
  captured !== null && worked?.ending.status !== 'hold' && verdict?.stage !== 'work' && verdict?.reason !== 'breach';

/** A run that takes its cells and its diffs from a parent. The repository is needed only for an oracle that changed. */
export class Regrade {
  readonly #fromRepository: Gather;
  #opened: EarlierRoot | undefined;

  constructor(
    private readonly runtime: Runtime,
    private readonly parentRoot: string,
    private readonly log: ReceiptLog,
  ) {
    this.#fromRepository = gatherFromRepositories(runtime, []);
  }

  /** It is opened on demand, since a regrade that has taken everything needs it no longer. */
  get #parent(): EarlierRoot {
    this.#opened ??= new EarlierRoot(this.parentRoot);
    return this.#opened;
  }

  /** The gates judge the cell again. One that the parent rejected has no work to grade, and stays rejected. */
  async admit(cell: Cell): Promise<void> {
    const [parent, { store }] = [this.#parent, this.runtime.recorder];
    const data = parent.state.cells.get(cell.id)?.admission;
    if (data?.prepared)
      await admitCell(this.runtime, cell, this.#gather(readPreparedCell(parent.store, data.prepared)));
    else if (data)
      this.log.append({ type: 'admission', cell: cell.id, data, files: parent.copyFolder(data.dir, store) });
  }

  #gather({ sealed, oracle, recorded, setup }: PreparedCell): Gather {
    const [parent, { study, recorder }] = [this.#parent, this.runtime];
    return async (cell, evidence, emit) => {
      const own = [sealed.pack, sealed.index, ...Object.values(recorded).map(({ patch }) => patch)];
      const data = parent.state.cells.get(cell.id)?.sealed;
      if (data) emit({ type: 'sealed', data, files: parent.copy(own, recorder.store) });
      // The diffs were taken against the start tree that the parent's setup made.
      const materials = { sealed, recorded, setup: evidence.write('setup.patch', parent.store.read(setup)) };
      const patched = (commit: string | null, patch: Buffer) => ({
        commit,
        patch: evidence.write('oracle.patch', patch),
      });
      if (cell.oracle === null) return { ...materials, oracle: null };
      if (typeof cell.oracle !== 'string')
        return { ...materials, oracle: patched(null, study.inputs.read(cell.oracle)) };
      const named = parent.spec.cells.find(({ id }) => id === cell.id)?.oracle ?? null;
      if (oracle?.commit && mayBe(cell.oracle, named, oracle.commit))
        return { ...materials, oracle: patched(oracle.commit, parent.store.read(oracle.patch)) };
      const fresh = await this.#fromRepository(cell, evidence, emit);
      if (fresh.sealed.base !== sealed.base)
        throw unmet(`${cell.base} is no longer the commit that the work began from.`);
      return { ...materials, oracle: fresh.oracle };
    };
  }

  /** Carries each trial without the grading of its last attempt. Marks and amendments stay with it. */
  carry(trials: TrialId[]): void {
    for (const id of trials.filter((trial) => !this.log.state.trials.has(trialKey(trial)))) {
      const parent = this.#parent;
      const last = lastAttemptOf(parent.state, id);
      if (!last) continue;
      const graders = new Set([...parent.spec.graders, ...gradersOf(parent.spec)].map(({ name }) => name));
      let captured = false;
      const keep = ({ type, attempt, step }: Receipt) => {
        if (attempt !== last.attempt || !isGradable(last)) return true;
        if (type === 'captured' || type === 'reopened') captured = type === 'captured';
        return type !== 'verdict' && !(captured && graders.has(step ?? ''));
      };
      this.log.append(parent.carry(id, this.runtime.recorder.store, keep));
    }
  }

  execute = async (job: Job): Promise<void> => {
    const attempt = new Attempt(this.runtime, job);
    await this.#restate(attempt);
    await grade(this.runtime, attempt);
  };

  /** What is protected may have changed, and with it the source diff. So may the oracle, which a control applies. */
  async #restate(attempt: Attempt): Promise<void> {
    const { runtime } = this;
    const { captured } = attempt.state;
    if (attempt.arm.agent === 'oracle') return recordCapture(runtime, attempt, await recordedWork(runtime, attempt));
    if (!captured || captured.unappliable) return;
    const { baseline } = await runtime.workspaces.startTree(attempt.job.prepared);
    const diffs = await baseline.restate(await runtime.recorder.store.open(captured.full), attempt.protection);
    const evidence = attempt.evidence();
    const keep = async () => {
      if ((await digestOfContent(diffs.source)) === (captured.source.withheld ?? captured.source.sha256)) return null;
      if (!captured.full.withheld) return evidence.keep('source.diff', diffs.source);
      return evidence.withhold('source.diff', diffs.source, 'This diff holds a secret, and lies outside the root.\n');
    };
    const source = await keep().finally(() => removeFiles(diffs.full, diffs.source));
    if (!source) return;
    const data = {
      ...captured,
      source,
      footprint: diffs.footprint,
      protected: diffs.protected.slice(0, PATHS_IN_RECEIPT),
    };
    attempt.emit({ type: 'captured', data, files: evidence.take() });
  }
}

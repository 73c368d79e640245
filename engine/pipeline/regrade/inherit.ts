import { unmet } from '../../base/refusal.js';
import type { Emit, Receipt } from '../../receipts/receipt.js';
import { type AttemptState, type TrialId, trialKey } from '../../receipts/state.js';
import type { Cell } from '../../spec/types.js';
import { admitCell } from '../admission/admit.js';
import { type Gather, gatherFromRepositories } from '../admission/materials.js';
import type { Bench } from '../bench/bench.js';
import { type PreparedCell, preparedCells } from '../bench/prepared-cell.js';
import type { EarlierRoot } from '../run/earlier-root.js';
import { mayBe } from '../run/reuse.js';

/** Its work is saved, and no verdict on the work itself, such as a fault or a breach, stands in the way. */
export const isGradable = ({ captured, worked, verdict }: AttemptState): boolean =>
  captured !== null && worked?.ending.status !== 'hold' && verdict?.stage !== 'work' && verdict?.reason !== 'breach';

/** Takes cells and trials from the parent of a regrade. The repository is needed only for an oracle that changed. */
export class Inheritance {
  readonly #prepared: Map<string, PreparedCell>;
  readonly #fromRepository: Gather;

  constructor(
    private readonly bench: Bench,
    private readonly parent: EarlierRoot,
    private readonly emit: Emit,
  ) {
    this.#prepared = preparedCells(parent.store, parent.state);
    this.#fromRepository = gatherFromRepositories(bench, []);
  }

  /** The gates judge the cell again. One that the parent rejected has no work to grade, and stays rejected. */
  async admit(cell: Cell): Promise<void> {
    const { bench, parent, emit } = this;
    const [prepared, data] = [this.#prepared.get(cell.id), parent.state.cells.get(cell.id)?.admission];
    if (prepared) await admitCell(bench, cell, this.#gather(prepared), emit);
    else if (data) emit({ type: 'admission', cell: cell.id, data, files: parent.copyFolder(data.dir, bench.store) });
  }

  #gather({ sealed, oracle, recorded, setup }: PreparedCell): Gather {
    const { bench, parent } = this;
    return async (cell, evidence, emit) => {
      const own = [sealed.pack, sealed.index, ...Object.values(recorded).map(({ patch }) => patch)];
      const data = parent.state.cells.get(cell.id)?.sealed;
      if (data) emit({ type: 'sealed', data, files: parent.copy(own, bench.store) });
      // The diffs were taken against the start tree that the parent's setup made.
      const materials = { sealed, recorded, setup: evidence.write('setup.patch', parent.store.read(setup)) };
      const patched = (commit: string | null, patch: Buffer) => ({
        commit,
        patch: evidence.write('oracle.patch', patch),
      });
      if (cell.oracle === null) return { ...materials, oracle: null };
      if (typeof cell.oracle !== 'string')
        return { ...materials, oracle: patched(null, bench.inputs.read(cell.oracle)) };
      const named = parent.spec.cells.find(({ id }) => id === cell.id)?.oracle ?? null;
      if (oracle?.commit && mayBe(cell.oracle, named, oracle.commit))
        return { ...materials, oracle: patched(oracle.commit, parent.store.read(oracle.patch)) };
      const fresh = await this.#fromRepository(cell, evidence, emit);
      if (fresh.sealed.base !== sealed.base)
        throw unmet(`${cell.base} is no longer the commit that the work began from.`);
      return { ...materials, oracle: fresh.oracle };
    };
  }

  /** Carries a trial without the grading of its last attempt. Marks and amendments stay with it. */
  carry(id: TrialId): void {
    const last = this.parent.state.trials.get(trialKey(id))?.attempts.at(-1);
    if (!last) return;
    const graders = new Set(this.parent.spec.graders.map(({ name }) => name));
    let captured = false;
    const keep = ({ type, attempt, step }: Receipt) => {
      if (attempt !== last.attempt || !isGradable(last)) return true;
      if (type === 'captured' || type === 'reopened') captured = type === 'captured';
      return type !== 'verdict' && !(captured && graders.has(step ?? ''));
    };
    this.emit(this.parent.carry(id, this.bench.store, keep));
  }
}

import type { Runtime } from '../attempt/attempt.js';
import { runCheck } from '../attempt/check.js';
import { callStep, factsOf, recordStep, withStepSession } from '../attempt/step.js';
import type { TestSource } from '../checks/test-sources.js';
import type { CheckReport } from '../checks/types.js';
import type { Emit } from '../receipts/receipt.js';
import type { Evidence } from '../receipts/store.js';
import type { Change, StepChecks } from '../step/context.js';
import { reject } from '../step/result.js';
import type { CheckableCell } from '../workspace/prepared-cell.js';
import { settleGoingOn, testSourcesOf } from './expectation.js';

/** The runs of checks during one admission. Each is kept, so that gates and the expectation share them. */
export class GateChecks implements StepChecks {
  readonly #runs = new Map<Change | null, Map<string, CheckReport[]>>();
  readonly #folders = new Map<string, number>();
  #others = 0;
  #settled?: Promise<void>;
  #sources?: Promise<TestSource[]>;

  constructor(
    private readonly runtime: Runtime,
    readonly cell: CheckableCell,
    readonly oracle: Change | null,
    private readonly evidence: Evidence,
  ) {}

  /** The runs so far. */
  known(name: string, change: Change | null): CheckReport[] {
    const byName = this.#runs.get(change) ?? new Map<string, CheckReport[]>();
    const runs = byName.get(name) ?? [];
    this.#runs.set(change, byName.set(name, runs));
    return runs;
  }

  run = async (name: string, change: Change | null): Promise<CheckReport> => {
    const [report] = await this.repeat(name, change, 1);
    return report as CheckReport;
  };

  repeat = async (name: string, change: Change | null, count: number): Promise<CheckReport[]> => {
    if (name === 'acceptance') {
      this.#settled ??= this.#settle();
      await this.#settled;
    }
    const runs = this.known(name, change);
    while (runs.length < count) runs.push(await this.#runOnce(this.cell, name, change));
    return runs.slice(0, count);
  };

  testSources = (): Promise<TestSource[]> => {
    this.#sources ??= testSourcesOf(this.runtime, this.cell);
    return this.#sources;
  };

  #runOnce(cell: CheckableCell, name: string, change: Change | null): Promise<CheckReport> {
    const tree = change === null ? 'base' : change === this.oracle ? 'oracle' : `change-${++this.#others}`;
    const folder = `checks/${name}/${tree}`;
    const number = (this.#folders.get(folder) ?? 0) + 1;
    this.#folders.set(folder, number);
    return runCheck(this.runtime, cell, { name, change, evidence: this.evidence.within(`${folder}-${number}`) });
  }

  /** Settles how `acceptance` runs, once, so that all runs that are compared ran alike. */
  async #settle(): Promise<void> {
    const check = this.runtime.study.cell(this.cell.id).checks.acceptance;
    if (!check || !this.oracle) return;
    const runOracle = (goesOn: boolean) => this.#runOnce({ ...this.cell, goesOn }, 'acceptance', this.oracle);
    const { goesOn, runs } = await settleGoingOn(check, runOracle);
    if (goesOn) this.cell.goesOn = true;
    this.known('acceptance', this.oracle).push(...runs);
  }
}

/** Runs the study's gates in order. Returns the first result that is not `ok`, as a rejection, or null. */
export async function runGates(runtime: Runtime, checks: GateChecks, dir: string, emit: Emit) {
  const { study, workspaces, signal } = runtime;
  const { cell, oracle, testSources } = checks;
  const readBase = async (paths: string[]) => {
    const { baseline } = await workspaces.startTree(cell);
    const files = await baseline.filesAfter(null, (path) => paths.includes(path));
    return Object.fromEntries(files.map(({ path, content }) => [path, content.toString()]));
  };
  for (const use of study.spec.gates) {
    const result = await recordStep(runtime, { use, dir, emit }, async (own) => {
      const context = { cell: { ...factsOf(study, study.cell(cell.id)), oracle }, checks, readBase, testSources };
      const broken = (detail: string) => reject('gate-failed', detail);
      const returned = await withStepSession(runtime, cell, null, own.evidence, (session) =>
        callStep<'cell'>(runtime, own, { use, history: [], signal, session, context, broken }),
      );
      signal.throwIfAborted();
      return returned;
    });
    if (result.status === 'ok') continue;
    const reason = (result.status === 'reject' && result.reason) || 'gate-failed';
    return { reason, detail: result.detail ?? `The gate ${use.name} refused the cell.` };
  }
  return null;
}

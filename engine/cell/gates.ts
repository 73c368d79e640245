import type { Runtime } from '../attempt/attempt.js';
import { runCheck } from '../attempt/check.js';
import { callStep, factsOf, recordStep, withStepSession } from '../attempt/step.js';
import { sha256 } from '../base/digest.js';
import { judge } from '../checks/expectation.js';
import type { TestSource } from '../checks/test-sources.js';
import type { CheckReport } from '../checks/types.js';
import type { Emit } from '../receipts/receipt.js';
import type { Evidence } from '../receipts/store.js';
import type { CellChecks, Change, Variant } from '../step/context.js';
import { reject } from '../step/result.js';
import type { CheckableCell } from '../workspace/prepared-cell.js';
import { type Grading, gradingOf, settleGoingOn, testSourcesOf } from './expectation.js';
import { gateCache } from './gate-cache.js';
import { fileReaders } from './gate-files.js';
import { runVariant } from './variant.js';

/** The runs of checks during one admission. Each is kept, so that gates and the expectation share them. */
export class GateChecks implements CellChecks {
  readonly #runs = new Map<Change | null, Map<string, CheckReport[]>>();
  readonly #folders = new Map<string, number>();
  #others = 0;
  #variants = 0;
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
    if (name === 'acceptance') await this.#settleOnce();
    const runs = this.known(name, change);
    while (runs.length < count) runs.push(await this.#runOnce(this.cell, name, change));
    return runs.slice(0, count);
  };

  runVariant = async (change: Change | null, variant: Variant): Promise<CheckReport> => {
    await this.#settleOnce();
    const evidence = this.evidence.within(`checks/acceptance/variant-${++this.#variants}`);
    return runVariant(this.runtime, this.cell, { ...variant, change, evidence });
  };

  judge = async (report: CheckReport) => judge(report, (await this.grading()).expectation);

  /** What the runs so far ask of a trial. Base and the oracle are run if no gate has run them. */
  async grading(): Promise<Grading> {
    const cell = this.runtime.study.cell(this.cell.id);
    if (!cell.checks.acceptance) return { expectation: null, obstacleAtBase: null };
    if (this.oracle) await this.run('acceptance', this.oracle);
    await this.run('acceptance', null);
    const oracle = this.oracle ? this.known('acceptance', this.oracle) : [];
    return gradingOf(cell, oracle, this.known('acceptance', null), await this.testSources());
  }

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

  #settleOnce(): Promise<void> {
    this.#settled ??= this.#settle();
    return this.#settled;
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
  const { baseline } = await workspaces.startTree(cell);
  const readers = fileReaders(baseline, cell, runtime.recorder.store);
  for (const use of study.spec.gates) {
    const result = await recordStep(runtime, { use, dir, emit }, async (own) => {
      const cache = gateCache(async () => ({
        ...{ spec: study.spec, cell: study.cell(cell.id), gate: use, trees: cell },
        oracle: oracle && sha256(oracle.full),
        expectation: (await checks.grading()).expectation,
      }));
      const facts = { ...factsOf(study, study.cell(cell.id)), oracle };
      const context = { cell: facts, checks, cache, testSources, ...readers };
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

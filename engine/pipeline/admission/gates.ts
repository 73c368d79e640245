import type { CheckReport } from '../../checks/types.js';
import type { StepResult } from '../../receipts/data.js';
import type { Emit } from '../../receipts/receipt.js';
import type { Evidence } from '../../receipts/store.js';
import type { Change, StepChecks } from '../../step/context.js';
import { reject } from '../../step/result.js';
import type { Bench } from '../bench/bench.js';
import { runCheck } from '../bench/check-run.js';
import type { PreparedCell } from '../bench/prepared-cell.js';
import { SideSession } from '../bench/side-session.js';
import type { Site } from '../bench/site.js';
import { factsOf, runStep } from '../bench/step-run.js';

/** The runs of checks during one admission. Each is kept, so that gates and the expectation share them. */
export class GateChecks implements StepChecks {
  readonly #runs = new Map<Change | null, Map<string, CheckReport[]>>();
  #others = 0;

  constructor(
    private readonly bench: Bench,
    private readonly site: Site,
    private readonly tests: Pick<PreparedCell, 'hidden' | 'tests'>,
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
    const runs = this.known(name, change);
    while (runs.length < count) {
      const tree = change === null ? 'base' : change === this.oracle ? 'oracle' : `change-${++this.#others}`;
      const evidence = this.evidence.within(`checks/${name}/${tree}-${runs.length + 1}`);
      runs.push(await runCheck(this.bench, this.site, this.tests, { name, change, evidence }));
    }
    return runs.slice(0, count);
  };
}

/** Runs the study's gates in order. Returns the first result that is not `ok`, as a rejection, or null. */
export async function runGates(bench: Bench, site: Site, checks: GateChecks, dir: string, emit: Emit) {
  const readBase = async (paths: string[]) => {
    const files = await site.baseline.filesAfter(null, (path) => paths.includes(path));
    return Object.fromEntries(files.map(({ path, content }) => [path, content.toString()]));
  };
  for (const use of bench.spec.gates) {
    const side = new SideSession(bench, site, null);
    const result: StepResult = await runStep<'cell'>(bench, {
      use,
      dir,
      emit,
      history: [],
      signal: bench.signal,
      session: side.open,
      context: () => ({ cell: { ...factsOf(bench, site.cell), oracle: checks.oracle }, checks, readBase }),
      broken: (detail) => reject('gate-failed', detail),
      async settle(returned, evidence) {
        await side.close(evidence);
        bench.signal.throwIfAborted();
        return returned;
      },
    });
    if (result.status === 'ok') continue;
    const reason = (result.status === 'reject' && result.reason) || 'gate-failed';
    return { reason, detail: result.detail ?? `The gate ${use.name} refused the cell.` };
  }
  return null;
}

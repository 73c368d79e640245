import { LIMITS } from '../../base/limits.js';
import { judge } from '../../checks/expectation.js';
import type { Change, Verified } from '../../step/context.js';
import type { Bench } from '../bench/bench.js';
import { type CheckRun, runCheck } from '../bench/check-run.js';
import type { PreparedCell } from '../bench/prepared-cell.js';
import { protectionOf, type Site } from '../bench/site.js';

/** Runs one check on a change. If it cannot run, a control decides whose doing that is. */
export async function verifyCheck(
  bench: Bench,
  site: Site,
  cell: PreparedCell,
  { name, change, evidence, feedback }: CheckRun & { change: Change },
): Promise<Verified> {
  const run = (tree: Change | null, suffix = '') =>
    runCheck(bench, site, cell, { name, change: tree, feedback, evidence: evidence.within(`${name}${suffix}`) });

  let report = await run(change);
  let broken = false;
  if (report.obstacle) {
    const patch = cell.oracle && bench.store.read(cell.oracle.patch);
    const oracle = patch && (await site.baseline.adopt(patch, protectionOf(site.cell, cell.hidden)));
    const { obstacle } = await run(oracle, '.control');
    // With no oracle, a base that does not load is the cell's admitted state and no sign of a broken check.
    const admitted = oracle === null && name === 'acceptance' ? cell.obstacleAtBase : null;
    broken = obstacle !== null && obstacle.kind !== admitted;
    if (!broken) report = await run(change, '.again');
  }

  const { green, detail, failing } = judge(report, name === 'acceptance' && !feedback ? cell.expectation : null);
  const shown = failing.slice(0, LIMITS.listedFailures);
  return { report, summary: { counts: report.counts, green, detail, failing: shown, broken, dir: report.dir } };
}

import type { StepResult } from '../../receipts/data.js';
import type { Evidence } from '../../receipts/store.js';
import type { StepUse } from '../../spec/types.js';
import { fail } from '../../step/result.js';
import type { Attempt } from '../bench/attempt.js';
import { SideSession } from '../bench/side-session.js';
import { protectionOf, type Site } from '../bench/site.js';

const TIMEOUT_SECONDS = 30 * 60;

/** A `run` grader that cannot run on the diff, but can on the oracle (or base), was broken by the agent. */
export async function blameByControl(
  { bench, job }: Attempt,
  site: Site,
  { use, result, evidence }: { use: StepUse; result: StepResult; evidence: Evidence },
): Promise<StepResult> {
  if (use.uses !== 'run' || result.reason !== 'check-cannot-run') return result;
  const { oracle, hidden } = job.prepared;
  const control =
    oracle && (await site.baseline.adopt(bench.store.read(oracle.patch), protectionOf(site.cell, hidden)));
  const side = new SideSession(bench, site, control);
  const own = evidence.within('control');
  try {
    const { exitCode } = await (await side.open()).exec(String(use.with.run), {
      timeout: TIMEOUT_SECONDS,
      signal: bench.signal,
      log: { stdout: own.stream('stdout.txt'), stderr: own.stream('stderr.txt') },
    });
    return exitCode === null || exitCode === 126 || exitCode === 127 ? result : fail('tests', result.detail);
  } finally {
    await side.close(own);
  }
}

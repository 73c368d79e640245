import { judge } from '../../checks/expectation.js';
import type { Evidence } from '../../receipts/store.js';
import { isRecorded } from '../../spec/agents.js';
import type { Change } from '../../step/context.js';
import type { Bench } from '../bench/bench.js';
import { runCheck } from '../bench/check-run.js';
import type { Site } from '../bench/site.js';

/**
 * Tries each `until` check on the control, since one that no work can turn green makes every arm stall. It rejects
 * nothing: a phase may fairly ask for what the oracle lacks.
 */
export async function untilCaveats(bench: Bench, site: Site, oracle: Change | null, evidence: Evidence) {
  const { phases, arms } = bench.spec;
  if (Object.values(arms).every(isRecorded)) return [];
  const names = phases.flatMap(({ uses, with: { until } }) => (uses === 'agent' && until ? String(until) : []));
  const caveats: string[] = [];
  for (const name of new Set(names)) {
    const order = { name, change: oracle, feedback: true, evidence: evidence.within(`checks/${name}/until`) };
    const report = await runCheck(bench, site, { hidden: [], tests: [] }, order);
    const check = `The "until" check ${name}`;
    if (report.obstacle) {
      caveats.push(`${check} cannot run ${oracle ? 'with the oracle' : 'at base'}. ${report.obstacle.detail}`);
    } else if (oracle && name === names.at(-1) && !judge(report, null).green) {
      caveats.push(`${check} is red with the oracle, so a correct solution can stall or meet the deadline.`);
    }
  }
  return caveats;
}

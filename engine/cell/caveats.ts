import { relative } from 'node:path';
import type { Runtime } from '../attempt/attempt.js';
import { runCheck } from '../attempt/check.js';
import { isWithin } from '../base/files.js';
import { judge } from '../checks/expectation.js';
import { telltaleLines } from '../checks/quotes.js';
import { parsePatch } from '../git/patch.js';
import type { Evidence } from '../receipts/store.js';
import { isRecorded } from '../spec/agents.js';
import type { Cell } from '../spec/types.js';
import type { Change } from '../step/context.js';
import type { CheckableCell } from '../workspace/prepared-cell.js';
import { findLines } from '../workspace/search.js';
import type { StartTree } from '../workspace/start-tree.js';

/* What admission finds that does not reject a cell, but that a reader of its results should know. */

const LINES_SOUGHT = 200;
const PLACES_NAMED = 3;

/** Looks for the oracle's added code in what setup installed and in the agent's mounts. Each find is a caveat. */
export async function answerCaveats(
  { study, sandbox }: Pick<Runtime, 'study' | 'sandbox'>,
  cell: Cell,
  start: StartTree,
  oracle: Change,
): Promise<string[]> {
  const { mounts } = study.spec.isolation;
  const { tree } = start.baseline;
  const [home = ''] = start.folders.home;
  const installed = cell.setup === null ? [] : [tree, home];
  const sought = telltaleLines(parsePatch(oracle.source)).slice(0, LINES_SOUGHT);
  if (sought.length === 0 || installed.length + mounts.length === 0) return [];

  const found = await findLines(
    [...installed, ...mounts],
    sought.map(({ line }) => line),
  );
  const atBase = await start.baseline.filesAfter(null, (path) => found.has(`${tree}/${path}`));
  for (const { path } of atBase) found.delete(`${tree}/${path}`);
  const shown = (file: string) =>
    isWithin(tree, file) ? relative(tree, file) : isWithin(home, file) ? `~/${relative(home, file)}` : file;
  const visible = (file: string) => shown(file) !== file || !sandbox.view.conceals(file, mounts);

  return [...new Set(sought.map(({ path }) => path))]
    .flatMap((path) => {
      const lines = sought.filter((entry) => entry.path === path);
      return [...found].flatMap(([file, held]) => {
        const count = lines.filter(({ line }) => held.has(line)).length;
        if (count * 2 < lines.length || !visible(file)) return [];
        return `The agent can read ${shown(file)}, which holds ${count} of the ${lines.length} distinctive lines that the oracle adds to ${path}.`;
      });
    })
    .sort()
    .slice(0, PLACES_NAMED);
}

/**
 * Tries each check that a phase holds the agent to on the control, since one that no work can turn green makes every arm
 * stall. It rejects nothing: a phase may fairly ask for what the oracle lacks.
 */
export async function feedbackCaveats(
  runtime: Runtime,
  cell: CheckableCell,
  oracle: Change | null,
  evidence: Evidence,
) {
  const { spec, step } = runtime.study;
  if (Object.values(spec.arms).every(isRecorded)) return [];
  const asked = await Promise.all(
    spec.phases.map(async (use) => (await step(use)).feedbackChecks?.(use.with as never) ?? []),
  );
  const last = asked.findLast((names) => names.length > 0) ?? [];
  const caveats: string[] = [];
  for (const name of new Set(asked.flat())) {
    const order = { name, change: oracle, feedback: true, evidence: evidence.within(`checks/${name}/until`) };
    const report = await runCheck(runtime, cell, order);
    const check = `The "until" check ${name}`;
    if (report.obstacle) {
      caveats.push(`${check} cannot run ${oracle ? 'with the oracle' : 'at base'}. ${report.obstacle.detail}`);
    } else if (oracle && last.includes(name) && !judge(report, null).green) {
      caveats.push(`${check} is red with the oracle, so a correct solution can stall or meet the deadline.`);
    }
  }
  return caveats;
}

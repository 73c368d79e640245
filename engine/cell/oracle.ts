import type { Runtime } from '../attempt/attempt.js';
import { runCheck } from '../attempt/check.js';
import { judge } from '../checks/expectation.js';
import { type Diffs, inMemory } from '../git/baseline.js';
import type { Evidence } from '../receipts/store.js';
import { type CheckableCell, type PreparedCell, protectionOf } from '../workspace/prepared-cell.js';
import { using } from '../workspace/workspaces.js';

/* The oracle stands for a correct solution, so it must reach the checks in the same way as an agent's work does. */

/**
 * Makes the oracle's edits in a workspace, and captures them. `lost` says which of them no capture can keep, for a
 * rejection to quote.
 */
export async function captureOracle({ study, workspaces }: Runtime, cell: CheckableCell, patch: Buffer) {
  const { baseline } = await workspaces.startTree(cell);
  const protection = protectionOf(study.cell(cell.id), cell);
  const edits = await baseline.adopt(patch, protection);
  const oracle: Diffs<Buffer> = await using(workspaces.create(cell), async (tree) => {
    const stamp = baseline.stamp(tree.path);
    await baseline.apply(tree.path, edits.full);
    return inMemory(await baseline.capture(tree.path, { stamp, ...protection }));
  });
  const kept = new Set([...oracle.changed, ...edits.protected]);
  const [path] = edits.changed.filter((name) => !kept.has(name));
  return { oracle, lost: path && `The oracle's change to ${path} is one that no agent's work can carry.` };
}

/**
 * `manifests` seem to gain something that only the hidden tests use, and that does not come with them. If the oracle
 * fails without those changes, so would every correct solution. Returns the reason, or null.
 */
export async function whyTestsNeedOracle(
  runtime: Runtime,
  cell: PreparedCell,
  manifests: string[],
  evidence: Evidence,
) {
  if (manifests.length === 0 || !cell.oracle || !cell.expectation) return null;
  const { baseline } = await runtime.workspaces.startTree(cell);
  const { hidden = [], ...protection } = protectionOf(runtime.study.cell(cell.id), cell);
  const patch = runtime.recorder.store.read(cell.oracle.patch);
  const change = await baseline.adopt(patch, { ...protection, hidden: [...hidden, ...manifests] });
  const run = { name: 'acceptance', change, evidence: evidence.within('checks/acceptance/without-manifests') };
  if (judge(await runCheck(runtime, cell, run), cell.expectation).green) return null;
  return (
    `The hidden tests need what the oracle adds to ${manifests.join(', ')} for them, which no agent could know. ` +
    'List that file in "fixtures", or install the dependency in "setup".'
  );
}

import { isUtf8 } from 'node:buffer';
import { listOf } from '../../base/text.js';
import { type RunState, trialKey } from '../../receipts/state.js';
import type { Store } from '../../receipts/store.js';
import type { TrialResult } from '../../scoring/results/trial-schema.js';
import type { Exported } from './types.js';

/** One line for each trial that has a verdict on its work. A fault's empty line would count as the agent's failure. */
export function toPredictions(store: Store, state: RunState, trials: TrialResult[], diff: 'source' | 'full'): Exported {
  const noted = new Map<string, string[]>();
  const note = (what: string, cell: string) => noted.set(what, [...(noted.get(what) ?? []), cell]);
  const lines = trials.flatMap((trial) => {
    const { cell, arm, outcome, reason } = trial;
    const captured = state.trials.get(trialKey(trial))?.attempts.at(-1)?.captured;
    if (!captured || !['passed', 'failed', 'scored'].includes(outcome)) {
      note(`Left out, since the outcome is ${outcome}`, cell);
      return [];
    }
    // A patch that did not apply was never split. Of one with a secret, only the redacted copy may leave.
    const { path, sha256, withheld } = captured[captured.unappliable === undefined ? diff : 'full'];
    const patch = store.read({ path, sha256 });
    if (!isUtf8(patch)) {
      note('Left out, since JSON cannot hold a diff that is not UTF-8', cell);
      return [];
    }
    if (withheld) note('A secret is redacted, so the patch is not the one that was graded', cell);
    if (outcome === 'failed' && reason !== 'tests' && patch.length > 0)
      note(`Failed here as ${reason}, which a grader of the patch alone cannot see`, cell);
    return `${JSON.stringify({ instance_id: cell, model_name_or_path: arm, model_patch: patch.toString() })}\n`;
  });
  const notes = [...noted].map(([what, cells]) => `${what}: ${listOf(cells)}.`);
  return { text: lines.join(''), trials: lines.length, notes };
}

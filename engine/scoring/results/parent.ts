import { type Static, Type } from '@sinclair/typebox';
import { canonical } from '../../base/json.js';
import { Closed } from '../../base/shape.js';
import { type Ancestor, Parent, Standing } from '../../receipts/judgement.js';
import { trialKey } from '../../receipts/state.js';
import { Text } from './fields.js';
import type { TrialResult } from './trial-schema.js';

export const ParentResult = Closed({
  ...Type.Omit(Parent, ['trials', 'amendments']).properties,
  root: Type.String({ description: "Its folder's name. Its results are kept as `parent/results.json`." }),
  moved: Type.Array(Closed({ trial: Text, before: Standing, after: Type.Union([Standing, Type.Null()]) }), {
    description: 'Trials whose outcome or score changed. `after` is null for one that is no longer in the run.',
  }),
});
export type ParentResult = Static<typeof ParentResult>;

export const standingOf = ({ outcome, reason, score }: TrialResult): Standing => ({
  outcome,
  reason,
  score: score && { total: score.total, range: score.range, estimated: score.estimated },
});

/** Every run that this one descends from, oldest first. A second regrade must not hide what the first one changed. */
export function lineageOf(parent: ParentResult | null): Ancestor[] {
  if (!parent) return [];
  const { earlier, run, root, answer, changes } = parent;
  return [...earlier, { run, root, answer, changes }];
}

export function parentResult(
  { trials: before, amendments: _, root, ...parent }: Parent,
  trials: TrialResult[],
): ParentResult {
  const now = new Map(trials.map((trial) => [trialKey(trial), standingOf(trial)]));
  const moved = Object.entries(before)
    .map(([trial, standing]) => ({ trial, before: standing, after: now.get(trial) ?? null }))
    .filter((pair) => canonical(pair.before) !== canonical(pair.after));
  return { ...parent, root: root.slice(root.lastIndexOf('/') + 1), moved };
}

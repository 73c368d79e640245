import { type Static, Type } from '@sinclair/typebox';
import { Closed } from '../../base/shape.js';
import { RECEIPT_DATA } from '../../receipts/receipt.js';
import type { RunState } from '../../receipts/state.js';
import { Count, Text } from './fields.js';
import { groupBy } from './group.js';

export const ReusedRun = Closed({
  ...RECEIPT_DATA.reused.properties.from.properties,
  trials: Count,
  arms: Type.Array(Text),
  /** When those trials ran. */
  from: Text,
  to: Text,
});
export type ReusedRun = Static<typeof ReusedRun>;

export function reusedRuns(state: RunState): ReusedRun[] {
  const taken = [...state.trials.values()].flatMap(({ reused, arm, attempts }) =>
    reused ? { reused, arm, attempts } : [],
  );
  return [...groupBy(taken, ({ reused }) => reused.run).values()].flatMap((group) => {
    const times = group.flatMap(({ attempts }) => attempts.map(({ startedAt }) => startedAt)).sort();
    const arms = [...new Set(group.map(({ arm }) => arm))].sort();
    return group[0]
      ? { ...group[0].reused, trials: group.length, arms, from: times[0] ?? '', to: times.at(-1) ?? '' }
      : [];
  });
}

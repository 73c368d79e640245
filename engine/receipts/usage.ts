import { addUsage, type Call, LEAD } from '../adapters/usage.js';
import { groupBy } from '../base/lists.js';
import type { CallGroup, Turn } from './data.js';

/** Past these a receipt would grow with the agent's output. Further calls share a row. With more groups, only the sum is kept. */
const MOST_ROWS = 2000;
const MOST_GROUPS = 200;

/** Calls in the compact form of a receipt. */
export function groupCalls(calls: Call[]): CallGroup[] {
  return [...groupBy(calls, ({ model, role = LEAD }) => JSON.stringify([model, role])).values()].map((group) => {
    const { model, role = LEAD } = group[0] ?? {};
    const rows = [...group.slice(0, MOST_ROWS), addUsage(group.slice(MOST_ROWS)).usage ?? []].flat();
    return {
      ...(model === undefined ? {} : { model }),
      role,
      count: group.some(({ summed }) => summed) ? null : group.length,
      cost: group.some(({ cost }) => cost === null) ? null : (addUsage(group).usage?.cost ?? null),
      tokens: rows.map(({ input, cacheRead, cacheWrite, output }) => [input, cacheRead, cacheWrite, output]),
    };
  });
}

/** What a turn's receipt says of its calls. `whole`: the agent lived to account for every one. */
export function meterCalls(calls: Call[], whole: boolean): Pick<Turn, 'usage' | 'partial' | 'byModel' | 'calls'> {
  const { usage, partial } = addUsage(calls);
  if (usage === null) return { usage, partial: false };
  const unreadable = calls.some((call) => call.input !== null && (call.cacheRead === null || call.cacheWrite === null));
  const total = { usage, partial: partial || unreadable || !whole };
  const groups = groupCalls(calls);
  if (groups.length > MOST_GROUPS) return total;
  if (groups.every(({ model }) => model === undefined)) return { ...total, calls: groups };
  const split = [...groupBy(calls, ({ model }) => model ?? 'unknown')].map(([model, of]) => [
    model,
    addUsage(of).usage,
  ]);
  return { ...total, calls: groups, byModel: Object.fromEntries(split) };
}

/** A turn's calls. Where only sums were kept, as release 0.1.0 did, they count as the lead's, and their number is null. */
export function callsOf({ calls, byModel, usage, model }: Pick<Turn, 'calls' | 'byModel' | 'usage' | 'model'>) {
  if (calls) return calls;
  const sums = byModel ? Object.entries(byModel).map(([name, part]) => ({ ...part, model: name })) : [];
  if (!byModel && usage) return groupCalls([{ ...usage, model, summed: true }]);
  return groupCalls(sums.map((sum) => ({ ...sum, summed: true })));
}

const BUCKETS = ['input', 'cacheRead', 'cacheWrite', 'output'] as const;
const KEYS = [...BUCKETS, 'cost'] as const;

/** Disjoint token buckets, and US dollars. Null is unknown. */
export type Usage = Record<(typeof KEYS)[number], number | null>;

/** The role of a call that names none, and that of the calls of a CLI's sub-agents. */
export const LEAD = 'lead';
export const SUBAGENT = 'subagent';

/** One request to a model. With `summed`, it stands for an unknown number of them. */
export type Call = Usage & { model?: string; role?: string; at?: string; summed?: true };

/** Adds what is known. `partial` says that some part of a known sum was not. */
export function addUsage(list: Usage[]): { usage: Usage | null; partial: boolean } {
  const usage: Usage = { input: null, cacheRead: null, cacheWrite: null, output: null, cost: null };
  let partial = false;
  for (const key of KEYS) {
    const known = list.flatMap((part) => part[key] ?? []);
    if (known.length === 0) continue;
    usage[key] = known.reduce((sum, value) => sum + value, 0);
    partial ||= known.length < list.length;
  }
  return { usage: list.length > 0 ? usage : null, partial };
}

export const tokensIn = (usage: Usage | null): number => BUCKETS.reduce((sum, key) => sum + (usage?.[key] ?? 0), 0);

/** The tokens of `all` that `parts` do not account for. */
export function remainder(all: Usage, parts: Usage[]): Usage {
  const known = addUsage(parts).usage;
  const rest = (key: keyof Usage) => (all[key] === null ? null : Math.max(0, all[key] - (known?.[key] ?? 0)));
  const [input, cacheRead, cacheWrite, output] = [rest('input'), rest('cacheRead'), rest('cacheWrite'), rest('output')];
  return { input, cacheRead, cacheWrite, output, cost: null };
}

/**
 * Makes one model's calls add up to the total that the CLI printed, which the agent cannot edit. Tokens that no call
 * explains go to one more line, of `role`. Calls that claim more than the total are not believed.
 */
export function fitToTotal(calls: Call[], total: Usage & { model: string }, role: string): Call[] {
  const sum = addUsage(calls).usage;
  const believed = BUCKETS.every((key) => (sum?.[key] ?? 0) <= (total[key] ?? 0)) ? calls : [];
  const rest = remainder(total, believed);
  const all: Call[] = tokensIn(rest) > 0 ? [...believed, { ...rest, role, summed: true }] : believed;
  return all.map((call) => ({ ...call, model: total.model }));
}

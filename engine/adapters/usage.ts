/** Disjoint token buckets, and US dollars. Null is unknown. */
export type Usage = Record<(typeof KEYS)[number], number | null>;

const KEYS = ['input', 'cacheRead', 'cacheWrite', 'output', 'cost'] as const;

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

/** Adds up the requests of one turn, for each model. */
export class Tally {
  readonly #byModel = new Map<string, Usage[]>();

  add(model: string | undefined, usage: Usage): void {
    const name = model ?? 'unknown';
    this.#byModel.set(name, [...(this.#byModel.get(name) ?? []), usage]);
  }

  /** `whole`: the CLI lived to account for every request. */
  total(whole: boolean): { usage: Usage | null; partial: boolean; byModel?: Record<string, Usage> } {
    const { usage, partial } = addUsage([...this.#byModel.values()].flat());
    if (usage === null) return { usage, partial: false };
    const split = [...this.#byModel].map(([model, list]) => [model, addUsage(list).usage]);
    return { usage, partial: partial || !whole, byModel: Object.fromEntries(split) };
  }
}

export const tokensIn = (usage: Usage | null): number =>
  (usage?.input ?? 0) + (usage?.cacheRead ?? 0) + (usage?.cacheWrite ?? 0) + (usage?.output ?? 0);

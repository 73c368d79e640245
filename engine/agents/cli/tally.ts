import type { Usage } from '../../receipts/data.js';
import { addUsage } from '../../receipts/usage.js';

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

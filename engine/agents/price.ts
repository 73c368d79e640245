import { readFileSync } from 'node:fs';
import { mapValues } from '../base/json.js';
import { packageFile } from '../base/package.js';
import type { CallGroup, TablePrice, Turn, Usage } from '../receipts/data.js';
import { callsOf } from '../receipts/usage.js';
import type { Price, Seat } from '../spec/types.js';

/** In a root: the date of its prices, and those of the models that its arms name. */
export const PRICES = 'study/prices.json';
const LIBRARY = '@pydantic/genai-prices';

export interface FrozenPrices {
  date: string;
  /** Null for a model that the table does not have. */
  models: Record<string, TablePrice | null>;
}

/** Null if a bucket is unknown. A cache bucket with no price of its own costs as much as input. */
export function costAt(price: Price, { input, cacheRead, cacheWrite, output }: Omit<Usage, 'cost'>): number | null {
  if (input === null || cacheRead === null || cacheWrite === null || output === null) return null;
  const cached = cacheRead * (price.cacheRead ?? price.input) + cacheWrite * (price.cacheWrite ?? price.input);
  return (input * price.input + cached + output * price.output) / 1e6;
}

/** A model's list price on a date. The table is bundled, so no network is used. `openai/gpt-5` names its provider. */
async function lookUp(model: string, date: string): Promise<TablePrice | null> {
  const { calcPrice } = await import('@pydantic/genai-prices');
  const [, providerId, name = model] = /^([^/]+)\/(.+)$/.exec(model) ?? [];
  const found = calcPrice({}, name, { providerId, timestamp: new Date(date) });
  if (!found) return null;
  const { input_mtok, cache_read_mtok, cache_write_mtok, output_mtok } = found.model_price;
  if (input_mtok === undefined || output_mtok === undefined) return null;

  const rates = [input_mtok, cache_read_mtok ?? input_mtok, cache_write_mtok ?? input_mtok, output_mtok].map((rate) =>
    typeof rate === 'number' ? { base: rate, tiers: [] } : rate,
  );
  const ratesAbove = (tokens: number) => {
    const [input = 0, cacheRead = 0, cacheWrite = 0, output = 0] = rates.map(
      ({ base, tiers }) =>
        tiers.filter(({ start }) => start <= tokens).sort((a, b) => b.start - a.start)[0]?.price ?? base,
    );
    return { input, cacheRead, cacheWrite, output };
  };
  const starts = [...new Set(rates.flatMap(({ tiers }) => tiers.map(({ start }) => start)))].sort((a, b) => a - b);
  const version = JSON.parse(readFileSync(packageFile('package.json'), 'utf8')).dependencies?.[LIBRARY] ?? '';
  return {
    model,
    listedAs: `${found.provider.id}/${found.model.id}`,
    ...ratesAbove(-1),
    tiers: starts.map((above) => ({ above, ...ratesAbove(above) })),
    date: date.slice(0, 10),
    source: `${LIBRARY} ${version}`.trim(),
  };
}

export async function freezePrices(seats: Seat[], date: string): Promise<FrozenPrices> {
  const names = new Set(seats.flatMap(({ model, price }) => (model === undefined || price ? [] : model)));
  const entries = await Promise.all([...names].map(async (model) => [model, await lookUp(model, date)] as const));
  return { date, models: Object.fromEntries(entries) };
}

/** The prices of one run. A model that only a CLI names, such as a sub-agent's, is looked up for the same date. */
export class PriceTable {
  readonly #date: string;
  readonly #models: Map<string, TablePrice | null>;

  constructor({ date, models }: FrozenPrices) {
    this.#date = date;
    this.#models = new Map(Object.entries(models));
  }

  async of(model: string): Promise<TablePrice | null> {
    if (!this.#models.has(model)) this.#models.set(model, await lookUp(model, this.#date));
    return this.#models.get(model) ?? null;
  }
}

function tokensOf([input = null, cacheRead = null, cacheWrite = null, output = null]: (number | null)[]) {
  return { input, cacheRead, cacheWrite, output };
}

const contextOf = (row: (number | null)[]) => (row[0] ?? 0) + (row[1] ?? 0) + (row[2] ?? 0);
const isPerCall = ({ count, tokens }: CallGroup) => count === tokens.length;

function totalOf(costs: (number | null)[]): number | null {
  return costs.includes(null) ? null : (costs as number[]).reduce((total, cost) => total + cost, 0);
}

/** A tier depends on what one request read. Where only a sum of requests is known, the lowest tier applies. */
function costOf(group: CallGroup, price: Price & Partial<TablePrice>): number | null {
  const tiers = isPerCall(group) ? (price.tiers ?? []) : [];
  return totalOf(
    group.tokens.map((row) => costAt(tiers.findLast(({ above }) => contextOf(row) > above) ?? price, tokensOf(row))),
  );
}

type Metered = Pick<Turn, 'usage' | 'byModel' | 'calls' | 'model'>;
type Priced = Pick<Turn, 'usage' | 'byModel' | 'calls' | 'costSource' | 'prices' | 'lowestTier'>;

/**
 * Gives usage its cost. The seat's own `price` comes first, since a CLI may price a model that it does not know. Then
 * comes the agent's own figure, and then the table. One model that the table lacks leaves the whole cost unknown.
 */
export async function priceUsage(seat: Seat, metered: Metered, table?: PriceTable): Promise<Priced> {
  const { usage, byModel, calls } = metered;
  const { price } = seat;
  const cost = usage && price ? costAt(price, usage) : null;
  if (usage && price && cost !== null) {
    return {
      usage: { ...usage, cost },
      byModel: byModel && mapValues(byModel, (part) => ({ ...part, cost: costAt(price, part) })),
      calls: calls?.map((group) => ({ ...group, cost: costOf(group, price) })),
      costSource: 'price',
    };
  }
  if (usage?.cost != null) return { usage, byModel, calls, costSource: seat.agent === 'command' ? 'agent' : 'cli' };
  const listed = usage && table && !price && (await fromTable(metered, metered.model ?? seat.model, table));
  return listed || { usage, byModel, calls, costSource: null };
}

async function fromTable(metered: Metered, named: string | undefined, table: PriceTable): Promise<Priced | null> {
  const prices = new Set<TablePrice>();
  const groups: CallGroup[] = [];
  let lowestTier: true | undefined;
  for (const group of callsOf(metered)) {
    const model = group.model ?? named;
    const price = model === undefined ? null : await table.of(model);
    if (!price) return null;
    prices.add(price);
    groups.push({ ...group, cost: costOf(group, price) });
    const lowest = price.tiers[0]?.above ?? Infinity;
    if (!isPerCall(group) && group.tokens.some((row) => contextOf(row) > lowest)) lowestTier = true;
  }
  const costIn = (some: CallGroup[]) => (some.length === 0 ? null : totalOf(some.map(({ cost }) => cost)));
  const cost = costIn(groups);
  if (cost === null || !metered.usage) return null;
  const costOfModel = (name: string) => costIn(groups.filter(({ model = 'unknown' }) => model === name));
  return {
    usage: { ...metered.usage, cost },
    byModel: metered.byModel && mapValues(metered.byModel, (part, name) => ({ ...part, cost: costOfModel(name) })),
    calls: metered.calls && groups,
    costSource: 'table',
    prices: [...prices],
    lowestTier,
  };
}

import type { Static } from '@sinclair/typebox';
import { canonical } from '../base/json.js';
import { distinct } from '../base/lists.js';
import { Closed, MapOf, Nullable, OneOf } from '../base/shape.js';
import { type TablePrice, type Turn, Usage } from '../receipts/data.js';
import { type AttemptState, armTurnsOf, type RunState } from '../receipts/state.js';
import { amount, flag } from './results/fields.js';
import { sum } from './statistics/rates.js';

export const Metering = Closed({
  partial: flag('More was used than a figure in `usage` shows.'),
  tokensKnown: flag('Every turn reported all its tokens.'),
  costKnown: flag('Every turn has its whole cost.'),
  costSource: Nullable(OneOf(['agent', 'cli', 'price', 'table', 'mixed'])),
  byModel: MapOf(Usage),
  byRole: MapOf(Usage, { description: 'By the `role` of each call, such as `lead`, `subagent` or `worker`.' }),
  cachedShare: amount('Of the tokens that the model read, the share that came from the cache.'),
  contextTokens: amount('How full the context was after the last turn. It is not usage.'),
});
export type Metering = Static<typeof Metering>;

export const metered = { usage: Nullable(Usage), metering: Metering };

export const Oversight = Nullable(Closed(metered), {
  description: "What reviewers and judges used, apart from the arm's usage. Null if there were none.",
});

/** What was used in one turn, or between two. */
export type Spending = Pick<
  Turn,
  'usage' | 'partial' | 'costSource' | 'byModel' | 'calls' | 'model' | 'contextTokens' | 'prices' | 'lowestTier'
> & {
  step?: string | null;
  ending?: Turn['ending'];
  whole?: boolean;
};

/** All that the arm used in an attempt. */
export const spendingOf = (attempt: AttemptState): Spending[] => [...armTurnsOf(attempt), ...attempt.used];

/** The sum of what is known, or null if nothing is. */
export function sumKnown(values: readonly (number | null)[]): number | null {
  const known = values.filter((value) => value !== null);
  return known.length === 0 ? null : sum(known);
}

/** Bucket by bucket, the sum of what is known. `meter` says whether that is all. */
export function sumUsage(list: readonly (Usage | null)[]): Usage | null {
  const known = list.filter((usage) => usage !== null);
  if (known.length === 0) return null;
  const total = (key: keyof Usage) => sumKnown(known.map((usage) => usage[key]));
  const cost = total('cost');
  return {
    input: total('input'),
    cacheRead: total('cacheRead'),
    cacheWrite: total('cacheWrite'),
    output: total('output'),
    // Ten turns of $0.10 must reach a cap of $1, which their binary sum falls short of.
    cost: cost === null ? null : Number(cost.toFixed(10)),
  };
}

export const tokensOf = (usage: Usage | null): number | null =>
  usage && sumKnown([usage.input, usage.cacheRead, usage.cacheWrite, usage.output]);

/** Many providers have no cache buckets to report, so only input and output are required. */
const hasTokens = ({ usage, partial }: Spending) => !partial && usage?.input != null && usage.output !== null;
const hasCost = ({ usage, partial }: Spending) => !partial && usage?.cost != null;

export interface Metered {
  usage: Usage | null;
  metering: Metering;
}

/** What some turns used. `openTurns` started and never ended, so they used an unknown amount more. */
export function meter(turns: readonly Spending[], openTurns = 0): Metered {
  const usage = sumUsage(turns.map((turn) => turn.usage));
  const tokensKnown = openTurns === 0 && turns.every(hasTokens);
  const costKnown = openTurns === 0 && turns.every(hasCost);
  const sources = distinct(turns.flatMap((turn) => turn.costSource ?? []));
  return {
    usage,
    metering: {
      partial: (tokensOf(usage) !== null && !tokensKnown) || (usage?.cost != null && !costKnown),
      tokensKnown,
      costKnown,
      costSource: sources.length > 1 ? 'mixed' : (sources[0] ?? null),
      byModel: totalsOf(turns.flatMap(byModel)),
      byRole: totalsOf(turns.flatMap(byRole)),
      cachedShare: cachedShare(usage),
      contextTokens: turns.findLast((turn) => turn.contextTokens !== undefined)?.contextTokens ?? null,
    },
  };
}

/** The arm's own usage, that of its services and workers included. */
export const meterArm = (attempts: readonly AttemptState[]): Metered =>
  meter(attempts.flatMap(spendingOf), sum(attempts.map((attempt) => attempt.openTurns - attempt.openConsults)));

/** Reviewers' and judges' turns: the study pays for them, but they are not the arm's. Null if there were none. */
export function meterOversight(attempts: readonly AttemptState[]): Metered | null {
  const turns = attempts.flatMap((attempt) => attempt.turns.filter((turn) => turn.role !== 'arm'));
  const open = sum(attempts.map((attempt) => attempt.openConsults));
  return turns.length + open === 0 ? null : meter(turns, open);
}

const paidFor = ({ turns, carriedTurns, used }: AttemptState): Spending[] => [
  ...turns.slice(carriedTurns),
  ...used.filter(({ paid }) => paid),
];

/** Every turn of every role, in an order that does not depend on which trial ended first. */
export function meterRun(state: RunState): Metered {
  const trials = [...state.trials.keys()].sort().flatMap((key) => state.trials.get(key) ?? []);
  // Reused work was paid for by its own run.
  return meter(
    trials.flatMap(({ attempts }) => attempts.flatMap(paidFor)),
    sum(trials.flatMap(({ attempts, reused }) => attempts.map((one) => (reused ? one.openConsults : one.openTurns)))),
  );
}

/** The list prices that any cost in the results rests on, and whether one may have been applied at too low a tier. */
export function listPricesOf(state: RunState): { prices: TablePrice[]; lowestTier: boolean } {
  const all = [...state.trials.values()].flatMap(({ attempts }) =>
    attempts.flatMap(({ turns, used }): Spending[] => [...turns, ...used]),
  );
  const prices = new Map(all.flatMap(({ prices = [] }) => prices.map((price) => [canonical(price), price] as const)));
  return {
    prices: [...prices].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, price]) => price),
    lowestTier: all.some(({ lowestTier }) => lowestTier),
  };
}

type Share = [name: string, usage: Usage];

const byModel = (turn: Spending): Share[] =>
  Object.entries(turn.byModel ?? (turn.model !== undefined && turn.usage ? { [turn.model]: turn.usage } : {}));

const byRole = ({ calls = [] }: Spending): Share[] =>
  calls.map(({ role, cost, tokens }) => {
    const total = (bucket: number) => sumKnown(tokens.map((row) => row[bucket] ?? null));
    return [role, { input: total(0), cacheRead: total(1), cacheWrite: total(2), output: total(3), cost }];
  });

function totalsOf(shares: Share[]): Record<string, Usage> {
  const totals = new Map<string, Usage>();
  for (const [name, usage] of shares) totals.set(name, sumUsage([totals.get(name) ?? null, usage]) ?? usage);
  return Object.fromEntries([...totals].sort(([a], [b]) => (a < b ? -1 : 1)));
}

function cachedShare(usage: Usage | null): number | null {
  if (usage === null || usage.cacheRead === null || usage.input === null) return null;
  const read = usage.input + usage.cacheRead + (usage.cacheWrite ?? 0);
  return read === 0 ? null : usage.cacheRead / read;
}

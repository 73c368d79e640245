import { costAt, PriceTable } from '../agents/price.js';
import { now } from '../base/time.js';
import type { TrialId } from '../receipts/state.js';
import { challengersOf, seededOrder } from '../scoring/decision/cells.js';
import { type Chances, cellsToAdopt, chancesAt } from '../scoring/statistics/power.js';
import { mean, sum } from '../scoring/statistics/rates.js';
import type { Arm, Decide, Spec } from '../spec/types.js';
import { type Selection, trialsInOrder } from './plan.js';
import type { Reuse } from './reuse.js';

/* What a run is likely to cost, and how likely it is to reach a decision. */

/** What a trial is taken to use until one has been measured. */
const ASSUMED_USAGE = { input: 100_000, cacheRead: 900_000, cacheWrite: 0, output: 15_000 };

export interface TrialCost {
  /** Null if the arm has neither a price nor a measured trial. */
  cost: number | null;
  /** How many reused trials it is the mean of. With none, it is the price of `ASSUMED_USAGE`. */
  measured: number;
}

export interface Forecast {
  /** For each arm whose agent has to run. */
  trialCosts: Record<string, TrialCost>;
  /** Of every trial that is not reused, without retries, reviewers and judges. */
  cost: number | null;
  /** Null without `decide`, and if the run leaves out the baseline or every challenger. */
  decision: {
    baseline: string;
    challengers: string[];
    /** For each challenger, at several true gaps. `cost` is the whole run's, if they all have that gap. */
    chances: (Chances & { cost: number | null })[];
    /** About how many planned cells would adopt a challenger with this gap four times in five. */
    enough: { gap: number; cells: number };
  } | null;
}

async function trialCostOf(arm: Arm, measured: number[], table: PriceTable): Promise<TrialCost> {
  if (measured.length > 0) return { cost: mean(measured), measured: measured.length };
  const price = arm.price ?? (arm.model === undefined ? null : await table.of(arm.model));
  return { cost: price && costAt(price, ASSUMED_USAGE), measured: 0 };
}

/** From a gap that must not be adopted to one that should be. */
const gapsFor = ({ margin }: Decide): number[] =>
  margin === null ? [-0.1, 0, 0.05, 0.1, 0.2] : [-2, -1, -0.5, 0, 1].map((times) => times * margin);

export async function forecastRun(
  spec: Spec,
  plan: Selection & { paying: string[] },
  reuse?: Reuse,
): Promise<Forecast> {
  const { decide, repeats } = spec;
  const cells = seededOrder(plan.cells, decide?.seed ?? 0);
  const trialsOf = (arm: string, count: number): TrialId[] => [
    ...trialsInOrder({ cells: cells.slice(0, Math.round(count)), arms: [arm] }, repeats),
  ];
  const table = new PriceTable({ date: now(), models: {} });
  const trialCosts = new Map<string, TrialCost>();
  for (const arm of plan.paying) {
    const measured = trialsOf(arm, cells.length).flatMap((id) => reuse?.costOf(id) ?? []);
    trialCosts.set(arm, await trialCostOf(spec.arms[arm] as Arm, measured, table));
  }
  const costOf = (cellsOf: (arm: string) => number): number | null => {
    const costs = [...trialCosts].map(([arm, { cost }]) =>
      cost === null ? null : cost * trialsOf(arm, cellsOf(arm)).filter((id) => !reuse?.has(id)).length,
    );
    return costs.includes(null) ? null : sum(costs as number[]);
  };
  const whole = { trialCosts: Object.fromEntries(trialCosts), cost: costOf(() => cells.length) };

  const all = decide ? challengersOf(spec, decide) : [];
  const challengers = all.filter((name) => plan.arms.includes(name));
  if (!decide || challengers.length === 0 || !plan.arms.includes(decide.baseline)) return { ...whole, decision: null };
  const { baseline, goal, margin, stop } = decide;
  const rule = { goal, margin, cells: cells.length, challengers: all.length };
  const chances = gapsFor(decide)
    .filter((gap) => gap >= -1)
    .map((gap) => chancesAt(gap, rule, repeats, challengers.length))
    .map((at) => (stop === 'never' ? { ...at, cells: cells.length, baselineCells: cells.length } : at))
    .map((at) => ({ ...at, cost: costOf((arm) => (arm === baseline ? at.baselineCells : at.cells)) }));
  const gap = margin === null ? 0.1 : 0;
  const enough = { gap, cells: cellsToAdopt(gap, rule, repeats) };
  return { ...whole, decision: { baseline, challengers, chances, enough } };
}

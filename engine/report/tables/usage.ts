import { groupBy } from '../../base/lists.js';
import { listOf } from '../../base/text.js';
import type { Footprint, Usage } from '../../receipts/data.js';
import { armsOf, type NamedArm } from '../../scoring/results/arms.js';
import type { Results } from '../../scoring/results/schema.js';
import { isFinished, MEASURE_NOUNS, type Means, namesIn } from '../../scoring/results/tallies.js';
import { mean } from '../../scoring/statistics/rates.js';
import { tokensOf } from '../../scoring/usage.js';
import { atLeast, duration, footprintFigure, money, NONE, percent, tokens, totalCost, totalTokens } from '../format.js';
import { type Column, type Table, tableOf } from '../table.js';
import { armColumn, titleOf } from './arms.js';

const COST_SOURCES = {
  agent: "the agent's own account",
  cli: 'the CLI',
  price: "the arm's price",
  table: 'list prices',
  mixed: 'several',
};

export const isLive = (arm: NamedArm): boolean => arm.kind === 'cli' || arm.kind === 'scripted';

/** A recorded arm has usage if it has a transcript. */
const isMetered = (arm: NamedArm): boolean => isLive(arm) || arm.ledger.usage !== null;

const meteredArms = (results: Results) => armsOf(results).filter((arm) => isMetered(arm) && arm.ledger.attempts > 0);

function meanOf(key: Means['partial'][number], show: (value: number | null) => string) {
  return (arm: NamedArm) =>
    isMetered(arm) ? `${show(arm.mean[key])}${arm.mean.partial.includes(key) ? ' (partial)' : ''}` : '';
}

export const meanEntries = {
  tokens: meanOf('tokens', tokens),
  seconds: meanOf('seconds', duration),
  cost: meanOf('cost', money),
};

const costPerPass = (arm: NamedArm): string =>
  arm.passed === 0 ? NONE : atLeast(money(arm.costPerPass), arm.mean.partial.includes('cost'));

export const meansTable = (results: Results): Table | null =>
  tableOf(meteredArms(results), [
    armColumn,
    ['Mean tokens', meanEntries.tokens],
    ['Mean time', meanEntries.seconds],
    ['Mean cost', meanEntries.cost],
    ['Cost per pass', (arm) => (results.scoring?.scoredOnly ? '' : costPerPass(arm))],
  ]);

export const ledgerTable = (results: Results): Table | null =>
  tableOf(meteredArms(results), [
    armColumn,
    ['Attempts', ({ ledger }) => String(ledger.attempts)],
    ['Retries', ({ ledger }) => String(ledger.retries)],
    ['Time', ({ ledger }) => duration(ledger.seconds)],
    ['Tokens', ({ ledger }) => totalTokens(ledger)],
    ['Cached', ({ ledger: { metering } }) => (metering.cachedShare === null ? '' : percent(metering.cachedShare))],
    ['Cost', ({ ledger }) => totalCost(ledger)],
    ['Source of cost', ({ ledger: { metering } }) => (metering.costSource ? COST_SOURCES[metering.costSource] : '')],
  ]);

/** The study pays for these turns, but they are not the arm's. */
export const oversightTable = (results: Results): Table | null =>
  tableOf(
    armsOf(results).flatMap((arm) => (arm.ledger.oversight ? { arm, used: arm.ledger.oversight } : [])),
    [
      ['Reviewers and judges of', ({ arm }) => titleOf(arm)],
      ['Tokens', ({ used }) => totalTokens(used)],
      ['Cost', ({ used }) => totalCost(used)],
    ],
  );

/** Usage by model or by role, for the arms that have more than one. */
export function splitTable(results: Results, by: 'Model' | 'Role'): Table | null {
  const rows = meteredArms(results).flatMap((arm) => {
    const parts = Object.entries(arm.ledger.metering[`by${by}`]);
    return parts.length > 1 ? parts.map(([name, usage]) => ({ arm, name, usage })) : [];
  });
  const bucket = (heading: string, key: keyof Usage): Column<{ usage: Usage }> => [
    heading,
    ({ usage }) => tokens(usage[key]),
  ];
  return tableOf(rows, [
    ['Arm', ({ arm }) => titleOf(arm)],
    [by, ({ name }) => name],
    bucket('Input', 'input'),
    bucket('Cache read', 'cacheRead'),
    bucket('Cache write', 'cacheWrite'),
    bucket('Output', 'output'),
    ['All tokens', ({ arm, usage }) => atLeast(tokens(tokensOf(usage)), !arm.ledger.metering.tokensKnown)],
    ['Cost', ({ usage }) => money(usage.cost)],
  ]);
}

export function budgetTable({ run: { budget, spent } }: Results): Table | null {
  const caps = [
    { name: 'Cost', cap: budget.cost, used: spent.cost, known: spent.costKnown, show: money },
    { name: 'Tokens', cap: budget.tokens, used: spent.tokens, known: spent.tokensKnown, show: tokens },
  ];
  return tableOf(
    caps.filter(({ cap }) => cap !== null),
    [
      ['Budget', ({ name }) => name],
      ['Cap', ({ cap, show }) => show(cap)],
      // Known and yet null: no turn was taken.
      ['Spent', ({ used, known, show }) => (known && used === null ? 'nothing' : atLeast(show(used), !known))],
    ],
  );
}

export const pricesTable = ({ prices }: Results): Table | null =>
  tableOf(prices, [
    ['Model', ({ model }) => model],
    ['Listed as', ({ listedAs }) => listedAs],
    ['Input', ({ input }) => `$${input}`],
    ['Cache read', ({ cacheRead }) => `$${cacheRead}`],
    ['Cache write', ({ cacheWrite }) => `$${cacheWrite}`],
    ['Output', ({ output }) => `$${output}`],
    ['Higher for a request over', ({ tiers: [lowest] }) => (lowest ? `${tokens(lowest.above)} tokens` : '')],
    ['As of', ({ date }) => date],
    ['Source', ({ source }) => source],
  ]);

/** The mean size of each arm's changes, beside that of the oracles of the same cells. */
export function footprintTable(results: Results): Table | null {
  const byArm = groupBy(results.trials.filter(isFinished), ({ arm }) => arm);
  const rows = armsOf(results).flatMap((arm) => {
    const own = byArm.get(arm.name)?.flatMap(({ footprint }) => footprint ?? []) ?? [];
    return arm.kind === 'control' || own.length === 0 ? [] : { arm, own };
  });
  const meanSize = (all: Footprint[]) => {
    const of = (key: keyof Footprint) => Number(mean(all.map((one) => one[key]))?.toFixed(1));
    return footprintFigure({ files: of('files'), added: of('added'), removed: of('removed') });
  };
  return tableOf(rows, [
    ['Arm', ({ arm }) => titleOf(arm)],
    ['Mean change', ({ own }) => meanSize(own)],
    [
      "The oracle's",
      ({ own }) => {
        const oracles = own.flatMap(({ oracle }) => oracle ?? []);
        if (oracles.length === 0) return '';
        return meanSize(oracles) + (oracles.length < own.length ? ` (for ${oracles.length} of ${own.length})` : '');
      },
    ],
  ]);
}

/** What was not measured, or only in part, for each arm. */
export function unmeasuredTable(results: Results): Table | null {
  const byArm = groupBy(results.trials, ({ arm }) => arm);
  const meansWhere = (arm: NamedArm, test: (key: Means['partial'][number]) => boolean) => {
    const keys = isLive(arm) && arm.ledger.attempts > 0 ? (['tokens', 'cost', 'seconds'] as const) : [];
    return listOf(keys.filter(test).map((key) => MEASURE_NOUNS[key]));
  };
  const gaps: Column<NamedArm>[] = [
    ['Unknown', (arm) => meansWhere(arm, (key) => arm.mean[key] === null)],
    ['Known in part', (arm) => meansWhere(arm, (key) => arm.mean.partial.includes(key))],
    ['Estimated', ({ name }) => listOf(namesIn(byArm.get(name) ?? [], 'estimate'), 10)],
    ['Unfilled', ({ name }) => listOf(namesIn(byArm.get(name) ?? [], 'unfilled'), 10)],
  ];
  const arms = armsOf(results).filter((arm) => gaps.some(([, entry]) => entry(arm)));
  return tableOf(arms, [armColumn, ...gaps]);
}

import { listOf } from '../../base/text.js';
import { groupBy } from '../../scoring/results/group.js';
import type { Results } from '../../scoring/results/schema.js';
import { namesIn } from '../../scoring/results/tallies.js';
import type { TrialResult } from '../../scoring/results/trial-schema.js';
import { type Table, tableOf } from '../table.js';
import { armsOf, type NamedArm, titleOf } from './arms.js';
import { isLive } from './usage.js';

const MEASURES = { tokens: 'tokens', cost: 'cost', seconds: 'time' } as const;
const KEYS = ['tokens', 'cost', 'seconds'] as const;

function gapsOf(arm: NamedArm, trials: TrialResult[]) {
  const keys = isLive(arm) && arm.ledger.attempts > 0 ? KEYS : [];
  const names = (test: (key: (typeof KEYS)[number]) => boolean) => keys.filter(test).map((key) => MEASURES[key]);
  return [
    names((key) => arm.mean[key] === null),
    names((key) => arm.mean[key] !== null && arm.mean.partial.includes(key)),
    namesIn(trials, 'estimate'),
    namesIn(trials, 'unfilled'),
  ];
}

/** What was not measured, or only in part, for each arm. */
export function unmeasuredTable(results: Results): Table | null {
  const byArm = groupBy(results.trials, ({ arm }) => arm);
  const rows = armsOf(results)
    .map((arm) => [titleOf(arm), ...gapsOf(arm, byArm.get(arm.name) ?? []).map((names) => listOf(names, 10))])
    .filter((row) => row.slice(1).some(Boolean));
  const head = ['Arm', 'Unknown', 'Known in part', 'Estimated', 'Unfilled'];
  return tableOf(
    rows,
    head.map((heading, column) => [heading, (row: string[]) => row[column] ?? '']),
  );
}

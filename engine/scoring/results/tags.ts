import type { Static } from '@sinclair/typebox';
import { groupBy } from '../../base/lists.js';
import { Closed, MapOf, Nullable } from '../../base/shape.js';
import type { ArmResult } from './arms.js';
import type { CellResult } from './cells.js';
import { Count, Text, texts } from './fields.js';
import { countOf, isNeeded, Means, meansOf, rated, rateFields, tallyCells } from './tallies.js';
import type { TrialResult } from './trial-schema.js';

export const TagResult = Closed({
  tag: Text,
  value: Text,
  cells: Count,
  arms: MapOf(Closed({ passed: Count, failed: Count, ...rated, mean: Means })),
  clearedBy: texts('Arms, controls aside, that passed every planned trial on these cells.'),
  cheapest: Nullable(Text, { description: 'Of `clearedBy`. Null if it is empty, or unknown costs leave it open.' }),
});
export type TagResult = Static<typeof TagResult>;

/** One entry for each value of each tag, on the cells that have trials. */
export function tagResults(
  cells: CellResult[],
  trials: TrialResult[],
  arms: Record<string, ArmResult>,
  order: string[] | null,
): TagResult[] {
  const byCell = groupBy(trials.filter(isNeeded), (trial) => trial.cell);
  const planned = new Map(cells.map(({ id, tags }) => [id, tags]));
  const uses = cells
    .filter((cell) => byCell.has(cell.id))
    .flatMap((cell) => Object.entries(cell.tags).map(([tag, value]) => ({ tag, value, cell: cell.id })));
  return [...groupBy(uses, (use) => use.tag)].flatMap(([tag, ofTag]) =>
    [...groupBy(ofTag, (use) => use.value)].map(([value, members]) => {
      const tagged = members.flatMap((member) => byCell.get(member.cell) ?? []);
      return {
        tag,
        value,
        cells: members.length,
        ...standings(tagged, arms, order?.filter((cell) => planned.get(cell)?.[tag] === value) ?? null),
      };
    }),
  );
}

function standings(trials: TrialResult[], arms: Record<string, ArmResult>, order: string[] | null) {
  const entries = [...groupBy(trials, (trial) => trial.arm)].map(([name, own]) => {
    const counts = { passed: countOf(own, 'passed'), failed: countOf(own, 'failed') };
    const standing = { ...counts, ...rateFields(tallyCells(own), order), mean: meansOf(own) };
    return { name, standing, clears: arms[name]?.kind !== 'control' && counts.passed === own.length };
  });
  const clearing = entries.filter((entry) => entry.clears);
  return {
    arms: Object.fromEntries(entries.map(({ name, standing }) => [name, standing])),
    clearedBy: clearing.map((entry) => entry.name),
    cheapest: cheapestOf(clearing.map(({ name, standing }) => ({ name, mean: standing.mean }))),
  };
}

/** An arm of unknown cost might be the cheapest, so it leaves the question open unless it has no rival. */
function cheapestOf(arms: { name: string; mean: Means }[]): string | null {
  if (arms.length > 1 && arms.some(({ mean }) => mean.cost === null || mean.partial.includes('cost'))) return null;
  return arms.toSorted((a, b) => (a.mean.cost ?? 0) - (b.mean.cost ?? 0))[0]?.name ?? null;
}

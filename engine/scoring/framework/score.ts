import { groupBy } from '../../base/lists.js';
import { CRITERION_KINDS, criteriaOf, isScoredOnly, JUDGE_ROLES, type PlacedCriterion } from '../../spec/scoring.js';
import type { Seat, Spec } from '../../spec/types.js';
import { sum, sumOfAll } from '../statistics/rates.js';
import { type Grounds, scoreCriterion } from './criteria.js';
import type { ArmScore, Framework, Score, SeatResult } from './schema.js';

export function scoreOf(criteria: PlacedCriterion[], grounds: Grounds): Score {
  const scored = criteria.map((criterion) => ({ criterion, score: scoreCriterion(criterion, grounds) }));
  const pointsOf = (part: typeof scored) => sumOfAll(part.map(({ score }) => score.points));
  const categories = [...groupBy(scored, ({ criterion }) => criterion.category)];
  return {
    total: pointsOf(scored),
    range: [sum(scored.map(({ score }) => score.range[0])), sum(scored.map(({ score }) => score.range[1]))],
    estimated: scored.some(({ score }) => score.state === 'estimate'),
    categories: Object.fromEntries(categories.map(([name, part]) => [name, pointsOf(part)])),
    criteria: Object.fromEntries(scored.map(({ criterion, score }) => [criterion.id, score])),
  };
}

/** As with rates, the cell is the unit. Null if no trial has a score. */
export function armScoreOf(trials: { cell: string; score: Score | null }[]): ArmScore | null {
  const scored = trials.flatMap(({ cell, score }) => (score ? { cell, score } : []));
  const [first] = scored;
  if (!first) return null;
  const cells = [...groupBy(scored, ({ cell }) => cell).values()];
  const meanOf = (read: (score: Score) => number | null) =>
    sumOfAll(
      cells.flatMap((repeats) =>
        repeats.map(({ score }) => {
          const value = read(score);
          return value === null ? null : value / repeats.length / cells.length;
        }),
      ),
    );
  const names = Object.keys(first.score.categories);
  return {
    total: meanOf(({ total }) => total),
    range: [meanOf(({ range }) => range[0]) ?? 0, meanOf(({ range }) => range[1]) ?? 0],
    estimated: scored.some(({ score }) => score.estimated),
    categories: Object.fromEntries(names.map((name) => [name, meanOf(({ categories }) => categories[name] ?? null)])),
    trials: scored.length,
  };
}

const labelOf = ({ label, judged, check, claim, metric }: PlacedCriterion): string =>
  label ??
  judged ??
  metric ??
  (check ? `The check ${check}` : claim ? `A true claim about ${claim.join(', ')}` : 'Checklist');

export const seatResult = ({ agent, model, baseUrl }: Seat): SeatResult => ({
  agent,
  model: model ?? null,
  baseUrl: baseUrl ?? null,
  scripted: agent === 'command',
});

const scaleOf = ({ metric, reference, best, worst }: PlacedCriterion) =>
  metric && (reference === undefined ? { metric, best, worst } : { metric, reference });

export function frameworkOf(spec: Spec): Framework | null {
  if (!spec.scoring) return null;
  const { total, idle, judges } = spec.scoring;
  const seats = JUDGE_ROLES.flatMap((role) => (judges[role] ? [[role, seatResult(judges[role])]] : []));
  return {
    total,
    scoredOnly: isScoredOnly(spec),
    idle,
    criteria: criteriaOf(spec).map((criterion) => ({
      id: criterion.id,
      category: criterion.category,
      points: criterion.points,
      kind: CRITERION_KINDS.find((kind) => criterion[kind] !== undefined) ?? 'judged',
      label: labelOf(criterion),
      ...scaleOf(criterion),
    })),
    judges: Object.fromEntries(seats),
  };
}

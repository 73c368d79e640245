import { groupBy } from '../../base/lists.js';
import { plural } from '../../base/text.js';
import type { ArmScore, Framework } from '../../scoring/framework/schema.js';
import { armScoreOf } from '../../scoring/framework/score.js';
import { armsOf, type NamedArm } from '../../scoring/results/arms.js';
import type { Results } from '../../scoring/results/schema.js';
import { measuresOf } from '../../scoring/results/scored.js';
import type { TrialResult } from '../../scoring/results/trial-schema.js';
import { sum } from '../../scoring/statistics/rates.js';
import { metricValue, NONE, pointsLost, range, scoreFigure, tenths } from '../format.js';
import { type Column, MANY_ROWS, type Table, tableOf } from '../table.js';
import { armColumn } from './arms.js';
import { conformanceFigure, markerOf } from './checklists.js';
import { trialColumn } from './trials.js';

export type Criteria = Framework['criteria'];

/** An arm's score on some of the criteria, averaged as its whole score is. Here `total` is the estimated points. */
export function partOf(trials: TrialResult[], criteria: Criteria): ArmScore | null {
  return armScoreOf(
    trials.map(({ cell, score }) => {
      if (!score) return { cell, score };
      const own = criteria.flatMap(({ id }) => score.criteria[id] ?? []);
      const total = sum(own.map(({ state, points }) => (state === 'estimate' ? (points ?? 0) : 0)));
      const ends: [number, number] = [sum(own.map((one) => one.range[0])), sum(own.map((one) => one.range[1]))];
      const estimated = own.some(({ state }) => state === 'estimate');
      return { cell, score: { ...score, total, range: ends, estimated } };
    }),
  );
}

/** The points of a category, or the range that stands for them. */
export const partFigure = (points: number | null | undefined, part: ArmScore | null): string =>
  points == null ? range(part?.range ?? null, tenths) : tenths(points);

export function scoresTable(results: Results): Table | null {
  const { scoring } = results;
  if (!scoring) return null;
  const byArm = groupBy(results.trials, ({ arm }) => arm);
  const categories = [...groupBy(scoring.criteria, ({ category }) => category)].map(
    ([category, criteria]): Column<NamedArm> => [
      `${category} / ${tenths(sum(criteria.map(({ points }) => points)))}`,
      ({ name, score }) => {
        const part = partOf(byArm.get(name) ?? [], criteria);
        return partFigure(score?.categories[category], part) + (part?.estimated ? ' (part estimate)' : '');
      },
    ],
  );
  return tableOf(
    armsOf(results).filter(({ score }) => score),
    [
      armColumn,
      [`Score / ${scoring.total}`, ({ score }) => (score ? scoreFigure(score) : NONE)],
      ...(categories.length > 1 ? categories : []),
      ['Trials', ({ score }) => (results.cells.length * results.run.repeats > 1 ? String(score?.trials) : '')],
    ],
  );
}

/** What the points rest on, with all that a reader needs to work them out again. */
export function basisOf(results: Results, trial: TrialResult, criterion: Criteria[number]): string {
  const { id, metric, reference, best = null, worst = null } = criterion;
  const { points = null, note = '' } = trial.score?.criteria[id] ?? {};
  const checklist = trial.checklists.find((known) => known.criterion === id);
  if (points === null) return note;
  if (checklist) {
    const judges = Object.keys(checklist.markedBy).filter((by) => results.scoring?.judges[by]);
    const by = judges.map((role) => `, marked by ${markerOf(results, role)}`).join('');
    return `${conformanceFigure(checklist)} of ${plural(checklist.scorable, 'item')} by weight${by}.`;
  }
  if (!metric) return note;
  const show = (value: number | null = null) => metricValue(metric, value);
  const scale = reference === undefined ? `best ${show(best)}, worst ${show(worst)}` : `reference ${show(reference)}`;
  return `${metric} is ${show({ ...measuresOf(trial), ...trial.metrics }[metric])} (${scale}). ${note}`;
}

export function criteriaTable(results: Results): Table | null {
  const rows = (results.scoring?.criteria ?? []).flatMap((criterion) =>
    results.trials.flatMap((trial) => {
      const scored = trial.score?.criteria[criterion.id];
      return scored ? { trial, criterion, scored } : [];
    }),
  );
  return tableOf(
    rows,
    [
      ['Criterion', ({ criterion }) => `${criterion.id}: ${criterion.label}`],
      trialColumn(results),
      [
        'Points',
        ({ scored }) =>
          `${scored.points === null ? range(scored.range, tenths) : tenths(scored.points)} / ${scored.of}`,
      ],
      ['Lost', ({ scored }) => pointsLost(scored)],
      ['State', ({ scored }) => scored.state],
      ['Basis', ({ trial, criterion }) => basisOf(results, trial, criterion)],
    ],
    MANY_ROWS,
  );
}

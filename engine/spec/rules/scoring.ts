import { type Finding, showPath } from '../finding.js';
import { phasesInUse } from '../resolve.js';
import {
  CRITERION_KINDS,
  criteriaOf,
  criterionPath,
  ENGINE_METRICS,
  type PlacedCriterion,
  writtenAccounts,
} from '../scoring.js';
import { closest, suggest } from '../suggest.js';
import type { Cell, Spec } from '../types.js';
import { exactlyOne, type Rule } from './rule.js';

export const pointsAddUp: Rule = function* ({ spec }) {
  const criteria = criteriaOf(spec);
  const points = Number(criteria.reduce((sum, criterion) => sum + criterion.points, 0).toFixed(6));
  if (!spec.scoring || criteria.length === 0 || Number.isNaN(points) || points === spec.scoring.total) return;
  yield {
    path: ['scoring', 'total'],
    needs: [['scoring', 'categories']],
    message: `The points add up to ${points}, but scoring.total is ${spec.scoring.total}.`,
    remedy: `Change the points, or write "total: ${points}".`,
  };
};

function* scaleFindings(criterion: PlacedCriterion): Iterable<Finding> {
  const path = criterionPath(criterion);
  const given = (['reference', 'best', 'worst'] as const).filter((key) => criterion[key] !== undefined).join();
  const needs = ['metric', 'reference', 'best', 'worst'].map((key) => [...path, key]);
  if (criterion.metric === undefined) {
    const message = `${showPath(path)} has a scale, but no "metric" to measure on it.`;
    if (given) yield { path, needs, message, remedy: 'Remove "reference", "best" and "worst".' };
  } else if (given !== 'reference' && given !== 'best,worst') {
    const remedy = 'Give it either "reference", or both "best" and "worst".';
    yield { path, needs, message: `${showPath(path)} has no single scale for its metric.`, remedy };
  } else if (given !== 'reference' && criterion.best === criterion.worst) {
    yield { path, message: `${showPath(path)} has the same "best" and "worst".`, remedy: 'Make them differ.' };
  }
}

function* checkFindings(criterion: PlacedCriterion, cells: Cell[]): Iterable<Finding> {
  const path = [...criterionPath(criterion), criterion.check === undefined ? 'claim' : 'check'];
  for (const name of [criterion.check ?? criterion.claim ?? []].flat()) {
    const cell = cells.find(({ checks }) => !Object.hasOwn(checks, name));
    if (!cell) continue;
    const message = `${showPath(path)} names the check ${name}, but the cell ${cell.id} has none of that name.`;
    yield { path, needs: [['checks', name]], message, remedy: suggest(name, Object.keys(cell.checks), 'checks') };
  }
}

export const criteriaCanBeScored: Rule = function* ({ spec }) {
  const criteria = criteriaOf(spec);
  for (const criterion of criteria) {
    const path = criterionPath(criterion);
    const first = criteria.find(({ id }) => id === criterion.id);
    if (first !== criterion) {
      const message = `The criterion ${criterion.id} is in both ${first?.category} and ${criterion.category}.`;
      yield { path, message, remedy: 'Give one of them another id.' };
    }
    if (criterion.metric !== undefined && Object.hasOwn(spec.collect, criterion.metric)) {
      const message = `${criterion.metric} is a collected table. Those are published, and cannot be scored.`;
      yield { path: [...path, 'metric'], message, remedy: 'Score a check, a checklist or a metric instead.' };
    }
    yield* exactlyOne(criterion, [...CRITERION_KINDS], path);
    yield* scaleFindings(criterion);
    yield* checkFindings(criterion, spec.cells);
  }
};

export const metricsCanBeMeasured: Rule = function* ({ spec }) {
  const phases = [...new Set(phasesInUse(spec).map(({ use }) => use.name))];
  for (const [name, metric] of Object.entries(spec.metrics ?? {})) {
    const path = ['metrics', name];
    if (ENGINE_METRICS.includes(name))
      yield { path, message: `The engine measures ${name} itself.`, remedy: 'Give this metric another name.' };
    yield* exactlyOne(metric, ['usage', 'run'], path);
    const idle = metric.usage ? (['timeout'] as const) : metric.run ? (['model', 'role', 'phases'] as const) : [];
    for (const key of idle.filter((given) => metric[given] !== undefined)) {
      const message = `${showPath([...path, key])} would have no effect: it is for a metric with "${metric.usage ? 'run' : 'usage'}".`;
      yield { path: [...path, key], message, remedy: 'Remove it.' };
    }
    for (const [index, phase] of (metric.phases ?? []).entries()) {
      if (phases.includes(phase)) continue;
      const message = `${showPath(path)} counts the phase ${phase}, but there is none of that name.`;
      yield {
        path: [...path, 'phases', index],
        needs: [['phases']],
        message,
        remedy: suggest(phase, phases, 'phases'),
      };
    }
  }
};

export const judgesHaveWork: Rule = function* ({ spec }) {
  const { scorer, adjudicator } = spec.scoring?.judges ?? {};
  const path = ['scoring', 'judges'];
  if (adjudicator && !scorer) {
    const message = 'The adjudicator verifies the marks of a scorer, and there is none.';
    yield { path: [...path, 'adjudicator'], needs: [[...path, 'scorer']], message, remedy: 'Add a "scorer".' };
  }
  if (scorer && !criteriaOf(spec).some(({ checklist }) => checklist)) {
    const remedy = 'Add a criterion with a "checklist", or remove the judges. People award "judged" points.';
    yield { path, needs: [['scoring', 'categories']], message: 'The judges have no checklist to mark.', remedy };
  }
};

export const accountsFitTheFramework: Rule = function* ({ spec }) {
  const judged = criteriaOf(spec).filter((criterion) => criterion.judged !== undefined);
  const ids = judged.map(({ id }) => id);
  for (const { account, path } of writtenAccounts(spec)) {
    for (const [id, { points }] of Object.entries(account.awards ?? {})) {
      const at = [...path, 'awards', id];
      const criterion = judged.find((known) => known.id === id);
      if (!criterion) {
        const message = `${showPath(at)} awards points, but ${id} is not a "judged" criterion.`;
        yield { path: at, needs: [['scoring']], message, remedy: suggest(id, ids, 'judged criteria') };
      } else if (points > criterion.points) {
        const message = `${showPath(at)} awards ${points} points, but ${id} has only ${criterion.points}.`;
        yield { path: [...at, 'points'], message, remedy: `Award at most ${criterion.points}.` };
      }
    }
    if (account.commit && account.metrics?.commits !== undefined) {
      const at = [...path, 'metrics', 'commits'];
      yield { path: at, message: `${showPath(at)} is counted from git.`, remedy: 'Remove it.' };
    }
  }
};

/** Criteria whose metric nothing measures. Such a study is valid, and the criterion stays unfilled. */
export function* unmeasuredMetrics(spec: Spec, ofSteps: (string[] | null)[]): Iterable<Finding> {
  const stated = writtenAccounts(spec).flatMap(({ account }) => Object.keys(account.metrics ?? {}));
  const all = [
    ...ENGINE_METRICS,
    'tokens',
    'cost',
    ...Object.keys(spec.metrics ?? {}),
    ...stated,
    ...ofSteps.flatMap((names) => names ?? []),
  ];
  const known = [...new Set(all)];
  const isOpen = ofSteps.includes(null);
  for (const criterion of criteriaOf(spec)) {
    const { id, metric } = criterion;
    if (metric === undefined || known.includes(metric) || (isOpen && !closest(metric, known))) continue;
    yield {
      path: [...criterionPath(criterion), 'metric'],
      message: `${isOpen ? 'Unless a step of yours returns it, nothing' : 'Nothing'} measures ${metric}, so the criterion ${id} will stay unfilled.`,
      remedy: `${closest(metric, known) ? '' : 'Define it under "metrics". '}${suggest(metric, known, 'metrics')}`,
      rule: 'metrics-are-measured',
    };
  }
}

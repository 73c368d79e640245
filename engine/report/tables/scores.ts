import { listOf, plural } from '../../base/text.js';
import type { Conformance, Framework, Marker } from '../../scoring/framework/schema.js';
import { groupBy } from '../../scoring/results/group.js';
import type { Results } from '../../scoring/results/schema.js';
import { measuresOf } from '../../scoring/results/scored.js';
import type { TrialResult } from '../../scoring/results/trial-schema.js';
import { metricValue, NONE, range, scoreFigure, tenths, UNFILLED } from '../format.js';
import { type Column, link, type Table, tableOf } from '../table.js';
import { armColumn, armsOf, type NamedArm, titleIn } from './arms.js';

const MANY_ROWS = 500;

/** A trial's name, with only the parts that tell it from the others. */
export function trialColumn(results: Results): Column<{ trial: TrialResult }> {
  const several = results.cells.length > 1;
  const nameOf = ({ cell, arm, repeat }: TrialResult) =>
    [several && cell, titleIn(results, arm), results.run.repeats > 1 && `#${repeat}`].filter(Boolean).join(' ');
  return [several || results.run.repeats > 1 ? 'Trial' : 'Arm', ({ trial }) => link(nameOf(trial), trial.dir)];
}

export function scoresTable(results: Results): Table | null {
  const { scoring } = results;
  if (!scoring) return null;
  const categories = [...groupBy(scoring.criteria, ({ category }) => category)].map(
    ([name, criteria]): Column<NamedArm> => [
      `${name} / ${tenths(criteria.reduce((sum, { points }) => sum + points, 0))}`,
      ({ score }) => (score?.categories[name] == null ? UNFILLED : tenths(score.categories[name])),
    ],
  );
  return tableOf(
    armsOf(results).filter(({ score }) => score),
    [
      armColumn,
      [`Score / ${scoring.total}`, ({ score }) => (score ? scoreFigure(score) : NONE)],
      ...categories,
      ['Trials', ({ score }) => (results.cells.length * results.run.repeats > 1 ? String(score?.trials) : '')],
    ],
  );
}

const share = (value: number): string => `${(value * 100).toFixed(1)}%`;

const conformanceFigure = ({ conformance, range: ends }: Conformance): string =>
  conformance === null ? `${UNFILLED} (${range(ends, share)})` : share(conformance);

function basisOf(trial: TrialResult, { id, metric }: Framework['criteria'][number]): string {
  const note = trial.score?.criteria[id]?.note;
  const checklist = trial.checklists.find(({ criterion }) => criterion === id);
  if (note) return note;
  if (checklist) return `${conformanceFigure(checklist)} of ${plural(checklist.scorable, 'item')}, by weight`;
  return metric
    ? `${metric} is ${metricValue(metric, { ...measuresOf(trial), ...trial.metrics }[metric] ?? null)}`
    : '';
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
      ['Points', ({ scored }) => `${scored.points === null ? UNFILLED : tenths(scored.points)} / ${scored.of}`],
      ['State', ({ scored }) => scored.state],
      ['Basis', ({ trial, criterion }) => basisOf(trial, criterion)],
    ],
    MANY_ROWS,
  );
}

function markerOf({ scoring }: Results, by: string): string {
  const judge = scoring?.judges[by];
  if (judge) return `the ${judge.scripted ? `scripted ${by}` : `${by}, model-labelled`}`;
  return (by as Marker) === 'person' ? 'a person' : "the study's own sheet";
}

const checklistsIn = ({ trials }: Results) =>
  trials.flatMap((trial) => trial.checklists.map((checklist) => ({ trial, checklist })));

export const conformanceTable = (results: Results): Table | null =>
  tableOf(checklistsIn(results), [
    trialColumn(results),
    ['Criterion', ({ checklist }) => checklist.criterion],
    ['Conformance', ({ checklist }) => conformanceFigure(checklist)],
    ['Scorable items', ({ checklist }) => `${checklist.scorable} of ${checklist.items}`],
    ['Met', ({ checklist }) => String(checklist.counts.met)],
    ['Partial', ({ checklist }) => String(checklist.counts.partial)],
    ['Unmet', ({ checklist }) => String(checklist.counts.unmet)],
    ['Unmarked', ({ checklist }) => listOf(checklist.unmarked)],
    [
      'Marked by',
      ({ checklist }) =>
        Object.entries(checklist.markedBy)
          .map(([by, count]) => `${markerOf(results, by)} (${count})`)
          .join('; '),
    ],
    ['Judges agreed', ({ checklist: { agreement } }) => (agreement ? `${agreement.agreed} of ${agreement.of}` : '')],
  ]);

/** Unmet and partial items, with those of one cause together and the largest cause first. */
export function shortfallsTable(results: Results): Table | null {
  const rows = checklistsIn(results).flatMap(({ trial, checklist }) => {
    const short = checklist.findings.filter(({ mark }) => mark !== 'excluded');
    const causes = [...groupBy(short, ({ cause }) => cause?.toLowerCase() ?? '')];
    return causes
      .sort(([a, first], [b, second]) => Number(a === '') - Number(b === '') || second.length - first.length)
      .flatMap(([, findings]) => findings.map((finding) => ({ trial, finding })));
  });
  return tableOf(
    rows,
    [
      trialColumn(results),
      ['Cause', ({ finding }) => finding.cause ?? ''],
      ['Item', ({ finding }) => `${finding.id} (${finding.level}): ${finding.text}`],
      ['Mark', ({ finding }) => finding.mark],
      ['Evidence', ({ finding }) => finding.evidence],
    ],
    MANY_ROWS,
  );
}

export function exclusionsTable(results: Results): Table | null {
  const rows = checklistsIn(results).flatMap(({ trial, checklist }) => {
    const excluded = checklist.findings.filter(({ mark }) => mark === 'excluded');
    return [...groupBy(excluded, ({ evidence }) => evidence)].map(([reason, items]) => ({ trial, reason, items }));
  });
  return tableOf(rows, [
    trialColumn(results),
    ['Excluded items', ({ items }) => items.map(({ id }) => id).join(', ')],
    ['Reason', ({ reason }) => reason],
  ]);
}

export const reRulingsTable = (results: Results): Table | null =>
  tableOf(
    checklistsIn(results).flatMap(({ trial, checklist }) => checklist.reRulings.map((ruling) => ({ trial, ruling }))),
    [
      trialColumn(results),
      ['Item', ({ ruling }) => ruling.id],
      ['Re-ruling', ({ ruling }) => `${ruling.before} to ${ruling.after}`],
      ['By', ({ ruling }) => markerOf(results, ruling.by)],
      ['Evidence', ({ ruling }) => ruling.evidence],
    ],
  );

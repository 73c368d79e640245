import { distinct, groupBy } from '../../base/lists.js';
import { listOf, plural } from '../../base/text.js';
import { TIME_METRICS } from '../../scoring/framework/criteria.js';
import { armsOf } from '../../scoring/results/arms.js';
import type { Results } from '../../scoring/results/schema.js';
import { isFinished } from '../../scoring/results/tallies.js';
import type { TrialResult } from '../../scoring/results/trial-schema.js';
import { mean, sum } from '../../scoring/statistics/rates.js';
import { hours, metricValue, moment, UNKNOWN } from '../format.js';
import { type Column, link, MANY_ROWS, type Table, tableOf, textOf } from '../table.js';
import { titleOf } from './arms.js';
import { trialColumn } from './trials.js';

/* What a trial measured or left besides its outcome: time, metrics and tables. */

type Row = { trial: TrialResult };

const shown = (trial: TrialResult, name: string): string =>
  metricValue(name, trial.metrics[name] ?? null) + (trial.estimates.includes(name) ? ' (estimate)' : '');

const gapsOf = (heading: string, owner: string | null): Column<Row> => [
  heading,
  ({ trial }) => {
    const gaps = trial.time?.gaps.filter((gap) => gap.owner === owner) ?? [];
    return gaps.length === 0 ? '' : hours(sum(gaps.map(({ seconds }) => seconds)));
  },
];

const SOURCES = { commits: 'commit times', clock: "the engine's clock", stated: 'the study' };

export const timeTable = (results: Results): Table | null =>
  tableOf(
    results.trials.filter(({ time }) => time).map((trial) => ({ trial })),
    [
      trialColumn(results),
      ['Commits', ({ trial }) => shown(trial, 'commits')],
      ['Active', ({ trial }) => shown(trial, 'activeTime')],
      ['From', ({ trial: { time } }) => (time?.source ? SOURCES[time.source] : '')],
      ["Lead's stalls", ({ trial }) => shown(trial, 'stallTime')],
      gapsOf('Excluded: infra', 'infra'),
      gapsOf('Excluded: owner', 'owner'),
      gapsOf('Excluded: harness', 'harness'),
      gapsOf('Unattributed', null),
    ],
  );

export const gapsTable = (results: Results): Table | null =>
  tableOf(
    results.trials.flatMap((trial) => trial.time?.gaps.map((gap) => ({ trial, gap })) ?? []),
    [
      trialColumn(results),
      ['Gap from', ({ gap }) => moment(gap.from)],
      ['To', ({ gap }) => moment(gap.to)],
      ['Length', ({ gap }) => hours(gap.seconds)],
      ['Attributed to', ({ gap }) => gap.owner ?? 'unattributed'],
      ['Note', ({ gap }) => gap.note],
    ],
  );

/** Other tables have these. */
const SHOWN_ELSEWHERE = [...TIME_METRICS, 'commits'];

const INTERVENTIONS = ['nudges', 'sendBacks', 'steers'];

/** The metrics that say something of a trial. */
export function metricsOf({ metrics, unfilled, estimates }: TrialResult, omitted: string[]): string[] {
  const isMarked = (name: string) => unfilled.includes(name) || estimates.includes(name);
  const isUncounted = (name: string) => INTERVENTIONS.includes(name) && metrics[name] === null;
  return Object.keys(metrics).filter((name) => isMarked(name) || !(omitted.includes(name) || isUncounted(name)));
}

/** The engine counts interventions for every arm that it runs, supervised or not. */
export const omittedMetrics = (trials: TrialResult[]): string[] => [
  ...SHOWN_ELSEWHERE,
  ...INTERVENTIONS.filter((name) => trials.every(({ metrics }) => !metrics[name])),
];

export const metricEntry = (trial: TrialResult, name: string): string =>
  trial.metrics[name] === null && !trial.unfilled.includes(name) ? UNKNOWN : shown(trial, name);

export function metricsTable(results: Results): Table | null {
  const omitted = omittedMetrics(results.trials);
  const rows = results.trials.flatMap((trial) => metricsOf(trial, omitted).map((name) => ({ trial, name })));
  return tableOf(rows, [
    trialColumn(results),
    ['Metric', ({ name }) => name],
    ['Value', ({ trial, name }) => metricEntry(trial, name)],
  ]);
}

function meanEntry(trials: TrialResult[], name: string): string {
  const [first] = trials;
  if (!first || trials.length === 1) return first ? metricEntry(first, name) : '';
  const known = trials.flatMap(({ metrics }) => metrics[name] ?? []);
  if (known.length === 0) return UNKNOWN;
  const remarks = [
    ...(known.length < trials.length ? [`known in ${known.length} of ${trials.length}`] : []),
    ...(trials.some(({ estimates }) => estimates.includes(name)) ? ['estimate'] : []),
  ];
  return metricValue(name, mean(known)) + (remarks.length > 0 ? ` (${remarks.join(', ')})` : '');
}

/** Each metric's mean over each arm's finished trials. */
export function metricMeansTable(results: Results, maxRows = MANY_ROWS): Table | null {
  const finished = results.trials.filter(isFinished);
  const omitted = omittedMetrics(finished);
  const measured = finished.flatMap((trial) => metricsOf(trial, omitted).map((name) => ({ trial, name })));
  const rows = [...groupBy(measured, ({ name }) => name)];
  const columns = armsOf(results).map((arm): Column<(typeof rows)[number]> => {
    const own = (all: typeof measured) => all.flatMap(({ trial }) => (trial.arm === arm.name ? trial : []));
    return [titleOf(arm), ([name, all]) => meanEntry(own(all), name)];
  });
  return tableOf(rows, [['Metric', ([name]) => name], ...columns], maxRows);
}

/** What each cell's gates measured. */
export const gateMetricsTable = ({ cells }: Results): Table | null =>
  tableOf(
    cells.flatMap(({ id, dir, metrics = {} }) =>
      Object.entries(metrics).map(([name, value]) => ({ id, dir, name, value })),
    ),
    [
      ['Cell', ({ id, dir }) => link(id, dir)],
      ['Metric of a gate', ({ name }) => name],
      ['Value', ({ name, value }) => (value === null ? UNKNOWN : metricValue(name, value))],
    ],
  );

const COLLECTED_SHOWN = 20;

export function collectedTables(results: Results) {
  const [, nameOf] = trialColumn(results);
  const wanted = results.trials.flatMap((trial) => trial.tables.map((table) => ({ trial, table })));
  const found = wanted.filter(({ table }) => table.file);
  const shown = found.slice(0, COLLECTED_SHOWN).map(({ trial, table }) => {
    const columns = table.columns.map((name, index): Column<string[]> => [name, (row) => row[index] ?? '']);
    const listed = tableOf(table.rows, columns);
    const cut = (listed?.cut ?? 0) + table.moreRows;
    return {
      title: table.name,
      source: link(textOf(nameOf({ trial })), table.file),
      note: [table.problem, cut > 0 && `The file has ${plural(cut, 'more row')}.`].filter(Boolean).join(' '),
      table: listed && { ...listed, cut: 0 },
    };
  });
  const names = distinct(wanted.map(({ table }) => table.name));
  const absent = listOf(names.filter((name) => !found.some(({ table }) => table.name === name)));
  const more = found.length > shown.length ? String(found.length - shown.length) : null;
  return wanted.length === 0 ? null : { shown, more, absent };
}

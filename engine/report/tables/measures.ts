import { listOf, plural } from '../../base/text.js';
import { TIME_METRICS } from '../../scoring/framework/criteria.js';
import { distinct } from '../../scoring/results/group.js';
import type { Results } from '../../scoring/results/schema.js';
import type { TrialResult } from '../../scoring/results/trial-schema.js';
import { hours, metricValue, moment, UNFILLED } from '../format.js';
import { type Column, type Link, link, type Table, tableOf, textOf } from '../table.js';
import { trialColumn } from './trials.js';

/* What a trial measured or left besides its outcome: time, metrics and tables. */

type Row = { trial: TrialResult };

const shown = (trial: TrialResult, name: string): string =>
  metricValue(name, trial.metrics[name] ?? null) + (trial.estimates.includes(name) ? ' (estimate)' : '');

const gapsOf = (heading: string, owner: string | null): Column<Row> => [
  heading,
  ({ trial }) => {
    const gaps = trial.time?.gaps.filter((gap) => gap.owner === owner) ?? [];
    return gaps.length === 0 ? '' : hours(gaps.reduce((sum, { seconds }) => sum + seconds, 0));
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

/** The metrics of a scored study, and any that an arm declared unfilled or estimated. */
export function metricsTable(results: Results): Table | null {
  // The engine counts these for every arm that it runs, supervised or not.
  const isIdle = (name: string) => results.trials.every(({ metrics }) => !metrics[name]);
  const omitted = [...SHOWN_ELSEWHERE, ...['nudges', 'sendBacks', 'steers'].filter(isIdle)];
  const rows = results.trials.flatMap((trial) =>
    Object.entries(trial.metrics)
      .filter(([name, value]) => {
        const isMarked = trial.unfilled.includes(name) || trial.estimates.includes(name);
        return isMarked || (trial.score !== null && value !== null && !omitted.includes(name));
      })
      .map(([name]) => ({ trial, name })),
  );
  return tableOf(rows, [
    trialColumn(results),
    ['Metric', ({ name }) => name],
    ['Value', ({ trial, name }) => (trial.unfilled.includes(name) ? UNFILLED : shown(trial, name))],
  ]);
}

const COLLECTED_SHOWN = 20;

export interface Collected {
  title: string;
  source: string | Link;
  note: string;
  table: Table | null;
}

export function collectedTables(results: Results) {
  const [, nameOf] = trialColumn(results);
  const wanted = results.trials.flatMap((trial) => trial.tables.map((table) => ({ trial, table })));
  const found = wanted.filter(({ table }) => table.file);
  const shown = found.slice(0, COLLECTED_SHOWN).map(({ trial, table }): Collected => {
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

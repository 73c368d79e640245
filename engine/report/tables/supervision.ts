import { distinct } from '../../base/lists.js';
import { listOf, oneLine } from '../../base/text.js';
import { isFalseClaim } from '../../receipts/claims.js';
import type { JournalEntry } from '../../scoring/results/journal.js';
import type { Results } from '../../scoring/results/schema.js';
import type { TrialResult } from '../../scoring/results/trial-schema.js';
import { duration, moment } from '../format.js';
import { type Table, tableOf } from '../table.js';
import { nameColumn } from './trials.js';

/** One row for each trial that had to be kept moving. */
export function interventionsTable(results: Results): Table | null {
  const rows = results.trials
    .filter(({ journal }) => journal.some(({ kind }) => kind === 'no-progress' || kind === 'steer'))
    .map((trial) => ({ trial }));
  const metric = (name: string) => (row: { trial: TrialResult }) => String(row.trial.metrics[name] ?? '');
  return tableOf(rows, [
    nameColumn(results),
    ['Outcome', ({ trial }) => [trial.outcome, trial.reason].filter(Boolean).join(': ')],
    ['Turns', ({ trial }) => String(trial.turns)],
    ['Send-backs', metric('sendBacks')],
    ['Nudges', metric('nudges')],
    ['Steers', metric('steers')],
    ['False claims', ({ trial }) => (trial.claims.length > 0 ? String(trial.claims.filter(isFalseClaim).length) : '')],
  ]);
}

/** The journal's entries that involve a person. */
export function waitsTable(results: Results): Table | null {
  const rows = results.trials.flatMap((trial) =>
    trial.journal.filter(({ owner }) => owner === 'owner').map((entry) => ({ trial, entry })),
  );
  const length = ({ from, to }: JournalEntry) =>
    to === null ? 'still waiting' : duration((Date.parse(to) - Date.parse(from)) / 1000);
  return tableOf(rows, [
    nameColumn(results),
    ['From', ({ entry }) => moment(entry.from)],
    ['Kind', ({ entry }) => entry.kind],
    ['Wait', ({ entry }) => (entry.kind === 'steer' || entry.from === entry.to ? '' : length(entry))],
    ['Note', ({ entry }) => oneLine(entry.note, 400)],
  ]);
}

export function roundsTable(results: Results): Table | null {
  const rows = results.trials.flatMap((trial) => trial.reviews.map((round) => ({ trial, ...round })));
  const several = new Set(rows.map(({ step }) => step)).size > 1;
  return tableOf(rows, [
    nameColumn(results),
    ['Phase', ({ step }) => (several ? step : '')],
    ['Round', ({ round }) => String(round)],
    ['Seats', ({ seats }) => seats.join(', ')],
    ['Raw', ({ raw }) => String(raw)],
    ['Must', ({ must }) => String(must)],
    ['Should', ({ should }) => String(should)],
    ['Refuted', ({ refuted }) => String(refuted)],
    ['Decision', ({ decision }) => decision],
  ]);
}

/** `logic (scripted) and style (claude, claude-opus-4-6)`. */
export const reviewersOf = ({ reviewers }: Results): string =>
  listOf(
    distinct(
      reviewers.map(({ seat, scripted, agent, model, baseUrl }) => {
        const who = scripted ? ['scripted'] : [agent, model, baseUrl && 'custom endpoint'];
        return `${seat} (${who.filter(Boolean).join(', ')})`;
      }),
    ),
    20,
  );

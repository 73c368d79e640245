import { listOf, plural } from '../../base/text.js';
import { statementsOf } from './amendments.js';
import { distinct, when } from './group.js';
import type { Findings } from './schema.js';
import type { TrialResult } from './trial-schema.js';

/* What limits an answer that people or judges had a hand in. */

export function amendmentCaveats({ amendments }: Findings): string[] {
  const standing = amendments.filter(({ retractedBy }) => retractedBy === null);
  const earlier = standing.filter(({ kind, text }) => kind === 'withdraw' && text !== undefined);
  const changing = standing.filter(({ trials }) => trials.length > 0).length;
  return [
    ...statementsOf(amendments, 'caveat'),
    ...earlier.map(({ text, reason }) => `An earlier run, ${text}, was withdrawn: ${reason}`),
    ...when(changing > 0, `${plural(changing, 'amendment')} changed these results after they were known.`),
  ];
}

export function regradeCaveats({ parent }: Findings): string[] {
  if (!parent) return [];
  const paths = listOf(parent.changes.map(({ path }) => path));
  const changed = paths ? `After its results were known, ${paths} changed` : 'The study is unchanged';
  const moved = `${plural(parent.moved.length, 'trial')} came out differently`;
  return [`This is a regrade of ${parent.root}. ${changed}, and ${moved}.`];
}

export function scoreCaveats({ trials, scoring, arms, cells }: Findings): string[] {
  if (!scoring) return [];
  const named = (namesIn: (trial: TrialResult) => string[]) =>
    listOf(distinct(trials.flatMap((trial) => namesIn(trial).map((name) => `${name} of ${trial.arm}`))), 8);
  const inState = (wanted: string) => (trial: TrialResult) =>
    Object.entries(trial.score?.criteria ?? {}).flatMap(([id, { state }]) => when(state === wanted, id));
  const estimates = named((trial) => [...inState('estimate')(trial), ...trial.estimates]);
  const unfilled = named((trial) => [...inState('unfilled')(trial), ...trial.unfilled]);
  const markers = distinct(
    trials.flatMap(({ checklists }) => checklists.flatMap(({ markedBy }) => Object.keys(markedBy))),
  );
  const judges = markers.flatMap((by) => scoring.judges[by] ?? []);
  const left = trials.filter(({ outcome }) => outcome === 'fault' || outcome === 'withdrawn').length;
  const compared = Object.values(arms).filter(({ kind, score }) => score && kind !== 'control').length > 1;
  return [
    ...when(estimates !== '', `Estimates: ${estimates}.`),
    ...when(unfilled !== '', `Unfilled, and not counted as zero: ${unfilled}.`),
    ...when(
      judges.some(({ scripted }) => !scripted),
      "The judges' checklist marks are model-labelled.",
    ),
    ...when(
      judges.some(({ scripted }) => scripted),
      "Checklist marks come from a scripted judge, the study's own command.",
    ),
    ...when(
      judges.some(({ baseUrl }) => baseUrl !== null),
      "A judge's marks are those of whatever answered at its baseUrl.",
    ),
    ...when(left > 0 && left < trials.length, `The scores leave out ${plural(left, 'faulted or withdrawn trial')}.`),
    ...when(
      compared && cells.length > 1,
      'A score is a mean over cells. No test says whether a gap in scores is chance.',
    ),
  ];
}

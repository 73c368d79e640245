import { listOf, plural } from '../../../base/text.js';
import { distinct, groupBy } from '../group.js';
import { namesIn } from '../tallies.js';
import type { TrialResult } from '../trial-schema.js';
import type { Rule } from './rule.js';

const MAX_ARMS = 4;

/** `A3 and steers of terra; C2 of opus`. */
function byArm(trials: TrialResult[], state: 'estimate' | 'unfilled'): string {
  const parts = [...groupBy(trials, ({ arm }) => arm)].flatMap(([arm, own]) => {
    const names = listOf(namesIn(own, state));
    return names ? `${names} of ${arm}` : [];
  });
  const more = parts.length - MAX_ARMS;
  return [...parts.slice(0, MAX_ARMS), ...(more > 0 ? [`and some of ${plural(more, 'more arm')}`] : [])].join('; ');
}

export const scored: Rule = ({ trials, scoring, arms, cells }) => {
  if (!scoring) return [];
  const [estimates, unfilled] = [byArm(trials, 'estimate'), byArm(trials, 'unfilled')];
  const flagged = (flag: string) => {
    const own = trials.filter(({ score, flags }) => score && flags.includes(flag));
    return own.length > 0 && `${plural(own.length, 'trial')} of ${listOf(distinct(own.map(({ arm }) => arm)))}`;
  };
  const [cutShort, unappliable] = [flagged('cut-short'), flagged('unappliable')];
  const compared = Object.values(arms).filter(({ kind, score }) => score && kind !== 'control').length > 1;
  return [
    cutShort && `In ${cutShort} the agent did not end normally. What it left is scored, and so is its time.`,
    unappliable && `In ${unappliable} the patch does not apply to base, so there was no tree to score.`,
    estimates && `Estimates: ${estimates}.`,
    unfilled && `Unfilled, and not counted as zero: ${unfilled}.`,
    compared && cells.length > 1 && 'A score is a mean over cells. No test says whether a gap in scores is chance.',
  ];
};

export const marked: Rule = ({ trials, scoring }) => {
  const checklists = trials.flatMap((trial) => trial.checklists);
  const markers = distinct(checklists.flatMap(({ markedBy }) => Object.keys(markedBy)));
  const judges = markers.flatMap((by) => scoring?.judges[by] ?? []);
  const overruled = checklists.flatMap(({ reRulings }) => reRulings.filter(({ by }) => by === 'person'));
  const people = listOf(distinct(overruled.flatMap(({ author }) => author ?? [])));
  return [
    judges.some(({ scripted }) => !scripted) && "The judges' checklist marks are model-labelled.",
    judges.some(({ scripted }) => scripted) && "Checklist marks come from a scripted judge, the study's own command.",
    judges.some(({ baseUrl }) => baseUrl !== null) && "A judge's marks are those of whatever answered at its baseUrl.",
    people && `After the results were known, ${people} changed ${plural(overruled.length, 'checklist mark')}.`,
  ];
};

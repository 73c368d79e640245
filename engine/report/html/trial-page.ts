import { oneLine } from '../../base/text.js';
import type { Results } from '../../scoring/results/schema.js';
import type { TrialResult } from '../../scoring/results/trial-schema.js';
import { tokensOf } from '../../scoring/usage.js';
import { atLeast, duration, endingOf, money, scoreFigure, tokens } from '../format.js';
import { titleIn } from '../tables/arms.js';
import { metricEntry, metricsOf, omittedMetrics } from '../tables/measures.js';
import { FLAG_MEANINGS } from '../tables/trials.js';
import { anchor, fileLink, markId, pageId } from './links.js';
import { type Content, html, type Markup, spaced } from './markup.js';

export interface Surroundings {
  previous?: TrialResult;
  next?: TrialResult;
  /** Whether the grid is there to go back to. */
  hasGrid: boolean;
}

function factsOf(trial: TrialResult): string {
  const { seconds, turns, usage, metering, score, reusedFrom } = trial;
  const live = turns > 0 || usage !== null;
  const facts = [
    score && `Score ${scoreFigure(score)}`,
    seconds !== null && `Time ${duration(seconds)}`,
    turns > 0 && `Turns ${turns}`,
    live && `Tokens ${atLeast(tokens(tokensOf(usage)), !metering.tokensKnown)}`,
    live && `Cost ${atLeast(money(usage?.cost ?? null), !metering.costKnown)}`,
    ...metricsOf(trial, omittedMetrics([trial])).map((name) => `${oneLine(name, 80)} ${metricEntry(trial, name)}`),
    reusedFrom && `From run ${reusedFrom}`,
  ];
  return facts.filter(Boolean).join(' · ');
}

function remarksOf({ flags, notes, attempts }: TrialResult): Content[] {
  return [
    ...flags.map((flag) => html`<b>${oneLine(flag)}</b> ${FLAG_MEANINGS.get(flag)}`),
    ...notes.slice(0, 3).map((note) => oneLine(note, 400)),
    ...(notes.length > 3 ? [`${notes.length - 3} more notes from capture are in results.json.`] : []),
    ...attempts
      .slice(0, -1)
      .map((attempt, index) => html`${fileLink(`Attempt ${index + 1}`, attempt.dir)}: ${oneLine(endingOf(attempt))}`),
  ];
}

/** The stylesheet shows a page only while it is the link's target, so no script is needed. */
export function trialPage(results: Results, trial: TrialResult, around: Surroundings, evidence: Content): Markup {
  const { cell, arm, repeat, outcome, detail, dir } = trial;
  const step = (text: string, to?: TrialResult) => to && html`<a href="${anchor(pageId(to))}">${text}</a>`;
  const title = [cell, titleIn(results, arm), ...(results.run.repeats > 1 ? [`#${repeat}`] : [])];
  const remarks = remarksOf(trial);
  const facts = factsOf(trial);
  return html`<article id="${pageId(trial)}" tabindex="-1">
    <nav><a href="${around.hasGrid ? anchor(markId(trial)) : '#scores'}">← Report</a>${step('Previous', around.previous)}${step('Next', around.next)}</nav>
    <h2>${spaced(title, ' · ')}</h2>
    <p><span class="mark ${outcome}">${oneLine(endingOf(trial))}</span> ${oneLine(detail ?? '', 1000)}</p>
    <p class="note">${facts}${facts && ' · '}${dir && fileLink('Folder', dir)}</p>
    ${remarks.length > 0 && html`<ul>${remarks.map((remark) => html`<li>${remark}</li>`)}</ul>`}
    ${evidence}
  </article>`;
}

import { oneLine } from '../../base/text.js';
import { isJobRecord, type Observation } from '../../receipts/job.js';
import type { Results } from '../../scoring/results/schema.js';
import type { TrialResult } from '../../scoring/results/trial-schema.js';
import { duration, endingOf, footprintFigure, pointsLost, scoreFigure, totalCost, totalTokens } from '../format.js';
import { titleIn } from '../tables/arms.js';
import { metricEntry, metricsOf, omittedMetrics } from '../tables/measures.js';
import { basisOf } from '../tables/scores.js';
import { explainFlag } from '../tables/trials.js';
import { anchor, cellId, filePath, markId, pageId } from './links.js';
import { type Content, html, type Markup, spaced } from './markup.js';

export interface Surroundings {
  previous?: TrialResult;
  next?: TrialResult;
  /** Whether the grid is there to go back to. */
  hasGrid: boolean;
}

function factsOf(trial: TrialResult): string {
  const { seconds, turns, usage, score, reusedFrom } = trial;
  const live = turns > 0 || usage !== null;
  const facts = [
    score && `Score ${scoreFigure(score)}`,
    seconds !== null && `Time ${duration(seconds)}`,
    turns > 0 && `Turns ${turns}`,
    live && `Tokens ${totalTokens(trial)}`,
    live && `Cost ${totalCost(trial)}`,
    trial.footprint && `Changed ${footprintFigure(trial.footprint)}`,
    ...metricsOf(trial, omittedMetrics([trial])).map((name) => `${oneLine(name, 80)} ${metricEntry(trial, name)}`),
    reusedFrom && `From run ${reusedFrom}`,
  ];
  return facts.filter(Boolean).join(' · ');
}

function remarksOf(trial: TrialResult): Content[] {
  const { flags, notes, attempts } = trial;
  return [
    ...flags.map((flag) => html`<b>${oneLine(flag)}</b> ${explainFlag(trial, flag)}`),
    ...notes.slice(0, 3).map((note) => oneLine(note, 400)),
    ...(notes.length > 3 ? [`${notes.length - 3} more notes from capture are in results.json.`] : []),
    ...attempts
      .slice(0, -1)
      .map((attempt, index) => html`Attempt ${index + 1}: ${oneLine(endingOf(attempt))}, in ${filePath(attempt.dir)}`),
  ];
}

/** The criteria on which the trial fell short. */
function lossesOf(results: Results, trial: TrialResult): Content {
  const lost = (results.scoring?.criteria ?? []).flatMap((criterion) => {
    const { id, label } = criterion;
    const scored = trial.score?.criteria[id];
    if (!scored || !pointsLost(scored)) return [];
    return html`<li><b>${pointsLost(scored)}</b> of ${scored.of} on ${id}: ${oneLine(label, 200)} <small>${oneLine(basisOf(results, trial, criterion), 300)}</small></li>`;
  });
  return lost.length > 0 && html`<h3>Points lost</h3><ul>${lost}</ul>`;
}

const LAST_SEEN: Record<Observation['state'], string> = {
  busy: 'was still working',
  blocked: 'was blocked',
  settled: 'had finished',
  unused: 'had never been given work',
  unharvested: 'had a result that nobody took up',
};

/** For a job that outlives a turn: who was started, who finished, and what was never taken up. */
function jobsOf({ steps }: TrialResult): Content {
  return steps.map(({ name, data }) => {
    if (!isJobRecord(data)) return null;
    const items = data.observations
      .toSorted((a, b) => a.firstSeen - b.firstSeen)
      .map(({ probe, id, state, status, listed, firstSeen, lastSeen }) => {
        const end = listed
          ? `At ${duration(lastSeen)} it ${LAST_SEEN[state]}`
          : `It was gone after ${duration(lastSeen)}`;
        return html`<li>${oneLine(`${probe}/${id}`, 100)} appeared at ${duration(firstSeen)}. ${end}${status && ` (${oneLine(status, 60)})`}.</li>`;
      });
    const end =
      data.jobTime === null
        ? `It had not ended by ${duration(data.observedUntil)}.`
        : `It went quiet at ${duration(data.jobTime)}.`;
    return html`<h3>The job <small>${name}, from the start of the first turn</small></h3>
      <p>${data.dispatched ? end : 'The agent started no work that outlived its turn.'}</p>
      ${items.length > 0 && html`<ul>${items}${data.moreObservations > 0 && html`<li>${data.moreObservations} more are not listed.</li>`}</ul>`}`;
  });
}

/** The stylesheet shows a page only while it is the link's target, so no script is needed. */
export function trialPage(results: Results, trial: TrialResult, around: Surroundings, evidence: Content): Markup {
  const { cell, arm, repeat, outcome, detail, dir } = trial;
  const step = (text: string, to?: TrialResult) => to && html`<a href="${anchor(pageId(to))}">${text}</a>`;
  const title = [cell, titleIn(results, arm), ...(results.run.repeats > 1 ? [`#${repeat}`] : [])];
  const remarks = remarksOf(trial);
  const facts = factsOf(trial);
  return html`<article id="${pageId(trial)}" tabindex="-1">
    <nav aria-label="Pages"><a class="back" href="${around.hasGrid ? anchor(markId(trial)) : '#top'}">← Report</a><a href="${anchor(cellId(cell))}">Task and other solutions</a>${step('Previous', around.previous)}${step('Next', around.next)}</nav>
    <h2>${spaced(title, ' · ')}</h2>
    <p><span class="mark ${outcome}">${oneLine(endingOf(trial))}</span> ${oneLine(detail ?? '', 1000)}</p>
    <p class="note">${facts}${facts && ' · '}${dir && filePath(dir)}</p>
    ${remarks.length > 0 && html`<ul>${remarks.map((remark) => html`<li>${remark}</li>`)}</ul>`}
    ${lossesOf(results, trial)}${jobsOf(trial)}${evidence}
  </article>`;
}

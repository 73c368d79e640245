import { distinct, groupBy } from '../../base/lists.js';
import { oneLine } from '../../base/text.js';
import { armsOf } from '../../scoring/results/arms.js';
import type { Results } from '../../scoring/results/schema.js';
import { isNeeded } from '../../scoring/results/tallies.js';
import type { TrialResult } from '../../scoring/results/trial-schema.js';
import { endingOf } from '../format.js';
import { tagsOf } from '../tables/cells.js';
import { markOf } from '../tables/trials.js';
import { armName } from './charts/parts.js';
import { anchor, cellId, type Links, MAX_PAGES, markId } from './links.js';
import { across, html, type Markup } from './markup.js';
import { cutNote, scroller } from './table.js';

/** With more cells than this, the grid scrolls by itself, and can hide the cells on which all arms end alike. */
const MANY_CELLS = 24;
const MARKS_IN_A_LINE = 5;
/** The arms share this much of the width equally, whatever the length of their names. */
const ARMS_WIDTH = 0.8;

function mark(trial: TrialResult, links: Links): Markup {
  const { outcome, dir, arm, repeat, flags } = trial;
  const address = dir && links.to(dir);
  if (!address) return html`<span class="mark ${outcome}">${markOf(trial)}</span>`;
  const title = oneLine(`${arm} #${repeat}: ${endingOf(trial)}`);
  return html`<a class="mark ${outcome}" id="${markId(trial)}" href="${address}" title="${title}"${flags.length > 0 && html` data-flags="${flags.join(' ')}"`}>${markOf(trial)}</a>`;
}

/** Hidden until the page's script takes it over. */
function filters({ trials, cells, arms }: Results): Markup {
  const choice = (name: string, label: string, values: string[]) => {
    const options = distinct(values).map((value) => html`<option value="${value}">${oneLine(value, 60)}</option>`);
    return (
      options.length > 0 &&
      html`<label>${label} <select name="${name}"><option value="">any</option>${options}</select></label>`
    );
  };
  const outcomes = trials.map(({ outcome }) => outcome);
  const flags = trials.flatMap((trial) => trial.flags);
  return html`<form class="filters" role="search" hidden>
    ${choice('outcome', 'Outcome', outcomes)}
    ${choice('arm', 'Arm', Object.keys(arms))}
    ${choice('tag', 'Tag', cells.flatMap(tagsOf).sort())}
    ${choice('flag', 'Flag', flags)}
    <label>Search <input type="search" name="q" placeholder="prompts, tests, diffs"></label>
    <button type="button">Clear</button><output></output>
  </form>`;
}

export function grid(results: Results, links: Links): Markup {
  const arms = armsOf(results);
  const byCell = groupBy(results.trials, ({ cell }) => cell);
  const cells = results.cells.filter(({ id }) => byCell.get(id)?.some(isNeeded));
  const shown = cells.slice(0, Math.ceil(MAX_PAGES / (arms.length * results.run.repeats)));
  const rows = shown.map((cell) => {
    const { id, tags } = cell;
    const trials = byCell.get(id) ?? [];
    const byArm = groupBy(trials, ({ arm }) => arm);
    const contested = trials.filter(isNeeded).filter(({ arm }) => results.arms[arm]?.kind !== 'control');
    const even = distinct(contested.map(({ outcome }) => outcome)).length < 2;
    const about = oneLine(Object.values(tags).join(', '), 60);
    return html`<tr${even && html` class="even"`} data-cell="${id}" data-tags="${JSON.stringify(tagsOf(cell))}">
      <th scope="row"><a href="${anchor(cellId(id))}">${id}</a>${about && html` <small>${about}</small>`}</th>
      ${arms.map(({ name }) => html`<td data-arm="${name}">${byArm.get(name)?.map((trial) => mark(trial, links))}</td>`)}
    </tr>`;
  });
  const totals = arms.map(({ passed, failed }) => html`<td>${passed}/${passed + failed}</td>`);
  const table = html`<table>
    <thead><tr><th scope="col">Cell</th>${arms.map((arm) => html`<th scope="col">${armName(arm)}</th>`)}</tr></thead>
    <tbody>${rows}</tbody>
    ${!results.scoring?.scoredOnly && html`<tfoot><tr><th scope="row">Passed</th>${totals}</tr></tfoot>`}
  </table>`;
  const many = shown.length > MANY_CELLS;
  return html`<div class="grid${many && ' many'}${results.run.repeats > MARKS_IN_A_LINE && ' wraps'}" style="--column: ${across(ARMS_WIDTH / arms.length)}">
    ${filters(results)}
    ${many && html`<label class="toggle"><input type="checkbox"> Only cells with mixed outcomes, controls aside</label>`}
    <a class="skip" href="#past-the-grid">Skip the grid</a>
    ${scroller('Cells by arm', table)}
    ${results.trials.some(({ flags }) => flags.length > 0) && html`<p class="note">An underlined mark has a flag, such as a false claim. The trial's page explains it.</p>`}
    <span id="past-the-grid"></span>${cutNote(cells.length - shown.length)}
  </div>`;
}

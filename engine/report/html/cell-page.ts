import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { abridge } from '../../agents/transcript.js';
import { orNull } from '../../base/refusal.js';
import { oneLine, plain, plural } from '../../base/text.js';
import { coveredShare, describeLeftOut } from '../../checks/coverage.js';
import type { Store } from '../../receipts/store.js';
import type { CellResult } from '../../scoring/results/cells.js';
import type { Results } from '../../scoring/results/schema.js';
import { isFinished } from '../../scoring/results/tallies.js';
import type { TrialResult } from '../../scoring/results/trial-schema.js';
import { inputsDir } from '../../spec/snapshot.js';
import type { Cell } from '../../spec/types.js';
import { shortId, standingFigure } from '../format.js';
import { titleIn } from '../tables/arms.js';
import { tagsOf } from '../tables/cells.js';
import { fitting } from './evidence/excerpt.js';
import { anchor, cellId, pageId } from './links.js';
import { type Content, html, type Markup } from './markup.js';

/** Null if its copy in the snapshot is gone. */
export function promptOf(store: Store, { prompt }: Cell): string | null {
  if (typeof prompt === 'string') return prompt;
  return orNull(() => readFileSync(join(inputsDir(store.root), prompt.file), 'utf8'));
}

export const showPrompt = (prompt: string | null, room: number): Markup =>
  prompt === null
    ? html`<p>Not shown: the file is missing.</p>`
    : html`<pre class="prompt">${plain(abridge(prompt, room).replaceAll('\t', '    ')).trimEnd()}</pre>`;

export function showTests({ failToPass, passToPass, tolerated, coverage }: CellResult, room: number): Content {
  const list = (title: string, ids: string[], isOpen = false) => {
    const items = fitting(ids, (id) => html`<li>${oneLine(id, 300)}</li>`, room / 3);
    const more = ids.length - items.length;
    return (
      ids.length > 0 &&
      html`<details${isOpen && ids.length <= 20 && ' open'}>
        <summary>${plural(ids.length, 'test')} ${title}</summary>
        <ul class="tests">${items}${more > 0 && html`<li>${more} more are in results.json.</li>`}</ul>
      </details>`
    );
  };
  if (failToPass.length + passToPass.length === 0) return null;
  return html`<h3>Tests that a pass covers ${coverage && html`<small>${coveredShare(coverage)}</small>`}</h3>
    ${list('that must start to pass', failToPass, true)}
    ${list('that must keep passing', passToPass)}
    ${list('that the oracle fails too, and no arm must pass', tolerated)}
    ${coverage?.leftOut.map((part) => html`<p><b>Not covered:</b> ${oneLine(describeLeftOut(part), 600)}</p>`)}`;
}

export interface CellEvidence {
  prompt: Content;
  tests: Content;
  oracle: Content;
}

/** The page's script fills `.compare` with two of the diffs that the list of solutions leads to, `data-work` first. */
export function cellPage(results: Results, cell: CellResult, trials: TrialResult[], shown: CellEvidence): Markup {
  const remarks = [cell.detail ?? [], cell.caveats, cell.concerns.map(({ detail }) => detail)].flat();
  const solutions = trials.map((trial) => {
    const name = `${titleIn(results, trial.arm)}${results.run.repeats > 1 ? ` #${trial.repeat}` : ''}`;
    const isWork = results.arms[trial.arm]?.kind !== 'control' && isFinished(trial) && Boolean(trial.changed?.length);
    return html`<li><a href="${anchor(pageId(trial))}"${isWork && ' data-work'}>${name}: ${oneLine(standingFigure(trial))}</a></li>`;
  });
  return html`<article id="${cellId(cell.id)}" tabindex="-1">
    <nav aria-label="Pages"><a class="back" href="#top">← Report</a></nav>
    <h2>Cell ${cell.id}</h2>
    <p class="note">${oneLine([`Starts from ${shortId(cell.base)}`, ...tagsOf(cell)].join(' · '), 600)}</p>
    ${cell.admitted === false && html`<p><span class="mark fault">rejected (${cell.reason})</span></p>`}
    ${remarks.length > 0 && html`<ul>${remarks.map((remark) => html`<li>${oneLine(remark, 1000)}</li>`)}</ul>`}
    ${shown.prompt && html`<h3>Prompt</h3>${shown.prompt}`}
    ${shown.tests}
    ${solutions.length > 0 && html`<h3>Solutions</h3><ul class="solutions">${solutions}</ul><div class="compare"></div>`}
    ${shown.oracle && html`<div class="oracle"><h3>The oracle <small>the known good solution</small></h3>${shown.oracle}</div>`}
  </article>`;
}

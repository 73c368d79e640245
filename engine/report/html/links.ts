import { oneLine } from '../../base/text.js';
import { trialKey } from '../../receipts/state.js';
import type { Results } from '../../scoring/results/schema.js';
import type { TrialResult } from '../../scoring/results/trial-schema.js';
import { type Entry, hrefOf } from '../table.js';
import { type Content, html, type Markup, spaced } from './markup.js';

/* The report is often read without its root, so every link leads to a place in the page. A file is only named. */

/** Trials past this many have no page. */
export const MAX_PAGES = 10_000;

export const filePath = (path: string): Markup => html`<code>${path}</code>`;

export const pageId = (trial: TrialResult): string => `trial/${trialKey(trial)}`;
export const markId = (trial: TrialResult): string => `mark/${trialKey(trial)}`;
export const cellId = (cell: string): string => `cell/${cell}`;
export const anchor = (id: string): string => `#${hrefOf(id)}`;

/** Turns a path in the root into the address of the trial's or the cell's page that it belongs to. */
export class Links {
  readonly paged: TrialResult[];
  readonly #byFolder = new Map<string, string>();

  constructor({ trials, cells }: Pick<Results, 'trials' | 'cells'>) {
    this.paged = trials.filter(({ dir }) => dir !== null).slice(0, MAX_PAGES);
    for (const trial of this.paged) for (const { dir } of trial.attempts) this.#byFolder.set(dir, pageId(trial));
    for (const { id, dir } of cells) if (dir !== null) this.#byFolder.set(dir, cellId(id));
  }

  to(path: string): string | null {
    const id = this.#byFolder.get(path);
    if (id) return anchor(id);
    return path.includes('/') ? this.to(path.slice(0, path.lastIndexOf('/'))) : null;
  }

  entry(entry: Entry): Content {
    return spaced(
      [entry].flat().map((part) => {
        if (typeof part === 'string') return oneLine(part);
        const address = this.to(part.path);
        const text = oneLine(part.text);
        return address ? html`<a href="${address}">${text}</a>` : html`<span title="${part.path}">${text}</span>`;
      }),
    );
  }
}

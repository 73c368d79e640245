import { oneLine } from '../../base/text.js';
import { trialKey } from '../../receipts/state.js';
import type { TrialResult } from '../../scoring/results/trial-schema.js';
import { type Entry, hrefOf } from '../table.js';
import { type Content, html, type Markup, spaced } from './markup.js';

/** Trials past this many have no page, and their links lead to their folders. */
export const MAX_PAGES = 10_000;

export const fileLink = (text: string, path: string): Markup => html`<a href="${hrefOf(path)}">${text}</a>`;

export const pageId = (trial: TrialResult): string => `trial/${trialKey(trial)}`;
export const markId = (trial: TrialResult): string => `mark/${trialKey(trial)}`;
export const anchor = (id: string): string => `#${hrefOf(id)}`;

/** A link to an attempt's folder becomes one to its trial's page, which is there even if the folder is not. */
export class Links {
  readonly paged: TrialResult[];
  readonly #byFolder = new Map<string, TrialResult>();

  constructor(trials: TrialResult[]) {
    this.paged = trials.filter(({ dir }) => dir !== null).slice(0, MAX_PAGES);
    for (const trial of this.paged) for (const { dir } of trial.attempts) this.#byFolder.set(dir, trial);
  }

  to(path: string): string {
    const trial = this.#byFolder.get(path);
    return trial ? anchor(pageId(trial)) : hrefOf(path);
  }

  entry(entry: Entry): Content {
    return spaced(
      [entry]
        .flat()
        .map((part) =>
          typeof part === 'string' ? oneLine(part) : html`<a href="${this.to(part.path)}">${oneLine(part.text)}</a>`,
        ),
    );
  }
}

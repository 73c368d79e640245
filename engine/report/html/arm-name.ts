import type { NamedArm } from '../tables/arms.js';
import { html, type Markup } from './markup.js';

/** An arm's name, and its kind unless it is a live model. */
export const armName = ({ name, kind }: Pick<NamedArm, 'name' | 'kind'>): Markup =>
  html`<span class="arm">${name}${kind !== 'cli' && html` <small>${kind}</small>`}</span>`;

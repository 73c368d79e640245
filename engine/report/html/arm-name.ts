import { type Labelled, labelOf } from '../../scoring/results/arms.js';
import { html, type Markup } from './markup.js';

export function armName(arm: Labelled): Markup {
  const label = labelOf(arm);
  return html`<span class="arm">${arm.name}${label && html` <small>${label}</small>`}</span>`;
}

import { html, type Markup } from './markup.js';

/*
 * The sections are worded once, in templates/report/. This reads the little Markdown that those templates are
 * written in. It never sees a value: each is held aside as markup, and a token stands in its place.
 */

const TOKEN = /\ue000(\d+)\ue001/g;
const ONLY_A_TOKEN = /^\ue000(\d+)\ue001$/;

export class Prose {
  readonly #held: { markup: Markup; block: boolean }[] = [];

  /** Returns the token for `markup`. A block stands outside any paragraph. */
  hold(markup: Markup, { block = false } = {}): string {
    const token = `\ue000${this.#held.push({ markup, block }) - 1}\ue001`;
    return block ? `\n\n${token}\n\n` : token;
  }

  blocks(markdown: string): string {
    return markdown
      .split(/\n{2,}/)
      .filter((block) => block.trim() !== '')
      .map((block) => this.#block(block.replace(/^\n|\n$/g, '')))
      .join('\n');
  }

  #block(text: string): string {
    const alone = this.#held[Number(ONLY_A_TOKEN.exec(text)?.[1])];
    if (alone?.block) return alone.markup.source;
    if (text.startsWith('    ')) return codeBlock(text.replace(/^ {4}/gm, '')).source;
    if (text.startsWith('### ')) return `<h3>${this.inline(text.slice(4))}</h3>`;
    if (!text.startsWith('- ')) return `<p>${this.inline(text)}</p>`;
    const items = text.split(/^- /m).slice(1);
    return `<ul>${items.map((item) => `<li>${this.inline(item.trim())}</li>`).join('')}</ul>`;
  }

  inline(text: string): string {
    return html`${text}`.source
      .replace(/`([^`]+)`/g, '<code>$1</code>')
      .replace(/\*\*(.+?)\*\*/g, '<strong>$1</strong>')
      .replace(/\[([^\]]+)\]\(([^)]+)\)/g, '<code>$1</code>')
      .replace(TOKEN, (_, index) => this.#held[Number(index)]?.markup.source ?? '');
  }
}

export const codeBlock = (text: string): Markup => html`<pre><code>${text}</code></pre>`;

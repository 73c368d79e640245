import { html, type Markup } from '../markup.js';
import { type Excerpt, fitting, type Shown } from './excerpt.js';

/** So that one minified line does not take the room of a whole diff. */
const LINE_LENGTH = 500;
const BINARY_DATA = /(?<=^GIT binary patch\n)[\s\S]*?(?=^diff --git |(?![\s\S]))/gm;

export function showDiff({ head, tail }: Excerpt, room: number): Shown {
  const text = head.replace(BINARY_DATA, '[binary data cut]\n');
  const lines = text.replace(/\n$/, '').split('\n');
  let inHunk = false;

  function draw(whole: string): Markup {
    const more = whole.length - LINE_LENGTH;
    const line = `${more > 0 ? `${whole.slice(0, LINE_LENGTH)} [${more} characters cut]` : whole}\n`;
    if (line.startsWith('diff ')) {
      inHunk = false;
      return html`<b>${line}</b>`;
    }
    inHunk ||= line.startsWith('@@');
    if (!inHunk || line.startsWith('@@')) return html`<i>${line}</i>`;
    if (line.startsWith('+')) return html`<ins>${line}</ins>`;
    return line.startsWith('-') ? html`<del>${line}</del>` : html`${line}`;
  }

  const drawn = fitting(lines, draw, room);
  const isWhole = tail === null && drawn.length === lines.length;
  return {
    markup: html`<pre class="diff">${drawn}</pre>`,
    cut: isWhole ? null : `Cut after ${drawn.length}${tail === null ? ` of ${lines.length}` : ''} lines.`,
  };
}

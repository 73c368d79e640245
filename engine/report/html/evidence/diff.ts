import { plural } from '../../../base/text.js';
import { sum } from '../../../scoring/statistics/rates.js';
import { html, type Markup } from '../markup.js';
import { bytesOf, type Excerpt, fitting, type Shown } from './excerpt.js';

/** So that one minified line does not take the room of a whole diff. */
const LINE_LENGTH = 500;
/** Files start unfolded until this many lines show. */
const OPEN_LINES = 120;
const BINARY_DATA = /(?<=^GIT binary patch\n)[\s\S]*?(?=^diff --git |(?![\s\S]))/gm;
/** A file's heading already says what these lines of its header do. */
const REDUNDANT = /^(diff --git|index|---|\+\+\+) /;

/** The path after the change, as git writes it. */
function pathOf(lines: string[]): string {
  const named = lines.slice(0, 8).find((line) => /^(\+\+\+ "?b\/|rename to |copy to )/.test(line));
  const header = /^diff --git "?a\/(.*?)"? "?b\//.exec(lines[0] ?? '')?.[1];
  return named?.replace(/^(\+\+\+ "?b\/|\w+ to "?)|["\t]$/g, '') ?? header ?? 'Changes';
}

function lineOf(whole: string, inHunk: boolean): Markup {
  if (!inHunk && REDUNDANT.test(whole)) return html``;
  const more = whole.length - LINE_LENGTH;
  const line = `${more > 0 ? `${whole.slice(0, LINE_LENGTH)} [${more} characters cut]` : whole}\n`;
  if (!inHunk || line.startsWith('@@')) return html`<i>${line}</i>`;
  if (line.startsWith('+')) return html`<ins>${line}</ins>`;
  return line.startsWith('-') ? html`<del>${line}</del>` : html`${line}`;
}

/** A list of files, each of which folds. */
export function showDiff({ head, tail }: Excerpt, room: number): Shown {
  const text = head.replace(BINARY_DATA, '[binary data cut]\n');
  const files = text.split(/^(?=diff --git )/m).map((file) => file.replace(/\n$/, '').split('\n'));
  const drawn: Markup[] = [];
  let [left, shown, unfolded] = [room, 0, 0];
  for (const [index, lines] of files.entries()) {
    const firstHunk = lines.findIndex((line) => line.startsWith('@@'));
    const count = (sign: string) =>
      firstHunk < 0 ? 0 : lines.slice(firstHunk).filter(([mark]) => mark === sign).length;
    const path = pathOf(lines).slice(0, LINE_LENGTH);
    const summary = html`<summary><code>${path}</code> <small>+${count('+')} −${count('-')}</small></summary>`;
    left -= bytesOf(summary) + '<details open><pre class="diff"></pre></details>'.length;
    if (left < 0) break;
    // One large file leaves some room for the names and first lines of those after it.
    const share = index < files.length - 1 ? left * 0.8 : left;
    const body = fitting(lines.entries(), ([at, line]) => lineOf(line, firstHunk >= 0 && at >= firstHunk), share);
    const isOpen = unfolded + body.length <= OPEN_LINES;
    if (isOpen) unfolded += body.length;
    shown += body.length;
    left -= bytesOf(html`${body}`);
    const cut = body.length < lines.length && html`<b>[${plural(lines.length - body.length, 'line')} cut]</b>`;
    drawn.push(html`<details${isOpen && ' open'}>${summary}<pre class="diff">${body}${cut}</pre></details>`);
  }
  const total = sum(files.map((lines) => lines.length));
  return {
    markup: html`<div class="files">${drawn}</div>`,
    cut: tail === null && shown === total ? null : `Cut after ${shown}${tail === null ? ` of ${total}` : ''} lines.`,
  };
}

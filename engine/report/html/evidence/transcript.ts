import { abridge, parseTranscript, type TranscriptEvent } from '../../../agents/transcript.js';
import { oneLine, plain, plural } from '../../../base/text.js';
import { html, type Markup } from '../markup.js';
import { bytesOf, type Excerpt, fitting, type Shown } from './excerpt.js';

/** One text gets at most this share of the room, and this many characters. */
const TEXT_SHARE = 1 / 8;
const TEXT_LENGTH = 8000;
const OUTPUT_LENGTH = 2000;
/** A longer prompt or reply is folded, and so is a row of more tool calls. */
const FOLDED = 1200;
const OPEN_CALLS = 2;

function eventOf(event: TranscriptEvent, length: number): Markup {
  const shown = (text: string, limit = length) => plain(abridge(text, limit).replaceAll('\t', '    ')).trimEnd();
  const item = (label: string, body: Markup) =>
    html`<li class="${event.type}"><small>${label}${event.at && ` · ${event.at.slice(11, 19)}`}</small>${body}</li>`;
  const said = (label: string, text: string) => {
    const whole = html`<p>${shown(text)}</p>`;
    return item(
      label,
      text.length > FOLDED ? html`<details><summary>${oneLine(text, 160)}</summary>${whole}</details>` : whole,
    );
  };
  switch (event.type) {
    case 'prompt':
      return said(`Turn ${event.turn}: ${event.kind}`, event.text);
    case 'reply':
      return said('Reply', event.text);
    case 'tool': {
      const output = event.output && shown(event.output, Math.min(length, OUTPUT_LENGTH));
      const body = html`<pre><b>${shown(event.command)}</b>${output && `\n${output}`}</pre>`;
      return item(`Tool: ${shown(event.tool, 100)}${event.failed ? ', failed' : ''}`, body);
    }
    case 'fault':
      return said(`Fault: ${event.reason}`, event.text ?? '');
    case 'refusal':
      return said(`Connection refused${event.routine ? ', routine' : ''}`, event.host);
    default:
      return said('Notice', 'text' in event ? event.text : '');
  }
}

/** `drawn` has an item for each of the events. */
function withCallsFolded(events: TranscriptEvent[], drawn: Markup[]): Markup[] {
  const rows: Markup[][] = [];
  for (const [index, item] of drawn.entries()) {
    if (events[index]?.type === 'tool' && events[index - 1]?.type === 'tool') rows.at(-1)?.push(item);
    else rows.push([item]);
  }
  return rows.map((row) =>
    row.length > OPEN_CALLS
      ? html`<li><details><summary>${row.length} tool calls</summary><ol class="transcript">${row}</ol></details></li>`
      : html`${row}`,
  );
}

/** The start holds the prompt and the end the last reply, so the middle is what gets cut. */
export function showTranscript({ head, tail }: Excerpt, room: number): Shown {
  const eventsIn = (text: string) => parseTranscript(text).filter(({ type }) => type !== 'usage');
  const length = 2 * Math.floor(Math.min(room * TEXT_SHARE, TEXT_LENGTH) / 2);
  const draw = (event: TranscriptEvent) => eventOf(event, length);
  const events = eventsIn(head);
  const first = fitting(events, draw, room / 2);
  const rest = tail === null ? events.slice(first.length) : eventsIn(tail);
  const last = fitting(rest.toReversed(), draw, room - bytesOf(html`${first}`)).reverse();

  const missing = tail === null ? rest.length - last.length : null;
  const cut = missing === 0 ? null : `${missing === null ? 'Events' : plural(missing, 'event')} cut from the middle.`;
  const items = [
    withCallsFolded(events, first),
    cut && html`<li class="note">${cut}</li>`,
    withCallsFolded(rest.slice(rest.length - last.length), last),
  ];
  const list = html`<ol class="transcript">${items}</ol>`;
  const count = first.length + last.length;
  return { markup: count > 30 ? html`<details><summary>Show ${count} events</summary>${list}</details>` : list, cut };
}

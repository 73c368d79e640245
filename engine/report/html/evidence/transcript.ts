import { abridge, parseTranscript, type TranscriptEvent } from '../../../agents/transcript.js';
import { plain, plural } from '../../../base/text.js';
import { html, type Markup } from '../markup.js';
import { bytesOf, type Excerpt, fitting, type Shown } from './excerpt.js';

/** One text gets at most this share of the room, and this many characters. */
const TEXT_SHARE = 1 / 8;
const TEXT_LENGTH = 8000;
const OUTPUT_LENGTH = 2000;

function eventOf(event: TranscriptEvent, length: number): Markup {
  const shown = (text: string, limit = length) => plain(abridge(text, limit).replaceAll('\t', '    ')).trimEnd();
  const item = (label: string, body: Markup) =>
    html`<li class="${event.type}"><small>${label} · ${event.at.slice(11, 19)}</small>${body}</li>`;
  const said = (label: string, text: string) => item(label, html`<p>${shown(text)}</p>`);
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
  return { markup: html`<ol class="transcript">${first}${cut && html`<li class="note">${cut}</li>`}${last}</ol>`, cut };
}

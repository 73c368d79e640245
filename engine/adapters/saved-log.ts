import { isRecord, parseJson } from '../base/json.js';
import { withoutBom } from '../base/text.js';
import type { Adapter, Happening } from './adapter.js';
import { eventIn } from './events.js';
import { dateOf, type Fields } from './fields.js';
import { Progress } from './progress.js';
import { ADAPTERS } from './registry.js';

export interface SavedLog {
  /** `events`, or the name of the CLI that wrote it. */
  format: string;
  /** In the order of their times. One has no `at` if the log gives no time at or before it. */
  events: Happening[];
  /** Lines that are not JSON objects or, in a file of events, not events. */
  skipped: number;
  /** More was used than the `usage` events show, as when a log ends early or lacks its sub-agents. */
  partial: boolean;
}

async function replay(adapter: Adapter, lines: Fields[]): Promise<Pick<SavedLog, 'events' | 'partial'>> {
  const events: Happening[] = [];
  let at: string | undefined;
  const note = (event: Happening) => events.push({ ...event, at: event.at ?? at });
  const context = {
    seat: {},
    prompt: '',
    sandboxed: false,
    conversation: undefined,
    earlier: [],
    progress: new Progress(),
    follow: () => () => {},
  };
  const reader = adapter.reader({ ...context, note });
  for (const line of lines) {
    at = dateOf(line.timestamp ?? line.written_at) ?? at;
    reader.saved?.(line);
  }
  const { calls, whole } = await reader.finish(0, async () => '');
  for (const call of calls) note({ type: 'usage', ...call });
  const timeOf = (event: Happening) => (event.at ? Date.parse(event.at) : 0);
  return { events: events.sort((a, b) => timeOf(a) - timeOf(b)), partial: !whole };
}

/**
 * Reads the log of a run made elsewhere: our own events, or what a supported CLI printed or keeps of a conversation.
 * Several files of one CLI may be joined, the main conversation first. Null if it is none of these. It does no I/O.
 */
export async function readSavedLog(content: string): Promise<SavedLog | null> {
  const text = withoutBom(content);
  const whole = parseJson(text);
  const values =
    whole === undefined
      ? text
          .split(/[\r\n]+/)
          .filter((line) => line.trim())
          .map(parseJson)
      : [whole].flat();
  const lines = values.filter(isRecord);
  for (const line of lines) {
    if (eventIn(line)) {
      const events = lines.flatMap((each) => eventIn(each) ?? []);
      return { format: 'events', events, skipped: values.length - events.length, partial: false };
    }
    const [format, adapter] = Object.entries(ADAPTERS).find(([, { wrote }]) => wrote(line)) ?? [];
    if (format && adapter) return { format, ...(await replay(adapter, lines)), skipped: values.length - lines.length };
  }
  return null;
}

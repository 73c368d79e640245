import { isRecord, parseJson } from '../base/json.js';
import { withoutBom } from '../base/text.js';
import type { Adapter, Happening } from './adapter.js';
import { eventIn } from './events.js';
import { dateOf, type Fields, record, text } from './fields.js';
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
  /** The folder in which the agent began, if the log says. */
  workspace?: string;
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

/** A log is one JSON value, or one on each line. */
function valuesIn(content: string): unknown[] {
  const whole = parseJson(withoutBom(content));
  if (whole !== undefined) return [whole].flat();
  // Each of several joined files may start with a byte order mark, which `trim` removes.
  const lines = content.split(/[\r\n]+/).map((line) => line.trim());
  return lines.filter(Boolean).map(parseJson);
}

/** The first line that is known tells the format. There is no adapter for our own events. */
function formatOf(lines: Fields[]): [name: string, adapter?: Adapter] | null {
  for (const line of lines) {
    const found = eventIn(line)
      ? (['events'] as [string])
      : Object.entries(ADAPTERS).find(([, { wrote }]) => wrote(line));
    if (found) return found;
  }
  return null;
}

export const isSavedLog = (content: string): boolean => formatOf(valuesIn(content).filter(isRecord)) !== null;

const folderIn = ({ cwd, payload, info }: Fields): string | undefined =>
  text(cwd) ?? text(record(payload).cwd) ?? text(record(info).directory);

/**
 * Reads the log of a run made elsewhere: our own events, or what a supported CLI printed or keeps of a conversation.
 * Several files of one CLI may be joined, the main conversation first. Null if it is none of these. It does no I/O.
 */
export async function readSavedLog(content: string): Promise<SavedLog | null> {
  const values = valuesIn(content);
  const lines = values.filter(isRecord);
  const [format, adapter] = formatOf(lines) ?? [];
  if (!format) return null;
  const workspace = lines.map(folderIn).find((folder) => folder?.startsWith('/'));
  if (adapter) return { format, workspace, ...(await replay(adapter, lines)), skipped: values.length - lines.length };
  const events = lines.flatMap((line) => eventIn(line) ?? []);
  return { format, workspace, events, skipped: values.length - events.length, partial: false };
}

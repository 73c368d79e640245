import type { Happening } from '../adapters/adapter.js';
import { eventIn } from '../adapters/events.js';
import { dateOf, type Fields, text } from '../adapters/fields.js';
import type { Call } from '../adapters/usage.js';
import { readIfPresent } from '../base/files.js';
import { LIMITS } from '../base/limits.js';
import type { StepResult } from '../receipts/data.js';
import { JsonLines } from './json-lines.js';

const REPORTABLE_FAULTS = ['rate-limit', 'auth', 'provider', 'cannot-start', 'empty-turn'];

export const POLL_MS = 200;

interface Reported {
  calls: Call[];
  fault: StepResult | null;
}

/** Follows `$TRIAL_EVENTS` while the agent runs, so that each event gets its own time. */
export class EventFile {
  fault: StepResult | null = null;
  hasToolCall = false;
  readonly lines = new JsonLines((line) => this.#take(line));
  #offset = 0;
  readonly #calls: Call[] = [];

  constructor(
    private readonly file: string,
    private readonly note: (happening: Happening) => void,
  ) {}

  read(): void {
    while (this.#offset < LIMITS.outBytes) {
      const data = readIfPresent(this.file, 1 << 20, this.#offset)?.data;
      if (!data?.length) return;
      this.#offset += data.length;
      this.lines.push(data);
    }
  }

  /** The rest of a file that has passed the limit is never read. */
  get isCut(): boolean {
    return this.#offset >= LIMITS.outBytes;
  }

  /** Returns what was reported since the last time. Tool calls have gone to the transcript as they came. */
  collect(): Reported {
    const { lines, fault } = this;
    const { dropped } = lines;
    if (dropped > 0) this.note({ type: 'notice', text: `${dropped} of the lines in $TRIAL_EVENTS were not events.` });
    [lines.dropped, this.fault] = [0, null];
    return { calls: this.#calls.splice(0), fault };
  }

  #take(line: Fields): void {
    const event = eventIn(line);
    if (event?.type === 'usage') this.#calls.push(event);
    if (event?.type === 'tool') this.hasToolCall = true;
    if (event?.type === 'usage' || event?.type === 'tool') this.note(event);
    else if (event?.type === 'fault') {
      const reason = REPORTABLE_FAULTS.find((known) => known === event.reason) ?? 'provider';
      const detail = event.text ?? `The command reported a fault: ${text(line.reason) ?? 'no reason given'}.`;
      this.fault = { status: 'fault', reason, detail, resetsAt: dateOf(text(line.resetsAt)) };
    } else this.lines.dropped += 1;
  }
}

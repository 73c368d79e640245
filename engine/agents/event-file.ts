import type { Happening } from '../adapters/adapter.js';
import { eventIn } from '../adapters/events.js';
import { dateOf, type Fields, text } from '../adapters/fields.js';
import type { Call } from '../adapters/usage.js';
import { LIMITS } from '../base/limits.js';
import type { StepResult } from '../receipts/data.js';
import { JsonLinesFile } from './json-lines.js';

const REPORTABLE_FAULTS = ['rate-limit', 'auth', 'provider', 'cannot-start', 'empty-turn'];

/** How often the files that an agent is writing are read. */
export const POLL_MS = 200;

interface Reported {
  calls: Call[];
  fault: StepResult | null;
}

/** Follows `$TRIAL_EVENTS` while the agent runs, so that each event gets its own time. */
export class EventFile {
  hasToolCall = false;
  readonly lines: JsonLinesFile;
  readonly #calls: Call[] = [];
  #fault: StepResult | null = null;

  constructor(
    file: string,
    private readonly note: (happening: Happening) => void,
  ) {
    this.lines = new JsonLinesFile(file, LIMITS.outBytes, (line) => this.#take(line));
  }

  read(): void {
    this.lines.read();
  }

  get isCut(): boolean {
    return this.lines.isCut;
  }

  /** Returns what was reported since the last time. Tool calls have gone to the transcript as they came. */
  collect(): Reported {
    const [{ dropped }, fault] = [this.lines, this.#fault];
    if (dropped > 0) this.note({ type: 'notice', text: `${dropped} of the lines in $TRIAL_EVENTS were not events.` });
    [this.lines.dropped, this.#fault] = [0, null];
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
      this.#fault = { status: 'fault', reason, detail, resetsAt: dateOf(text(line.resetsAt)) };
    } else this.lines.dropped += 1;
  }
}

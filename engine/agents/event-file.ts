import type { Happening } from '../adapters/adapter.js';
import { eventIn } from '../adapters/events.js';
import { dateOf, type Fields, text } from '../adapters/fields.js';
import type { Call } from '../adapters/usage.js';
import { readIfPresent } from '../base/files.js';
import { LIMITS } from '../base/limits.js';
import type { StepResult } from '../receipts/data.js';
import { JsonLines } from './json-lines.js';

const REPORTABLE_FAULTS = ['rate-limit', 'auth', 'provider', 'cannot-start'];

/** Follows `$TRIAL_EVENTS` while the agent runs, so that each event gets its own time. */
export class EventFile {
  readonly calls: Call[] = [];
  fault: StepResult | null = null;
  readonly lines = new JsonLines((line) => this.#take(line));
  #offset = 0;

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

  #take(line: Fields): void {
    const event = eventIn(line);
    if (event?.type === 'usage') this.calls.push(event);
    if (event?.type === 'usage' || event?.type === 'tool') this.note(event);
    else if (event?.type === 'fault') {
      const reason = REPORTABLE_FAULTS.find((known) => known === event.reason) ?? 'provider';
      const detail = event.text ?? `The command reported a fault: ${text(line.reason) ?? 'no reason given'}.`;
      this.fault = { status: 'fault', reason, detail, resetsAt: dateOf(text(line.resetsAt)) };
    } else this.lines.dropped += 1;
  }
}

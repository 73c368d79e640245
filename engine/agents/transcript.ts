import { appendFileSync } from 'node:fs';
import type { Happening } from '../adapters/adapter.js';
import { parseJson } from '../base/json.js';
import { LIMITS } from '../base/limits.js';
import type { Redactor } from '../base/redactor.js';
import { now } from '../base/time.js';

export { TRANSCRIPT } from '../receipts/state.js';

/** An event has no `at` if it comes from a recorded log that gives none. */
export type TranscriptEvent = Happening & { turn: number };

/** Keeps the start and the end of a long text. */
export function abridge(text: string, limit: number): string {
  if (text.length <= limit) return text;
  return `${text.slice(0, limit / 2)}\n[${text.length - limit} characters cut]\n${text.slice(-limit / 2)}`;
}

const MOST_REFUSED = 1000;

/** Appends redacted events to a file as they happen. */
export class Transcript {
  turn = 0;
  /** The hosts that the sandbox refused, each with the last turn in which it did. */
  readonly refused = new Map<string, { turn: number; routine: boolean }>();
  #bytes = 0;
  #failure: unknown = null;

  constructor(
    private readonly file: string,
    private readonly redactor: Redactor,
    /** The time of an event that brings none. */
    private readonly time: () => string | undefined = now,
  ) {}

  note(happening: Happening): void {
    if (happening.type === 'refusal' && this.refused.size < MOST_REFUSED) {
      this.refused.set(happening.host, { turn: this.turn, routine: happening.routine === true });
    }
    if (this.#bytes > 2 * LIMITS.transcriptBytes) return;
    // Past its limit a transcript keeps each event and little of its text, so that a flood hides no command.
    const room = this.#bytes > LIMITS.transcriptBytes ? 2000 : LIMITS.eventCharacters;
    const event = this.redactor.json({ ...happening, at: happening.at ?? this.time(), turn: this.turn });
    this.#append(JSON.stringify(event, (_key, value) => (typeof value === 'string' ? abridge(value, room) : value)));
    if (this.#bytes > 2 * LIMITS.transcriptBytes) {
      this.#append(JSON.stringify({ type: 'notice', text: 'The transcript is cut here.', at: now(), turn: this.turn }));
    }
  }

  /** Throws if an event could not be written. Events come from stream handlers, which cannot. */
  assertWhole(): void {
    if (this.#failure) throw this.#failure;
  }

  #append(line: string): void {
    this.#bytes += line.length;
    try {
      appendFileSync(this.file, `${line}\n`);
    } catch (error) {
      this.#failure ??= error;
    }
  }
}

export const parseTranscript = (text: string): TranscriptEvent[] =>
  text.split('\n').flatMap((line) => (parseJson(line) as TranscriptEvent | undefined) ?? []);

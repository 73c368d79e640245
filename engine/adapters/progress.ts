import { stopwatch } from '../base/time.js';
import type { Ending } from './endings.js';

/* How long a provider is waited for belongs to the machine and its connection, and not to the study. */

/** Seconds without a word from the provider after which a turn is given up. */
export function longestSilence(): number {
  const seconds = Number(process.env.FAIRTRIAL_SILENCE);
  return seconds > 0 ? seconds : 600;
}

/**
 * An agent spends most of its time waiting for its model, so an ordinary wait at the deadline is no fault. Otherwise
 * a slow arm would leave the denominator.
 */
export const unusualSilence = (limit: number): number => Math.min(120, limit / 4);

/** How often a CLI repeats a failed request. Undefined leaves that to the CLI. */
export function retries(): number | undefined {
  const given = process.env.FAIRTRIAL_RETRIES ?? '';
  return /^\d+$/.test(given) ? Number(given) : undefined;
}

/** Seconds that a CLI may take to start, however short a silence is allowed. */
const SLOWEST_START = 120;
/** Seconds for a CLI to give up by itself, which yields its own account of the error and of the usage. */
const GRACE = 1.5;

/** Knows whether a CLI is at work or is waiting on its provider, and for how long. */
export class Progress {
  /** The model has called a tool in this turn. */
  acted = false;
  /** Set if the turn must not go on. */
  refusal: Ending | null = null;
  #started = false;
  #quiet = stopwatch();
  #trouble: { error: Ending; count: number; age: () => number } | null = null;
  readonly #tasks = new Set<string>();
  readonly #models = new Set<string>();

  /** The CLI is up, so that from now on a silence is the provider's. */
  started(): void {
    if (!this.#started) this.#quiet = stopwatch();
    this.#started = true;
  }

  /** The model produced something, so any trouble is over. */
  heard(): void {
    this.#trouble = null;
    this.#quiet = stopwatch();
  }

  /** Until `idle`, the time is the agent's. */
  busy(id: string): void {
    this.heard();
    this.#tasks.add(id);
  }

  idle(id: string): void {
    if (this.#tasks.delete(id)) this.#quiet = stopwatch();
  }

  toolStarted(id: string): void {
    this.acted = true;
    this.busy(id);
  }

  get atWork(): boolean {
    return this.#tasks.size > 0;
  }

  /** The model behind the conversation itself, and not behind a sub-agent. */
  answeredBy(model: string | undefined): void {
    if (model === undefined) return;
    this.#models.delete(model);
    this.#models.add(model);
  }

  get models(): { model?: string; switchedFrom?: string[] } {
    const [model, ...earlier] = [...this.#models].reverse();
    return { model, switchedFrom: earlier.length > 0 ? earlier.reverse() : undefined };
  }

  /** A request failed, and the CLI may try it again. */
  troubled(error: Ending): void {
    if (error.status === 'fault') this.#trouble = { error, count: (this.#trouble?.count ?? 0) + 1, age: stopwatch() };
  }

  /** The CLI does not run as the study says, so its work would not be this arm's. */
  refuse(detail: string): void {
    this.refusal ??= { status: 'fault', reason: 'cannot-start', detail };
  }

  /** The error that nothing from the model has followed. */
  get trouble(): Ending | null {
    return this.#trouble?.error ?? null;
  }

  /** The error, if a request has been repeated as often as it may be. Not every CLI can be told that number. */
  exhausted(retries = Number.POSITIVE_INFINITY): Ending | null {
    const trouble = this.#trouble;
    return trouble && trouble.count > retries && (trouble.count > retries + 1 || trouble.age() > GRACE)
      ? trouble.error
      : null;
  }

  /** The fault, if the CLI has had nothing to do but wait on the provider for so many seconds. */
  stalled(seconds: number): Ending | null {
    if (this.atWork || this.#quiet() < Math.max(seconds, this.#started ? 0 : SLOWEST_START)) return null;
    const detail = `Nothing came from the provider for ${Math.round(this.#quiet())} s.`;
    return this.trouble ?? { status: 'fault', reason: 'provider', detail };
  }

  /** The fault, if the time limit that has just run out was spent on the provider. */
  atDeadline(unusualSilence: number): Ending | null {
    if (this.#started) return this.trouble ?? this.stalled(unusualSilence);
    return { status: 'fault', reason: 'cannot-start', detail: 'The time ran out before the CLI had started.' };
  }
}

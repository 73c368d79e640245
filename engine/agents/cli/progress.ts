import { stopwatch } from '../../base/time.js';
import type { StepResult } from '../../receipts/data.js';

/** Knows whether a CLI is at work or is waiting on its provider, and for how long. */
export class Progress {
  /** The model has called a tool in this turn. */
  acted = false;
  /** Set if the turn must not go on. */
  refusal: StepResult | null = null;
  #quiet = stopwatch();
  #trouble: StepResult | null = null;
  readonly #tools = new Set<string>();

  /** The model produced something, so any trouble is over. */
  heard(): void {
    this.#trouble = null;
    this.#quiet = stopwatch();
  }

  toolStarted(id: string): void {
    this.heard();
    this.acted = true;
    this.#tools.add(id);
  }

  toolEnded(id: string): void {
    this.acted = true;
    this.#tools.delete(id);
    this.#quiet = stopwatch();
  }

  /** A request failed, and the CLI may try it again. */
  troubled(error: StepResult): void {
    if (error.status === 'fault') this.#trouble = error;
  }

  /** The CLI did not apply a setting, so its work would be another arm's. */
  refuse(detail: string): void {
    this.refusal ??= { status: 'fault', reason: 'cannot-start', detail };
  }

  /** The error that nothing from the model has followed. */
  get trouble(): StepResult | null {
    return this.#trouble;
  }

  /** The fault, if the CLI has had nothing to do but wait on the provider for so many seconds. */
  stalled(seconds: number): StepResult | null {
    if (this.#tools.size > 0 || this.#quiet() < seconds) return null;
    const detail = `Nothing came from the provider for ${Math.round(this.#quiet())} s.`;
    return this.#trouble ?? { status: 'fault', reason: 'provider', detail };
  }
}

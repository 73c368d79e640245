import { stopwatch, timerMs, toMillisecond } from '../base/time.js';

/** An attempt's time limit. It stands still while the time is not the agent's. */
export class Clock {
  otherLimit: string | null = null;
  readonly #expiry = new AbortController();
  #charged: number;
  #running: (() => number) | null = null;
  #pauses = 1;
  #timer: NodeJS.Timeout | undefined;

  /** It starts paused, with `charged` seconds already used. */
  constructor(
    readonly limit: number,
    charged = 0,
  ) {
    this.#charged = charged;
  }

  /** Aborts when the time is up. */
  get signal(): AbortSignal {
    return this.#expiry.signal;
  }

  get elapsed(): number {
    return toMillisecond(this.#charged + (this.#running?.() ?? 0));
  }

  get remaining(): number {
    return Math.max(0, this.limit - this.elapsed);
  }

  resume(): void {
    this.#pauses -= 1;
    if (this.#pauses > 0) return;
    this.#running = stopwatch();
    this.#timer = setTimeout(() => this.#expiry.abort(), timerMs(this.remaining));
  }

  pause(): void {
    this.#pauses += 1;
    this.#charged = this.elapsed;
    this.#running = null;
    clearTimeout(this.#timer);
  }

  /** For a wait that may turn out to be the agent's. The returned function ends it, and says whether it was. */
  suspend(): (charge: boolean) => void {
    const waited = stopwatch();
    this.pause();
    return (charge) => {
      if (charge) this.#charged += waited();
      this.resume();
      // Another pause may follow before the timer has fired.
      if (charge && this.remaining === 0) this.#expiry.abort();
    };
  }

  /** Ends the time now, because the attempt has passed another limit. `how` says which. */
  cutShort(how: string): void {
    if (!this.signal.aborted) this.otherLimit = how;
    this.#expiry.abort();
  }

  /** Runs something whose time is not charged. */
  async excused<T>(task: () => Promise<T>): Promise<T> {
    this.pause();
    try {
      return await task();
    } finally {
      this.resume();
    }
  }
}

import { Refusal } from '../base/refusal.js';
import { onAbort, sleep, stopwatch } from '../base/time.js';

/** Redis or the store did not do what was asked. It may later. */
export class Outage extends Refusal {
  constructor(
    readonly what: string,
    remedy: string,
  ) {
    super('unmet', [{ message: what, remedy }]);
  }
}

export interface Patience {
  seconds: number;
  /** Once it aborts, someone is waiting for this process to end. */
  signal: AbortSignal;
  notice(text: string): void;
}

const SECONDS_WHEN_STOPPED = 3;

/** Repeats `task` through an outage, and throws that once patience runs out. */
export async function persist<T>(task: () => Promise<T>, { seconds, signal, notice }: Patience): Promise<T> {
  let since: (() => number) | undefined;
  for (let wait = 0.1; ; wait = Math.min(2, wait * 2)) {
    try {
      return await task();
    } catch (error) {
      since ??= stopwatch();
      if (!(error instanceof Outage) || since() >= (signal.aborted ? SECONDS_WHEN_STOPPED : seconds)) throw error;
      if (wait > 0.1) notice(`${error.what} Trying again.`);
      await sleep(wait);
    }
  }
}

/** Waits for something that may never come. */
export async function within(seconds: number, task: Promise<unknown>, signal?: AbortSignal): Promise<void> {
  const done = new AbortController();
  const forget = onAbort(signal, () => done.abort());
  await Promise.race([task.catch(() => {}), sleep(seconds, done.signal)]);
  forget();
  done.abort();
}

const QUIET_MS = 60_000;

/** Many attempts meet the same trouble, many times a second. Each text gets through once a minute. */
export function sparingly(notice: ((text: string) => void) | undefined): (text: string) => void {
  const said = new Map<string, number>();
  return (text) => {
    for (const [old, at] of said) if (Date.now() - at > QUIET_MS) said.delete(old);
    if (said.has(text)) return;
    said.set(text, Date.now());
    notice?.(text);
  };
}

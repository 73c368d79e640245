import { setTimeout as delay } from 'node:timers/promises';

export const now = (): string => new Date().toISOString();

/** Milliseconds for a timer. Node fires a longer one at once. */
export const timerMs = (seconds: number): number => Math.min(Math.max(0, seconds * 1000), 2 ** 31 - 1);

/** Waits, and returns early if the signal aborts. */
export const sleep = (seconds: number, signal?: AbortSignal): Promise<void> =>
  delay(timerMs(seconds), undefined, { signal }).catch(() => {});

export const toMillisecond = (seconds: number): number => Math.round(seconds * 1000) / 1000;

/** Returns a function that gives the seconds since this call. */
export function stopwatch(): () => number {
  const start = performance.now();
  return () => toMillisecond((performance.now() - start) / 1000);
}

/** Calls `listener` when the signal aborts, or at once if it has. Returns a function that cancels this. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal?.aborted) listener();
  else signal?.addEventListener('abort', listener, { once: true });
  return () => signal?.removeEventListener('abort', listener);
}

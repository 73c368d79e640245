import { onAbort, sleep } from '../../engine/base/time.js';
import type { TrialContext } from '../../engine/step/index.js';
import type { Listing } from './listing.js';
import { DEFAULTS, type Options } from './options.js';
import { readerOf } from './probes.js';
import type { Roster } from './roster.js';

export interface Failure {
  probe: string;
  problem: string;
  text?: string;
}

/** `cut-off`: the step's signal aborted first. Times are seconds from the job's start. */
export type Observed = { rereads: number } & (
  | { end: 'quiet'; since: number }
  | { end: 'unknown'; failures: Failure[] }
  | { end: 'cut-off' }
);

/** Reads every probe at once. Those that have not answered when the signal aborts are null. */
async function look(readers: [string, () => Promise<Listing>][], signal: AbortSignal) {
  const listings = new Map<string, Listing | null>(readers.map(([name]) => [name, null]));
  const reading = readers.map(async ([name, read]) => {
    const listing = await read();
    if (!signal.aborted) listings.set(name, listing);
  });
  let unwatch = () => {};
  const stopped = new Promise<void>((resolve) => {
    unwatch = onAbort(signal, resolve);
  });
  await Promise.race([Promise.all(reading), stopped]).finally(unwatch);
  return [...listings];
}

/** Looks until the job is quiet, a probe stays unreadable, or the signal aborts. It sends nothing. */
export async function observe(
  { session, signal, clock, defer }: TrialContext,
  options: Options,
  roster: Roster,
  now: () => number,
): Promise<Observed> {
  const { probes, startWithin, quietFor, every, retryFor } = { ...DEFAULTS, ...options };
  const readers = Object.entries(probes).map(([name, probe]): [string, () => Promise<Listing>] => [
    name,
    readerOf(probe, session),
  ]);
  const attached = now();
  let rereads = 0;
  let failingSince: number | null = null;
  /** The latest failures, unless work has been seen since. */
  let lastFailures: Failure[] = [];
  let quietSince: number | null = null;
  let waitBegan = attached;
  /** Ends the wait that began at `waitBegan`. It is the observer's own time, unless the job turns out to go on. */
  let endWait: ((charge: boolean) => void) | null = null;
  defer(() => endWait?.(false));

  while (!signal.aborted) {
    const began = now();
    const listings = await look(readers, signal);
    const at = now();
    if (signal.aborted) {
      // A probe that hangs has hidden the job. One that was merely under way has not.
      if (at - began <= retryFor) break;
      const silent = listings.filter(([, listing]) => listing === null);
      return { end: 'unknown', rereads, failures: silent.map(([probe]) => ({ probe, problem: 'did not answer.' })) };
    }

    const failures: Failure[] = [];
    let changed = false;
    for (const [probe, listing] of listings) {
      if (listing && 'items' in listing) changed = roster.take(probe, listing.items, at) || changed;
      else if (listing) failures.push({ probe, ...listing });
    }
    if (failures.length > 0) {
      // A file caught mid-write is whole at the next look. What was hidden meanwhile is not quiet time.
      failingSince ??= at;
      if (began - failingSince >= retryFor || retryFor === 0) return { end: 'unknown', rereads, failures };
      rereads += 1;
    } else failingSince = null;

    const busy = roster.named('busy').length > 0;
    // A list that has changed shows work done between two looks.
    if (failures.length > 0 || busy || changed) [lastFailures, quietSince] = [busy ? [] : failures, null];
    // A probe that failed shows no work, so the wait stays the observer's until work is seen, or it has lasted too long.
    const isOverlong = at - waitBegan > quietFor + startWithin + retryFor + clock.remaining;
    if (busy || changed || isOverlong) {
      endWait?.(true);
      endWait = null;
    }
    if (quietSince !== null) {
      const quiet = began - quietSince;
      // Work that began only after the deadline could not count.
      const waitedEnough = roster.sawActivity || began - attached >= startWithin || quiet >= clock.remaining;
      if (quiet >= quietFor && waitedEnough)
        return { end: 'quiet', rereads, since: roster.sawWork ? quietSince : attached };
    } else if (failures.length === 0 && !busy) {
      // Probes are not read at one instant, so the look that starts the quiet never ends it.
      quietSince = at;
      if (!endWait) [waitBegan, endWait] = [at, clock.suspend()];
    }
    await sleep(every, signal);
  }
  // A probe that fails now and then can keep the quiet from ever being confirmed. That is not the agent's doing.
  if (lastFailures.length > 0) return { end: 'unknown', rereads, failures: lastFailures };
  return { end: 'cut-off', rereads };
}

import { availableParallelism } from 'node:os';
import { messageOf, Refusal } from '../../base/refusal.js';
import { stopwatch } from '../../base/time.js';
import type { Kept } from './output.js';
import { type Candidate, type DroppedCell, drop, isDropped, type Mined, type MineOptions } from './types.js';

const COUNT = 12;
const MOST_JOBS = 4;
/** The cause of one of these may stop every candidate, so it is shown at once. */
const MAY_STOP_ALL = ['setup-failed', 'check-cannot-run', 'no-runner', 'error'];

interface Selection extends MineOptions {
  signal: AbortSignal;
  /** How many cells there are from earlier searches. */
  already?: number;
  /** Gets each examined candidate's result as soon as it is known. */
  record?(result: Kept | DroppedCell): void;
}

/** At the pace so far, until there are enough cells or no tries are left. */
export function timeLeft(seconds: number, done: { kept: number; tried: number }, left: typeof done): string {
  if (left.kept <= 0 || left.tried <= 0) return '';
  const minutes = (seconds / 60) * Math.min(left.kept / done.kept, left.tried / done.tried);
  return minutes < 1 ? ', under a minute left' : `, about ${Math.round(minutes)} min left`;
}

/**
 * Examines candidates in order until enough are kept. No more are under way than could still be needed, so no
 * writer is paid for a spare cell.
 */
export async function select(
  candidates: AsyncIterator<Candidate | DroppedCell>,
  examine: (candidate: Candidate) => Promise<Kept | DroppedCell>,
  selection: Selection,
): Promise<{ kept: Kept[]; dropped: DroppedCell[]; ended: Mined['ended'] }> {
  const { count = COUNT, already = 0, signal, onProgress, record } = selection;
  const { tries = 3 * count + 10, jobs = Math.min(availableParallelism(), MOST_JOBS) } = selection;
  const elapsed = stopwatch();
  const results: (Kept | DroppedCell | null)[] = [];
  const underWay = new Set<Promise<void>>();
  const errors: unknown[] = [];
  let [found, tried, finished] = [already, 0, 0];

  const start = (candidate: Candidate) => {
    const place = results.push(null) - 1;
    const task: Promise<void> = examine(candidate)
      .catch((error) => {
        // A refusal before the first cell is about the request. Anything else must not cost the cells found so far.
        if (signal.aborted || (error instanceof Refusal && found === already)) throw error;
        return drop(candidate, 'error', messageOf(error));
      })
      .then((result) => {
        results[place] = result;
        record?.(result);
        finished += 1;
        if (!isDropped(result)) found += 1;
        const fate = isDropped(result) ? `dropped (${result.reason})` : 'kept';
        const left = timeLeft(
          elapsed(),
          { kept: found - already, tried: finished },
          { kept: count - found, tried: tries - finished },
        );
        const cause = isDropped(result) && MAY_STOP_ALL.includes(result.reason) ? `. ${result.detail}` : '';
        onProgress?.(candidate.id, `${fate}, ${found} of ${count}${left}${cause}`);
      })
      .catch((error) => void errors.push(error))
      .finally(() => underWay.delete(task));
    underWay.add(task);
    tried += 1;
  };

  try {
    while (found < count && tried < tries && !signal.aborted && errors.length === 0) {
      if (underWay.size >= Math.min(jobs, count - found)) {
        await Promise.race(underWay);
        continue;
      }
      const { done, value } = await candidates.next();
      if (done) break;
      if (isDropped(value)) results.push(value);
      else start(value);
    }
  } catch (error) {
    errors.push(error);
  }
  await Promise.all(underWay);
  if (errors.length > 0 && !signal.aborted) throw errors[0];

  const settled = results.filter((result) => result !== null);
  return {
    kept: settled.filter((result): result is Kept => !isDropped(result)),
    dropped: settled.filter(isDropped),
    ended: signal.aborted ? 'signal' : found >= count ? 'count' : tried >= tries ? 'tries' : 'history',
  };
}

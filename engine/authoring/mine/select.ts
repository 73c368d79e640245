import { messageOf, Refusal } from '../../base/refusal.js';
import type { Kept } from './examiner.js';
import { type Candidate, type DroppedCell, drop, isDropped, type Mined, type MineOptions } from './types.js';

const COUNT = 12;

/**
 * Examines candidates in order until enough are kept. No more are under way than could still be needed, so no
 * writer is paid for a spare cell.
 */
export async function select(
  candidates: AsyncIterator<Candidate | DroppedCell>,
  examine: (candidate: Candidate) => Promise<Kept | DroppedCell>,
  { count = COUNT, tries = 3 * count + 10, jobs = 1, signal, onProgress }: MineOptions & { signal: AbortSignal },
): Promise<{ kept: Kept[]; dropped: DroppedCell[]; ended: Mined['ended'] }> {
  const results: (Kept | DroppedCell | null)[] = [];
  const underWay = new Set<Promise<void>>();
  const errors: unknown[] = [];
  let [found, tried] = [0, 0];

  const start = (candidate: Candidate) => {
    const place = results.push(null) - 1;
    const task: Promise<void> = examine(candidate)
      .catch((error) => {
        // A refusal before the first cell is about the request. Anything else must not cost the cells found so far.
        if (signal.aborted || (error instanceof Refusal && found === 0)) throw error;
        return drop(candidate, 'error', messageOf(error));
      })
      .then((result) => {
        results[place] = result;
        if (!isDropped(result)) found += 1;
        onProgress?.(candidate.id, isDropped(result) ? `dropped (${result.reason})` : `kept, ${found} of ${count}`);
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

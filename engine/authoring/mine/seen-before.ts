import type { Change } from './change.js';
import type { History } from './history.js';
import { isRevert } from './message.js';
import type { Candidate } from './types.js';

/** Says where an agent could find the solution in its own history, as after a revert or a second landing. */
export async function whereInHistory(
  history: History,
  { base, oracle }: Candidate,
  change: Change,
  [message = '']: string[],
): Promise<string | null> {
  if (isRevert(message)) return 'It reverts a commit that an agent would see.';
  const [largest] = change.sources
    .filter(({ path, added }) => added.length > 0 && change.oracle.paths.has(path))
    .sort((a, b) => b.added.length - a.added.length);
  const copy = largest && (await history.earlierCopy(largest.path, base, oracle));
  return copy ? `Its version of ${largest.path} was there before ${copy.slice(0, 7)}.` : null;
}

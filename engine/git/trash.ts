import { resolve } from 'node:path';
import { shortOfRoom } from '../base/disk.js';
import { ROOM } from '../base/limits.js';
import { run } from './run.js';
import { removeTree } from './tree-copy.js';

/*
 * Removing a folder waits on the disk, and in this process that would hold up every trial. So folders that nothing
 * will use again are gathered for a moment, and one `rm` takes them all.
 */

const GATHER_MS = 200;
/** Past this, whoever brings more has to wait, so that the disk holds little beyond what is in use. */
const BEHIND_MS = 1000;

let gathered: string[] = [];
let timer: NodeJS.Timeout | undefined;
const underWay = new Map<Promise<unknown>, number>();

function removeGathered(): void {
  clearTimeout(timer);
  const dirs = gathered;
  gathered = [];
  if (dirs.length === 0) return;
  const removal: Promise<unknown> = run('rm', ['-rf', ...dirs])
    // What stays even then is left for `clean`.
    .catch(() => Promise.allSettled(dirs.map(removeTree)))
    .finally(() => underWay.delete(removal));
  underWay.set(removal, performance.now());
}

/** Has a folder removed soon. Its path must not be used again. */
export async function discard(dir: string): Promise<void> {
  if (gathered.push(resolve(dir)) === 1) timer = setTimeout(removeGathered, GATHER_MS);
  // What waits here must not be what fills a disk.
  if (shortOfRoom([dir], ROOM.low)) return emptyTrash();
  for (const [removal, since] of underWay) if (performance.now() - since > BEHIND_MS) await removal;
}

/** Resolves when all that was discarded is gone. */
export async function emptyTrash(): Promise<void> {
  removeGathered();
  await Promise.all(underWay.keys());
}

import { chmodSync, lstatSync, readdirSync, rmdirSync, unlinkSync } from 'node:fs';
import { resolve } from 'node:path';
import { shortOfRoom } from '../base/disk.js';
import { ROOM } from '../base/limits.js';
import { codeOf } from '../base/refusal.js';
import { type RawPath, toRaw } from './raw-path.js';
import { run } from './run.js';

/** Up to here, removing in this process is quicker than starting one. */
const FEW_ENTRIES = 400;

/** Removes until `budget.left` entries are gone, and says whether that was all. */
function removeSome(path: RawPath, isFolder: boolean, budget: { left: number }): boolean {
  if (budget.left-- <= 0) return false;
  const place = Buffer.from(path, 'latin1');
  if (!isFolder) {
    unlinkSync(place);
    return true;
  }
  const { mode } = lstatSync(place);
  if ((mode & 0o700) !== 0o700) chmodSync(place, mode | 0o700);
  for (const entry of readdirSync(place, { encoding: 'latin1', withFileTypes: true })) {
    if (!removeSome(`${path}/${entry.name}`, entry.isDirectory(), budget)) return false;
  }
  rmdirSync(place);
  return true;
}

/** Removes whatever is at the path, read-only folders too. A link is removed, never followed. */
export function removeNow(place: string | Buffer, limit = Number.POSITIVE_INFINITY): boolean {
  const stats = lstatSync(place, { throwIfNoEntry: false });
  const path = typeof place === 'string' ? toRaw(place) : place.toString('latin1');
  return !stats || removeSome(path, stats.isDirectory(), { left: limit });
}

export async function removeTree(dir: string): Promise<void> {
  const path = resolve(dir);
  try {
    if (removeNow(path, FEW_ENTRIES)) return;
  } catch (error) {
    // `rm` also copes with paths too long to name, and with entries that come and go.
    if (codeOf(error) === 'ENOTDIR') return;
  }
  await run('rm', ['-rf', path]).catch(async () => {
    await run('chmod', ['-R', 'u+rwX', path]).catch(() => {});
    await run('rm', ['-rf', path]);
  });
}

/*
 * Removing a folder waits on the disk, and in this process that would hold up every trial. So folders that nothing
 * will use again are gathered for a moment, and one `rm` takes them all.
 */

const GATHER_MS = 200;
/** Past this, whoever brings more has to wait, so that the disk holds little beyond what is in use. */
const BEHIND_MS = 1000;

let gathered: string[] = [];
const salvages: (() => void)[] = [];
let timer: NodeJS.Timeout | undefined;
const underWay = new Map<Promise<unknown>, number>();

function salvageAll(): void {
  for (const salvage of salvages.splice(0)) {
    try {
      salvage();
    } catch {
      // Nothing depends on it. If the disk is full, the next write says so.
    }
  }
}

function removeGathered(): void {
  clearTimeout(timer);
  salvageAll();
  const dirs = gathered;
  gathered = [];
  if (dirs.length === 0) return;
  const removal: Promise<unknown> = run('rm', ['-rf', ...dirs], { quiet: true })
    // What stays even then is left for `clean`.
    .catch(() => Promise.allSettled(dirs.map(removeTree)))
    .finally(() => underWay.delete(removal));
  underWay.set(removal, performance.now());
}

/**
 * Has a folder removed soon. Its path must not be used again. Before that, but not while the caller waits, `salvage` may
 * take things out of it.
 */
export async function discard(dir: string, salvage?: () => void): Promise<void> {
  if (salvage && salvages.push(salvage) === 1) setImmediate(salvageAll);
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

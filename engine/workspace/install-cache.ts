import { existsSync, readFileSync, renameSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { namesIn } from '../base/files.js';
import { invalid, orNull } from '../base/refusal.js';
import { makeWorkFolder, randomName, workFolder } from '../base/scratch.js';
import { sleep } from '../base/time.js';
import { run } from '../git/run.js';
import { removeTree } from '../git/trash.js';
import { lockOwner, tryLock } from '../receipts/lock.js';
import { parseSize } from '../spec/units.js';
import { TEMPORARY, type TempFolder } from './temp-folder.js';

/*
 * Finished installs, shared by every process that has this work folder. Each has a folder named by its digest, whose lock
 * is held while it is built, claimed or removed. An install is built elsewhere and moved in whole, so a kill leaves no
 * half of one.
 */

export const INSTALLS = 'installs';
const DEFAULT_LIMIT = '10GiB';
const CONTENT = 'content';
const SIZE = 'bytes';
const POLL_SECONDS = 0.2;

/** The most that the installs in the cache may take together. */
function cacheLimit(): number {
  const text = process.env.FAIRTRIAL_CACHE_LIMIT || DEFAULT_LIMIT;
  const bytes = parseSize(text.trim());
  if (bytes === null) throw invalid(`FAIRTRIAL_CACHE_LIMIT is "${text}", which is not a size.`, 'Write it like 20GiB.');
  return bytes;
}

export interface Claimed {
  /** It must not be changed. */
  dir: string;
  /** Until this is called, or the process ends, the install is not removed. */
  release(): Promise<void>;
}

/** Finds an install, or has `build` fill a new folder with it. Of several that want the same one, one builds it. */
export async function claimInstall(
  digest: string,
  { temp, signal }: { temp: TempFolder; signal: AbortSignal },
  build: (dir: string) => Promise<void>,
): Promise<Claimed> {
  const entry = makeWorkFolder('cache', INSTALLS, digest);
  const dir = join(entry, CONTENT);
  const claim = join(temp.path, `uses-${digest}-${randomName()}`);
  let unlock = tryLock(entry);
  for (; !unlock; unlock = tryLock(entry)) {
    await sleep(POLL_SECONDS, signal);
    signal.throwIfAborted();
  }
  const isNew = !existsSync(dir);
  try {
    if (isNew) {
      await temp.withPath(async (draft) => {
        await build(draft);
        const kibibytes = Number.parseInt((await run('du', ['-sk', draft])).toString(), 10);
        writeFileSync(join(draft, SIZE), String(kibibytes * 1024));
        renameSync(draft, dir);
      });
    }
    // The time of this file is when the install was last wanted.
    utimesSync(join(dir, SIZE), new Date(), new Date());
    writeFileSync(claim, '');
  } finally {
    unlock();
  }
  if (isNew) await trimCache(temp);
  return { dir, release: () => removeTree(claim) };
}

/** Whether a live process has claimed the install. */
const isClaimed = (digest: string): boolean =>
  namesIn(join(workFolder(), TEMPORARY)).some((name) => {
    const folder = join(workFolder(), TEMPORARY, name);
    return lockOwner(folder) !== null && namesIn(folder).some((file) => file.startsWith(`uses-${digest}`));
  });

/** Removes the installs that were wanted longest ago, until the rest fit the limit. One that is in use stays. */
async function trimCache(temp: TempFolder): Promise<void> {
  const top = join(workFolder(), 'cache', INSTALLS);
  const installs = namesIn(top).flatMap((digest) => {
    const file = join(top, digest, CONTENT, SIZE);
    // One that is being built, or was removed, has no such file.
    return orNull(() => ({ digest, bytes: Number(readFileSync(file, 'utf8')), wanted: statSync(file).mtimeMs })) ?? [];
  });
  let excess = installs.reduce((sum, { bytes }) => sum + bytes, 0) - cacheLimit();
  for (const { digest, bytes } of installs.sort((a, b) => a.wanted - b.wanted)) {
    const unlock = excess > 0 && tryLock(join(top, digest));
    if (!unlock) continue;
    const [dir, aside] = [join(top, digest, CONTENT), temp.newPath()];
    try {
      if (isClaimed(digest) || !existsSync(dir)) continue;
      renameSync(dir, aside);
    } finally {
      unlock();
    }
    excess -= bytes;
    await removeTree(aside);
  }
}

import { existsSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { namesIn } from '../base/files.js';
import { messageOf } from '../base/refusal.js';
import { makeWorkFolder, randomName, workFolder } from '../base/scratch.js';
import { removeTree } from '../git/trash.js';
import { LOCK, lockOwner } from '../receipts/lock.js';
import { type AttemptState, isSettled } from '../receipts/state.js';
import { Store } from '../receipts/store.js';
import { openRoot } from '../run/root.js';
import { hasTicket, readTicket } from '../workspace/agent-workspace.js';
import { INSTALLS } from '../workspace/install-cache.js';
import { TEMPORARY } from '../workspace/temp-folder.js';

export interface Leftover {
  path: string;
  /** A `bench` is the temporary folder of one process. */
  kind: 'cache' | 'bench' | 'workspace' | 'withheld';
}

export interface Cleaning {
  workFolder: string;
  /** With `dryRun`, what would be. */
  removed: Leftover[];
  kept: (Leftover & { why: string })[];
}

const IN_USE = 'A run is under way.';
/** A temporary folder is locked a moment after it is made. */
const LOCKING_MS = 60_000;

const inside = (folder: string): string[] => namesIn(folder).map((name) => join(folder, name));

function whyTempFolderStays(folder: string): string | null {
  if (existsSync(join(folder, LOCK))) return lockOwner(folder) ? IN_USE : null;
  const isNew = Date.now() - (statSync(folder, { throwIfNoEntry: false })?.mtimeMs ?? 0) < LOCKING_MS;
  return isNew ? 'A run may be just starting in it.' : null;
}

/** Returns a function that says why a workspace must stay, or null if its root holds all of its work. */
function workspaceJudge(): (folder: string) => string | null {
  const roots = new Map<string, Map<string | null, AttemptState>>();
  const attemptsOf = (root: string) => {
    const read = () => [...openRoot(root).state.trials.values()].flatMap(({ attempts }) => attempts);
    const attempts = roots.get(root) ?? new Map(read().map((attempt) => [attempt.scratch, attempt]));
    roots.set(root, attempts);
    return attempts;
  };
  return (folder) => {
    try {
      const { root, dir } = readTicket(folder);
      if (!existsSync(root)) return `Its root ${root} was moved or deleted, so this may be the only copy of its work.`;
      if (lockOwner(root)) return IN_USE;
      const attempt = attemptsOf(root).get(folder);
      if (!attempt) return `The run that is now in ${root} does not know it, so this may be the only copy of its work.`;
      if (attempt.worked?.ending.status === 'hold') return `${dir} of ${root} is held.`;
      if (!attempt.captured) return `Its work is not captured. "fairtrial resume ${root}" captures it.`;
      if (attempt.worked?.paused && !isSettled(attempt))
        return `${dir} of ${root} is paused, and a resume goes on in it.`;
      new Store(root).read(attempt.captured.full);
      return null;
    } catch (error) {
      return `Whether its work is captured cannot be told: ${messageOf(error).split('\n')[0]}`;
    }
  };
}

/** Removes what can be made again from the work folder. In doubt, a thing stays. */
export async function cleanWorkFolder({ dryRun = false }: { dryRun?: boolean }): Promise<Cleaning> {
  const top = existsSync(workFolder()) ? makeWorkFolder() : workFolder();
  const cleaning: Cleaning = { workFolder: top, removed: [], kept: [] };
  const sort = (kind: Leftover['kind'], paths: string[], whyKept: (path: string) => string | null) => {
    for (const path of paths) {
      const why = whyKept(path);
      if (why === null) cleaning.removed.push({ path, kind });
      else cleaning.kept.push({ path, kind, why });
    }
  };
  // FAIRTRIAL_WORK may name a folder that has other things in it, so only names of the engine's making count.
  const made = (name: string) => inside(join(top, name)).filter((path) => /\/[0-9a-f]{12}$/.test(path));
  // Listed before the temporary folders, so that the run which made any of them is seen.
  const workspaces = made('attempts');
  const caches = ['built', 'fetched', 'gates', INSTALLS].flatMap((name) => inside(join(top, 'cache', name)));
  sort('bench', made(TEMPORARY), whyTempFolderStays);
  // A run locks its temporary folder before it makes a workspace or takes a cache.
  const ifBusy = cleaning.kept.some(({ why }) => why === IN_USE) ? IN_USE : null;
  const judge = workspaceJudge();
  sort('cache', caches, () => ifBusy);
  sort('workspace', workspaces, (folder) => (hasTicket(folder) ? judge(folder) : ifBusy));
  sort('withheld', inside(join(top, 'withheld')), () => 'It is the only copy of work that holds a secret.');
  if (dryRun) return cleaning;

  // A cache leaves its name in one step, so that no run finds half of one.
  const toRemove = cleaning.removed.map(({ path, kind }) => {
    if (kind !== 'cache') return path;
    const aside = `${path}-${randomName()}`;
    renameSync(path, aside);
    return aside;
  });
  for (const path of toRemove) await removeTree(path);
  return cleaning;
}

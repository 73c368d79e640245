import { spawnSync } from 'node:child_process';
import {
  closeSync,
  existsSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { codeOf, orNull, type Refusal, unmet } from '../base/refusal.js';
import { randomName } from '../base/scratch.js';

/*
 * The lock is a folder with one file, which names its owner. A folder can be renamed onto an empty one but not onto
 * a full one, so of several processes that find a stale lock exactly one takes it.
 */
export const LOCK = 'lock';

export interface Owner {
  pid: number;
  host: string;
  /** When the process started, which tells it from a later one with the same id. */
  started: string | null;
  /** A lock that was copied along with its folder guards nothing. */
  dir: string;
  /** The folder's. By this a lock that was renamed along with its folder still guards it. */
  inode?: number;
}

/** Null if no such process runs. A zombie does not. */
function startOf(pid: number): string | null {
  if (process.platform !== 'linux') {
    const env = { PATH: '/bin:/usr/bin', LC_ALL: 'C', TZ: 'UTC' };
    const { stdout } = spawnSync('ps', ['-o', 'state=,lstart=', '-p', String(pid)], { encoding: 'utf8', env });
    return /^[^Z\s]\S*\s+(.+)/.exec(stdout?.trim() ?? '')?.[1] ?? null;
  }
  const stat = orNull(() => readFileSync(`/proc/${pid}/stat`, 'utf8')) ?? '';
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return fields[0] === 'Z' ? null : (fields[19] ?? null);
}

/** `original` is the folder that a live claim was copied from. */
function claimsOn(dir: string): { file: string; owner: Owner | null; original?: string }[] {
  return (orNull(() => readdirSync(join(dir, LOCK))) ?? []).map((name) => {
    const file = join(dir, LOCK, name);
    try {
      const owner: Owner = JSON.parse(readFileSync(file, 'utf8'));
      const alive = owner.host !== hostname() || (owner.started !== null && startOf(owner.pid) === owner.started);
      const isHere = owner.dir === realpathSync(dir) || owner.inode === statSync(dir).ino;
      const isCopy = alive && !isHere && existsSync(join(owner.dir, LOCK, name));
      return { file, owner: alive && isHere ? owner : null, original: isCopy ? owner.dir : undefined };
    } catch {
      return { file, owner: null };
    }
  });
}

/** The live process that holds the folder's lock, if any. */
export const lockOwner = (dir: string): Owner | null => claimsOn(dir).find(({ owner }) => owner)?.owner ?? null;

/** Takes the lock and returns its release, or null if a live process holds it. */
export function tryLock(dir: string): (() => void) | null {
  const name = randomName();
  const draft = join(dir, `${LOCK}.${name}`);
  const owner: Owner = {
    pid: process.pid,
    host: hostname(),
    started: startOf(process.pid),
    dir: realpathSync(dir),
    inode: statSync(dir).ino,
  };
  mkdirSync(draft);
  let fd: number | undefined;
  try {
    fd = openSync(join(draft, name), 'w');
    writeFileSync(fd, JSON.stringify(owner));
    for (const claim of claimsOn(dir)) if (!claim.owner) rmSync(claim.file, { force: true });
    renameSync(draft, join(dir, LOCK));
  } catch (error) {
    if (fd !== undefined) closeSync(fd);
    rmSync(draft, { recursive: true, force: true });
    if (codeOf(error) === 'ENOTEMPTY' || codeOf(error) === 'EEXIST') return null;
    throw error;
  }
  return () => {
    if (fd === undefined) return;
    // If the folder was renamed, the claim can no longer be found by its path. An empty one names no owner.
    ftruncateSync(fd);
    closeSync(fd);
    fd = undefined;
    rmSync(join(dir, LOCK, name), { force: true });
    try {
      rmdirSync(join(dir, LOCK));
    } catch {
      // The next owner has already moved in.
    }
  };
}

export const copyOfLiveRun = (root: string, original: string): Refusal =>
  unmet(
    `${root} is a copy of a run that is under way in ${original}. Both would use the same workspaces.`,
    'Wait for that run to end, or stop it.',
  );

export function lockRoot(root: string): () => void {
  const original = claimsOn(root).find((claim) => claim.original)?.original;
  if (original) throw copyOfLiveRun(root, original);
  const release = tryLock(root);
  if (release) return release;
  const owner = lockOwner(root);
  const elsewhere = owner && owner.host !== hostname();
  throw unmet(
    `${root} is in use by ${owner ? `process ${owner.pid} on ${owner.host}` : 'another process'}.`,
    elsewhere
      ? `If that run has ended, remove ${join(root, LOCK)}.`
      : 'Wait for that run to end, or follow it with "fairtrial status".',
  );
}

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { shellQuoted } from '../../base/shell.js';
import { removeNow } from '../../git/trash.js';
import { makeFolderWithin } from '../folders.js';
import { exitOf } from '../launcher.js';
import { findSystemProgram } from '../programs.js';
import type { Overlay } from '../sandbox.js';

/*
 * bubblewrap has an overlay option of its own, which is not used for three reasons. Distributions still ship versions
 * without it. Two sandboxes of one session would mount the same upper folder twice, which can corrupt it. And it cannot
 * pass `volatile`, without which the end of every sandbox waits until the whole disk is synced.
 */

/** The kernel needs an empty folder on the same file system as the upper one. */
const workFolderOf = ({ upper }: Overlay): string => `${upper}.overlay-work`;

/** The folders are named by file descriptors, since a mount option cannot hold every character of a path. */
function mountLine(overlay: Overlay): string {
  const folders = [overlay.upper, workFolderOf(overlay), overlay.lower].flat();
  const [upper, work, ...lower] = folders.map((_, index) => `/proc/self/fd/${4 + index}`);
  const options = `lowerdir=${lower.join(':')},upperdir=${upper},workdir=${work},userxattr,volatile`;
  const opened = folders.map((folder, index) => `${4 + index}< ${shellQuoted(folder)}`);
  return `mount --no-mtab -t overlay -o ${options} overlay ${shellQuoted(overlay.at)} ${opened.join(' ')}`;
}

export interface MountedOverlays {
  /** A command that starts with these words sees the overlays. */
  enter: string[];
  unmount(): Promise<void>;
}

/**
 * Mounts a session's overlays in a mount namespace that lasts until `unmount`, or until the engine ends. `roots` are the
 * session's workspace and home.
 */
export async function mountOverlays(all: Overlay[], roots: string[]): Promise<MountedOverlays> {
  // An agent may have put a link or a file where one of these folders was. Its session then keeps that.
  const overlays = all.filter(({ at }) => roots.some((root) => makeFolderWithin(root, at)));
  for (const overlay of overlays) {
    removeNow(workFolderOf(overlay));
    for (const folder of [overlay.upper, workFolderOf(overlay)]) mkdirSync(folder, { recursive: true });
  }
  const holder = spawn(findSystemProgram('unshare'), ['--user', '--map-root-user', '--mount', '/bin/sh', '-e'], {
    cwd: '/',
    env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
    detached: true,
  });
  let words = '';
  holder.stderr.on('data', (chunk) => {
    words += chunk;
  });
  holder.stdin.on('error', () => {}).write([...overlays.map(mountLine), 'echo mounted\n'].join('\n'));
  const exited = exitOf(holder);
  const unmount = async () => {
    holder.stdin.end();
    await exited.catch(() => {});
    for (const overlay of overlays) removeNow(workFolderOf(overlay));
  };
  const failed = Promise.all([exited, once(holder.stderr, 'close')]).then(() => words.trim(), String);
  const failure = await Promise.race([once(holder.stdout, 'data').then(() => null), failed]);
  if (failure !== null) {
    await unmount();
    throw new Error(`The session's overlays could not be mounted: ${failure}`);
  }
  const namespaces = ['--target', String(holder.pid), '--user', '--mount', '--preserve-credentials'];
  return { enter: [findSystemProgram('nsenter'), ...namespaces], unmount };
}

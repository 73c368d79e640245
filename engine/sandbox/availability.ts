import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { findProgram } from './programs.js';

/** Commands run as this user whoever runs the engine, since several programs refuse to run as root. */
export const SANDBOX_UID = 1000;

export const NAMESPACES = [
  ['--unshare-user', '--unshare-pid', '--unshare-ipc', '--unshare-uts', '--unshare-cgroup-try'],
  ['--uid', String(SANDBOX_UID), '--gid', String(SANDBOX_UID), '--cap-drop', 'ALL', '--hostname', 'trial'],
  ['--as-pid-1', '--die-with-parent', '--new-session'],
].flat();

export type Availability =
  { usable: true; bwrap: string; version: string } | { usable: false; why: string; remedy: string };

const run = promisify(execFile);

/** Starts a real sandbox, since having the program says nothing about what the kernel allows. */
export async function findSandbox(): Promise<Availability> {
  if (process.platform !== 'linux') {
    return {
      usable: false,
      why: 'bubblewrap needs Linux',
      remedy: 'Run the study on Linux, or in a Linux virtual machine',
    };
  }
  const bwrap = findProgram('bwrap');
  if (bwrap === null) {
    const remedy = 'Install bubblewrap ("apt install bubblewrap" or "dnf install bubblewrap")';
    return { usable: false, why: 'bubblewrap (bwrap) is not on PATH', remedy };
  }
  const trial = [...NAMESPACES, '--unshare-net', '--ro-bind', '/', '/', '--proc', '/proc', '--dev', '/dev'];
  try {
    const { stdout } = await run(bwrap, [...trial, '--', bwrap, '--version'], { timeout: 30_000 });
    return { usable: true, bwrap, version: stdout.trim() };
  } catch (error) {
    const { stderr, message } = error as Error & { stderr?: string };
    return {
      usable: false,
      why: `bubblewrap cannot start a sandbox (${stderr?.trim() || message})`,
      remedy:
        'Allow user namespaces (sysctl kernel.unprivileged_userns_clone=1 and user.max_user_namespaces above 0; ' +
        'on Ubuntu, kernel.apparmor_restrict_unprivileged_userns=0)',
    };
  }
}

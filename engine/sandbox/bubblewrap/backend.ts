import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { findProgram } from '../programs.js';
import { type Backend, sessionsOf, type Unusable } from '../sandbox.js';
import { BubblewrapLauncher, NAMESPACES } from './launcher.js';

const run = promisify(execFile);

export const bubblewrapBackend = (bwrap: string, version: string): Backend => ({
  isolates: true,
  version,
  start(options) {
    const { view, open } = sessionsOf(options, true);
    return {
      isolates: true,
      view,
      open: (spec) => open(spec, (placement) => new BubblewrapLauncher({ ...spec, ...placement, bwrap, view })),
      canOverlay: async () => false,
      // The kernel ends every sandbox when the engine ends.
      endLeftovers: async () => {},
      close: async () => {},
    };
  },
});

/** Starts a real sandbox, since having the program says nothing about what the kernel allows. */
export async function findBubblewrap(): Promise<Backend | Unusable> {
  if (process.platform !== 'linux') {
    return {
      why: 'bubblewrap needs Linux',
      remedy: 'Run the study on Linux, or in a Linux virtual machine',
    };
  }
  const bwrap = findProgram('bwrap');
  if (bwrap === null) {
    const remedy = 'Install bubblewrap ("apt install bubblewrap" or "dnf install bubblewrap")';
    return { why: 'bubblewrap (bwrap) is not on PATH', remedy };
  }
  const trial = [...NAMESPACES, '--unshare-net', '--ro-bind', '/', '/', '--proc', '/proc', '--dev', '/dev'];
  try {
    const { stdout } = await run(bwrap, [...trial, '--', bwrap, '--version'], { timeout: 30_000 });
    return bubblewrapBackend(bwrap, stdout.trim());
  } catch (error) {
    const { stderr, message } = error as Error & { stderr?: string };
    return {
      why: `bubblewrap cannot start a sandbox (${stderr?.trim() || message})`,
      remedy:
        'Allow user namespaces (sysctl kernel.unprivileged_userns_clone=1 and user.max_user_namespaces above 0; ' +
        'on Ubuntu, kernel.apparmor_restrict_unprivileged_userns=0)',
    };
  }
}

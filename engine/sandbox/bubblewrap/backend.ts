import { execFile } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, readlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { endIdleShells } from '../../base/shell-pool.js';
import { inheritedEnvironment } from '../environment.js';
import { buildEtc } from '../etc.js';
import { PipeSupply } from '../pipes.js';
import { findProgram } from '../programs.js';
import { type Backend, type Sandbox, type StartOptions, sessionOpener, type Unusable } from '../sandbox.js';
import { type Rule, SYSTEM, View } from '../view.js';
import { EarlyShells } from './early-shells.js';
import { BubblewrapLauncher, canCapProcesses, NAMESPACES } from './launcher.js';

const run = promisify(execFile);

function argumentsOf({ at, from, hides, isFolder }: Rule): string[] {
  return hides && isFolder ? ['--tmpfs', at] : ['--ro-bind', hides ? '/dev/null' : from, at];
}

/** Builds the sandbox's /etc in `dir`, and returns the arguments that show it and the system's links, such as /bin. */
function systemArguments(dir: string): string[] {
  buildEtc(dir);
  const links = SYSTEM.filter((path) => lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink());
  return [...links.flatMap((path) => ['--symlink', readlinkSync(path), path]), '--ro-bind', dir, '/etc'];
}

/** Removing a folder of the lower layer and making it again needs all that the kernel and the file system must give. */
async function tryOverlay(open: Sandbox['open'], dir: string): Promise<boolean> {
  const [lower, workspace] = [join(dir, 'lower'), join(dir, 'workspace')];
  mkdirSync(join(lower, 'folder'), { recursive: true });
  writeFileSync(join(lower, 'folder/file'), '');
  const overlays = [{ lower, upper: workspace, at: workspace }];
  const session = await open({
    dir,
    inputs: lower,
    network: 'none',
    mounts: [],
    env: { PATH: '/usr/bin:/bin' },
    overlays,
  });
  return session
    .exec('rm folder/file && rmdir folder && mkdir folder && [ ! -e folder/file ]', { timeout: 60 })
    .then(
      ({ exitCode }) => exitCode === 0,
      () => false,
    )
    .finally(() => session.close());
}

function start(program: string, options: StartOptions): Sandbox {
  const view = new View(options.hidden);
  let system: string[] | undefined;
  let overlayWorks: Promise<boolean> | undefined;
  const showing = (mounts: string[]) => {
    system ??= systemArguments(join(options.dir, 'etc'));
    return [...system, ...view.rules(mounts).flatMap(argumentsOf)];
  };
  const pipes = new PipeSupply(join(options.dir, 'pipes'));
  const bubblewrap = { program, view, showing, pipes, early: new EarlyShells(pipes) };
  const env = inheritedEnvironment();
  const open = sessionOpener(options, { isolates: true, env }, (plan) => new BubblewrapLauncher(bubblewrap, plan));
  return {
    isolates: true,
    view,
    open,
    canOverlay() {
      overlayWorks ??= tryOverlay(open, join(options.dir, 'overlay-test'));
      return overlayWorks;
    },
    // The kernel ends every sandbox when the engine ends.
    endLeftovers: async () => {},
    async close() {
      await bubblewrap.early.close();
      pipes.close();
      await endIdleShells();
    },
  };
}

const backendOf = (program: string, version: string): Backend => ({
  isolates: true,
  version,
  capsProcesses: canCapProcesses(),
  findProgram: (name) => findProgram(name),
  start: (options) => start(program, options),
});

const REMEDIES = {
  machine:
    'Allow user namespaces (sysctl kernel.unprivileged_userns_clone=1 and user.max_user_namespaces above 0; ' +
    'on Ubuntu, kernel.apparmor_restrict_unprivileged_userns=0)',
  container:
    'This is a container, so start it with --security-opt seccomp=unconfined --security-opt apparmor=unconfined and ' +
    '--security-opt systempaths=unconfined (for podman, the last is unmask=ALL)',
};

/** The marks that Docker, podman and Kubernetes leave. */
const isInContainer = (): boolean =>
  ['/.dockerenv', '/run/.containerenv'].some(existsSync) ||
  Boolean(process.env.container ?? process.env.KUBERNETES_SERVICE_HOST);

/** Starts a real sandbox, since having the program says nothing about what the kernel allows. */
export async function findBubblewrap(): Promise<Backend | Unusable> {
  if (process.platform !== 'linux') {
    return {
      why: 'bubblewrap needs Linux',
      remedy: 'Set isolation.image to run the study in a container, with podman or Docker',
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
    return backendOf(bwrap, stdout.trim());
  } catch (error) {
    const { stderr, message } = error as Error & { stderr?: string };
    return {
      why: `bubblewrap cannot start a sandbox (${stderr?.trim() || message})`,
      remedy: isInContainer() ? REMEDIES.container : REMEDIES.machine,
    };
  }
}

import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { sha256 } from '../base/digest.js';
import { sleep } from '../base/time.js';
import { exitOf, httpGet, killQuietly, type Launch, type Launched, type Launcher, spawnWith } from './launcher.js';
import { type Backend, sessionsOf } from './sandbox.js';

/** Every process of an unsandboxed session inherits this, which finds it even after `setsid`. */
const markOf = (dir: string): string => sha256(dir).slice(0, 24);

function marked(mark: string): number[] {
  const needle = `TRIAL_SESSION=${mark}`;
  if (process.platform !== 'linux') {
    const { stdout } = spawnSync('ps', ['-axEww', '-o', 'pid=,command='], { encoding: 'utf8', maxBuffer: 1 << 28 });
    return (stdout ?? '').split('\n').flatMap((line) => (line.includes(needle) ? [Number.parseInt(line, 10)] : []));
  }
  return readdirSync('/proc').flatMap((name) => {
    try {
      return Number(name) > 0 && readFileSync(`/proc/${name}/environ`).includes(needle) ? [Number(name)] : [];
    } catch {
      return [];
    }
  });
}

/** Ends what an unsandboxed session in `dir` left running, also one of an engine that was killed. */
export async function endLeftovers(dir: string): Promise<void> {
  for (let round = 0; round < 500; round += 1) {
    const pids = marked(markOf(dir));
    if (pids.length === 0) return;
    for (const pid of pids) killQuietly(pid);
    await sleep(0.01);
  }
}

function hasMembers(group: number): boolean {
  try {
    return process.kill(group, 0);
  } catch {
    return false;
  }
}

/** Runs commands on the host. */
class HostLauncher implements Launcher {
  readonly get = httpGet;
  readonly #groups = new Set<number>();
  #used = false;

  constructor(
    private readonly dir: string,
    private readonly cwd: string,
  ) {}

  async launch(command: Launch): Promise<Launched> {
    const env = { ...command.env, TRIAL_SESSION: markOf(this.dir) };
    // The shell turns a missing program into exit 127, as in a sandbox.
    const argv = command.argv[0] === '/bin/sh' ? command.argv : ['/bin/sh', '-c', 'exec "$@"', 'sh', ...command.argv];
    const child = spawnWith({ ...command, env }, argv, this.cwd);
    const group = child.pid === undefined ? undefined : -child.pid;
    this.#used = true;
    if (group) this.#groups.add(group);
    const exited = exitOf(child).finally(() => {
      // The number of an empty group may go to a stranger's before the session ends.
      if (group && !hasMembers(group)) this.#groups.delete(group);
    });
    return { exited, kill: () => killQuietly(group) };
  }

  async reset(): Promise<void> {
    if (!this.#used) return;
    this.#used = false;
    for (const group of this.#groups) killQuietly(group);
    this.#groups.clear();
    await endLeftovers(this.dir);
  }

  close(): Promise<void> {
    return this.reset();
  }
}

/** The back end that isolates nothing. */
export const hostBackend: Backend = {
  isolates: false,
  version: null,
  start(options) {
    const { view, open } = sessionsOf(options, false);
    return {
      isolates: false,
      view,
      open: (spec) => open(spec, ({ host }) => new HostLauncher(spec.dir, host.workspace)),
      canOverlay: async () => false,
      endLeftovers,
      close: async () => {},
    };
  },
};

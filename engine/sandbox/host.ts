import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../base/digest.js';
import { orNull } from '../base/refusal.js';
import { endIdleShells } from '../base/shell-pool.js';
import { sleep } from '../base/time.js';
import { inheritedEnvironment } from './environment.js';
import { httpGet, killQuietly, type Launch, type Launched, type Launcher } from './launcher.js';
import { PipeSupply, spawnCommand } from './pipes.js';
import { findProgram } from './programs.js';
import { type Backend, type SessionPlan, sessionOpener } from './sandbox.js';
import { View } from './view.js';

/** Every process of an unsandboxed session inherits this, which finds it even after `setsid`. */
const markOf = (dir: string): string => sha256(dir).slice(0, 24);

function marked(mark: string): number[] {
  const needle = `TRIAL_SESSION=${mark}`;
  if (process.platform !== 'linux') {
    const { stdout } = spawnSync('ps', ['-axEww', '-o', 'pid=,command='], { encoding: 'utf8', maxBuffer: 1 << 28 });
    return (stdout ?? '').split('\n').flatMap((line) => (line.includes(needle) ? [Number.parseInt(line, 10)] : []));
  }
  const isMarked = (pid: number) => pid > 0 && orNull(() => readFileSync(`/proc/${pid}/environ`))?.includes(needle);
  return readdirSync('/proc').map(Number).filter(isMarked);
}

/** Ends what an unsandboxed session in `dir` left running, also one of an engine that was killed. */
async function endLeftovers(dir: string): Promise<void> {
  for (let round = 0; round < 500; round += 1) {
    const pids = marked(markOf(dir));
    if (pids.length === 0) return;
    for (const pid of pids) killQuietly(pid);
    await sleep(0.01);
  }
}

const hasMembers = (group: number): boolean => orNull(() => process.kill(group, 0)) === true;

/** Runs commands on the host. */
class HostLauncher implements Launcher {
  readonly get = httpGet;
  readonly usage = async () => null;
  readonly #groups = new Set<number>();
  #used = false;

  constructor(
    private readonly supply: PipeSupply,
    private readonly plan: SessionPlan,
  ) {}

  async launch(command: Launch): Promise<Launched> {
    const env = { ...command.env, TRIAL_SESSION: markOf(this.plan.dir) };
    const place = { supply: this.supply, cwd: this.plan.host.workspace };
    const { group, ...launched } = spawnCommand({ ...command, env }, place);
    this.#used = true;
    if (group) this.#groups.add(group);
    const exited = launched.exited.finally(() => {
      // The number of an empty group may go to a stranger's before the session ends.
      if (group && !hasMembers(group)) this.#groups.delete(group);
    });
    return { exited, kill: launched.kill };
  }

  async reset(): Promise<void> {
    if (!this.#used) return;
    this.#used = false;
    for (const group of this.#groups) killQuietly(group);
    this.#groups.clear();
    await endLeftovers(this.plan.dir);
  }

  close(): Promise<void> {
    return this.reset();
  }
}

/** The back end that isolates nothing. */
export const hostBackend: Backend = {
  isolates: false,
  version: null,
  capsProcesses: false,
  findProgram: (name) => findProgram(name),
  start(options) {
    const supply = new PipeSupply(join(options.dir, 'pipes'));
    const env = inheritedEnvironment();
    return {
      isolates: false,
      view: new View(options.hidden),
      open: sessionOpener(options, { isolates: false, env }, (plan) => new HostLauncher(supply, plan)),
      canOverlay: async () => false,
      endLeftovers,
      close: endIdleShells,
    };
  },
};

import { spawn } from 'node:child_process';
import { closeSync, constants, mkdirSync, openSync, realpathSync, symlinkSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { isWithin } from '../../base/files.js';
import { packageFile } from '../../base/package.js';
import { randomName } from '../../base/scratch.js';
import { makeFolderWithin } from '../folders.js';
import { exitOf, type HttpRequest, type Launch, type Launched, type Launcher } from '../launcher.js';
import { limitsProcessesOrMemory } from '../limits.js';
import { FIRST_TO_GO, RelayClient, type RelaySandbox, SessionRelay } from '../relay-client.js';
import { ENGINE } from '../relay-protocol.js';
import type { SessionPlan } from '../sandbox.js';
import type { Rule, View } from '../view.js';
import { bind, callRuntime, type Image } from './image.js';

/** What all sessions of a run share. */
export interface Containers {
  image: Image;
  view: View;
  /** Arguments for every container of the run. */
  shared: string[];
  /** The label by which the containers of the session in `dir` are found. */
  labelOf(dir: string): string;
}

/** How long a container may take to end by itself, once its relay's input has ended. */
const STOP_MS = 3000;

export const removalArguments = ({ runtime }: Image): string[] =>
  runtime === 'podman' ? ['rm', '--force', '--time=0'] : ['rm', '--force', '--volumes'];

/**
 * The runtime would make a missing mount point itself, but it cannot in a read-only folder, and in the session's /tmp it
 * might leave one that belongs to root.
 */
function makeMountPoint(root: string, path: string, isFolder: boolean): void {
  if (!makeFolderWithin(root, isFolder ? path : dirname(path))) throw new Error(`${path} is not a folder.`);
  if (!isFolder) closeSync(openSync(path, constants.O_CREAT | constants.O_NOFOLLOW | constants.O_NONBLOCK));
}

/** Runs one session's commands through a relay in one container, which lasts until the session closes. */
export class ContainerLauncher implements Launcher {
  readonly #relay = new SessionRelay(() =>
    RelayClient.start(this.plan, this.plan.limits.memory === undefined ? '' : FIRST_TO_GO, async () => this.#enter()),
  );

  constructor(
    private readonly containers: Containers,
    private readonly plan: SessionPlan,
  ) {}

  async launch(command: Launch): Promise<Launched> {
    return (await this.#relay.open()).launch(command);
  }

  async get(request: HttpRequest) {
    return (await this.#relay.open()).get(request);
  }

  /** The container may be on another kernel, so the relay does the reading. */
  async usage() {
    const isCapped = this.containers.image.caps.length > 0;
    return (await this.#relay.running?.ask({ op: 'usage', limits: this.plan.limits, isCapped }))?.usage ?? null;
  }

  /** Starting a container takes up to a second, so it is replaced only if its relay cannot empty it. */
  async reset(): Promise<void> {
    const reply = await this.#relay.running?.ask({ op: 'sweep' });
    if (!reply || reply.error) await this.#relay.stop();
  }

  close(): Promise<void> {
    return this.#relay.stop();
  }

  #enter(): RelaySandbox {
    const { image, shared, labelOf } = this.containers;
    const { dir, host, seen, network, limits } = this.plan;
    const name = `fairtrial-${randomName()}`;
    const args = [
      image.run,
      shared,
      limitsProcessesOrMemory(limits) ? image.caps : [],
      ['--interactive', `--name=${name}`, `--label=${labelOf(dir)}`, `--workdir=${seen.workspace}`],
      network === 'host' ? ['--network=host'] : ['--network=none', '--hostname=trial'],
      [`--tmpfs=${ENGINE.scratch}:mode=1777`, ...bind(packageFile('dist', 'relay.mjs'), ENGINE.relay, 'read')],
      (['tmp', 'workspace', 'home', 'own'] as const).flatMap((folder) => bind(host[folder], seen[folder], 'write')),
      bind(host.inputs, seen.inputs, 'read'),
      host.tools && seen.tools && host.tools !== host.workspace ? bind(host.tools, seen.tools, 'read') : [],
      this.#mounts(),
      this.#linkToProgram(),
      // As under bubblewrap, a shell is process 1.
      [image.id, '-c', '"$@"; exit $?', 'sh', image.node, ENGINE.relay],
    ].flat();
    const child = spawn(image.program, args, { cwd: '/', detached: true });
    let removal: NodeJS.Timeout | undefined;
    const exited = exitOf(child);
    const kill = () => {
      child.stdin.end();
      const remove = () => callRuntime(image.program, [...removalArguments(image), name]).catch(() => {});
      removal ??= setInterval(remove, STOP_MS);
      void Promise.allSettled([exited]).then(() => clearInterval(removal));
    };
    return { child, exited, kill };
  }

  /** The mounts show this machine's installation of the agent's program, but the image's PATH does not lead there. */
  #linkToProgram(): string[] {
    const { control, program, programInImage } = this.plan;
    if (!program?.file || programInImage) return [];
    const folder = join(control, randomName());
    mkdirSync(folder, { recursive: true });
    symlinkSync(realpathSync(program.file), join(folder, program.name));
    return bind(folder, ENGINE.programs, 'read');
  }

  /** An empty folder hides a place. A tmpfs would not, because podman fills one with what lies under it. */
  #mounts(): string[] {
    const { control, host, seen, mounts } = this.plan;
    const placed: Pick<Rule, 'at' | 'from' | 'hides'>[] = [{ at: seen.tmp, from: host.tmp, hides: true }];
    return this.containers.view.rules(mounts).flatMap(({ at, from, hides, isFolder }) => {
      const above = placed.findLast((rule) => isWithin(rule.at, at));
      if (above?.hides) makeMountPoint(above.from, join(above.from, relative(above.at, at)), isFolder);
      let source = from;
      if (hides) {
        mkdirSync(control, { recursive: true });
        source = join(realpathSync(control), randomName());
        makeMountPoint(dirname(source), source, isFolder);
      }
      placed.push({ at, from: source, hides });
      return bind(source, at, 'read');
    });
  }
}

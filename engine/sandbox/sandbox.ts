import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import type { DiskWatch } from '../base/disk.js';
import type { Redactor } from '../base/redactor.js';
import type { Toolchain } from '../receipts/data.js';
import type { Network, ResourceLimits, Spec } from '../spec/types.js';
import { hostNetworkEnvironment } from './environment.js';
import { type Folders, makeFolders, NEUTRAL } from './folders.js';
import type { Launcher } from './launcher.js';
import { Session } from './session.js';
import { newToken, tokenOf } from './token.js';
import type { Hidden, View } from './view.js';

/** A folder that a session sees as a writable copy of `lower`, although nothing was copied. All three are host paths. */
export interface Overlay {
  /** It is never written. Of several, the first lies on top. */
  lower: string | string[];
  /** It receives the session's writes, and keeps them between commands and for a reopening. */
  upper: string;
  /** The session's workspace or home, or a folder inside one. It may be `upper` itself. */
  at: string;
}

export interface SessionSpec extends Partial<Pick<Folders, 'workspace' | 'home' | 'tools'>> {
  /** The session's folder on the host. Opening it again reopens its workspace, home and state. */
  dir: string;
  /** Folders that later sessions like this one will get, under other names. Their sandboxes may start now. */
  nextDirs?: string[];
  inputs: string;
  network: Network;
  /** Read-only host paths. */
  mounts: string[];
  /** The agent's program, and those of `mounts` that install it. They are left out if an image has that program. */
  program?: { name: string; file: string | null; mounts: string[] };
  /** Only for a sandbox that `canOverlay`. */
  overlays?: Overlay[];
  env: Record<string, string>;
  /** Leftover processes live until the session closes. */
  linger?: boolean;
  /** The study's limits on memory, processes and disk apply. See `Session.exceeded`. */
  limited?: boolean;
  onRefusal?(hostname: string, port: number): void;
}

/** Opens the sessions of one run. A session runs commands in one set of folders. */
export interface Sandbox {
  readonly isolates: boolean;
  readonly view: View;
  open(spec: SessionSpec): Promise<Session>;
  /** Whether sessions may have `overlays`. */
  canOverlay(): Promise<boolean>;
  /** Ends what the session in `dir` left running, even if its engine was killed. */
  endLeftovers(dir: string): Promise<void>;
  close(): Promise<void>;
}

export interface StartOptions {
  /** A scratch folder for the back end's own files. */
  dir: string;
  spec: Spec;
  hidden: Hidden;
  redactor: Redactor;
  disk?: DiskWatch;
}

/** One way to run commands that works on this machine. */
export interface Backend {
  readonly isolates: boolean;
  /** What the record names as the sandbox. It is null on the bare host. */
  readonly version: string | null;
  /** The image that its containers start from. */
  readonly image?: Toolchain['image'];
  /** Whether the kernel refuses a limited session more processes, beside the engine's watching it. */
  readonly capsProcesses: boolean;
  /** Where a session's PATH finds a program, or null. */
  findProgram(name: string): string | null;
  start(options: StartOptions): Sandbox;
}

/** Why a back end does not work on this machine. Neither sentence has its full stop. */
export interface Unusable {
  why: string;
  remedy: string;
}

/** A session as its launcher needs to know it. */
export interface SessionPlan extends SessionSpec {
  /** The folders as the engine sees them, and as commands do. */
  host: Folders;
  seen: Folders;
  /** A folder that commands cannot write to. */
  control: string;
  programInImage: string | null;
  /** It is empty unless the session is `limited`. */
  limits: ResourceLimits;
}

/** A sandbox's loopback is its own, so any port is free there. */
const PRIVATE_PORT = 24410;

function freePort(): Promise<number> {
  return new Promise((resolve, reject) => {
    const server = createServer().once('error', reject);
    server.listen(0, '127.0.0.1', () => {
      const { port } = server.address() as AddressInfo;
      server.close(() => resolve(port));
    });
  });
}

/** What a back end's sessions start from. */
interface Machine {
  isolates: boolean;
  env: Record<string, string>;
  imagePrograms?: Map<string, string>;
}

/** All back ends give a session the same folders and environment. They differ in how they launch a command. */
export function sessionOpener(
  options: StartOptions,
  { isolates, env: inherited, imagePrograms }: Machine,
  launcherFor: (plan: SessionPlan) => Launcher,
): Sandbox['open'] {
  const { memory, processes, disk } = options.spec.limits;
  // Node reads that file each time it starts, which takes longer than many a test.
  const { NODE_EXTRA_CA_CERTS, ...offline } = inherited;

  return async (spec) => {
    const host = makeFolders(spec.dir, spec);
    // A check's runner is installed where it will later be found.
    const workspace = host.workspace === host.tools ? NEUTRAL.tools : NEUTRAL.workspace;
    const seen = isolates ? { ...NEUTRAL, workspace, tools: host.tools && NEUTRAL.tools } : host;
    const limits = spec.limited ? { memory, processes, disk } : {};
    const programInImage = (spec.program && imagePrograms?.get(spec.program.name)) ?? null;
    const mounts = spec.mounts.filter((mount) => !programInImage || !spec.program?.mounts.includes(mount));
    const plan = { ...spec, mounts, programInImage, host, seen, control: join(spec.dir, 'control'), limits };
    const onHostNetwork = !isolates || spec.network === 'host';
    const isOffline = !onHostNetwork && (spec.network === 'none' || spec.network.length === 0);
    return new Session({
      plan,
      sandboxed: isolates,
      ownLoopback: !onHostNetwork,
      token: spec.linger ? tokenOf(spec.dir) : newToken(),
      port: onHostNetwork ? await freePort() : PRIVATE_PORT,
      systemPath: inherited.PATH ?? '',
      env: {
        ...(isOffline ? offline : inherited),
        ...(onHostNetwork ? hostNetworkEnvironment() : {}),
        ...spec.env,
      },
      launcher: launcherFor(plan),
      redactor: options.redactor,
      disk: options.disk,
    });
  };
}

import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import type { DiskWatch } from '../base/disk.js';
import type { Redactor } from '../base/redactor.js';
import type { Network, Spec } from '../spec/types.js';
import { hostNetworkEnvironment, inheritedEnvironment } from './environment.js';
import { type Folders, makeFolders, NEUTRAL } from './folders.js';
import type { Launcher } from './launcher.js';
import { PipeSupply } from './pipes.js';
import { Session } from './session.js';
import { newToken, tokenOf } from './token.js';
import { type Hidden, View } from './view.js';

/** A folder that a session sees as a writable copy of `lower`, although nothing was copied. All three are host paths. */
export interface Overlay {
  /** It is never written. */
  lower: string;
  /** It receives the session's writes, and keeps them between commands and for a reopening. */
  upper: string;
  /** A folder inside the session's workspace, or its home. */
  at: string;
}

export interface SessionSpec extends Partial<Pick<Folders, 'workspace' | 'home' | 'tools'>> {
  /** The session's folder on the host. Opening it again reopens its workspace, home and state. */
  dir: string;
  inputs: string;
  network: Network;
  /** Read-only host paths. */
  mounts: string[];
  /** Only for a sandbox that `canOverlay`. */
  overlays?: Overlay[];
  env: Record<string, string>;
  /** Leftover processes live until the session closes. */
  linger?: boolean;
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
  start(options: StartOptions): Sandbox;
}

/** Why a back end does not work on this machine. Neither sentence has its full stop. */
export interface Unusable {
  why: string;
  remedy: string;
}

/** A session's folders as the engine sees them and as its commands do. Commands cannot write to `control`. */
export interface Placement {
  host: Folders;
  seen: Folders;
  control: string;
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

/** What all back ends share: a session's folders, environment and pipes. They differ in how they launch a command. */
export function sessionsOf({ dir, hidden, redactor, disk }: StartOptions, sandboxed: boolean) {
  const pipes = new PipeSupply(join(dir, 'pipes'));
  const inherited = inheritedEnvironment();

  async function open(spec: SessionSpec, launcherFor: (placement: Placement) => Launcher): Promise<Session> {
    const host = makeFolders(spec.dir, spec);
    const control = join(spec.dir, 'control');
    const onHostNetwork = !sandboxed || spec.network === 'host';
    const isOffline = !onHostNetwork && (spec.network === 'none' || spec.network.length === 0);
    // Node reads that file each time it starts, which takes longer than many a test.
    const { NODE_EXTRA_CA_CERTS, ...offline } = inherited;
    // A check's runner is installed where it will later be found.
    const workspace = host.workspace === host.tools ? NEUTRAL.tools : NEUTRAL.workspace;
    const seen = sandboxed ? { ...NEUTRAL, workspace, tools: host.tools && NEUTRAL.tools } : host;
    return new Session({
      control,
      host,
      seen,
      sandboxed,
      linger: spec.linger ?? false,
      ownLoopback: !onHostNetwork,
      token: spec.linger ? tokenOf(spec.dir) : newToken(),
      port: onHostNetwork ? await freePort() : PRIVATE_PORT,
      env: {
        ...(isOffline ? offline : inherited),
        ...(onHostNetwork ? hostNetworkEnvironment() : {}),
        ...spec.env,
      },
      launcher: launcherFor({ host, seen, control }),
      pipes,
      redactor,
      disk,
    });
  }
  return { view: new View(join(dir, 'etc'), hidden), open };
}

import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import type { DiskWatch } from '../base/disk.js';
import type { Redactor } from '../base/redactor.js';
import type { Network } from '../spec/types.js';
import { BubblewrapLauncher } from './bubblewrap.js';
import { DirectLauncher } from './direct.js';
import { hostNetworkEnvironment, inheritedEnvironment } from './environment.js';
import { type Folders, makeFolders, NEUTRAL } from './folders.js';
import { PipeSupply } from './pipes.js';
import { Session } from './session.js';
import { newToken, tokenOf } from './token.js';
import { type Hidden, View } from './view.js';

export interface SessionOptions extends Partial<Pick<Folders, 'workspace' | 'home' | 'tools'>> {
  /** The session's folder on the host. Opening it again reopens its workspace, home and state. */
  dir: string;
  inputs: string;
  network: Network;
  /** Read-only host paths. */
  mounts: string[];
  env: Record<string, string>;
  /** Leftover processes live until the session closes. */
  linger?: boolean;
  onRefusal?(hostname: string, port: number): void;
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

/** Opens sessions on this machine, all sandboxed or all not. */
export class Machine {
  readonly view: View;
  readonly #pipes: PipeSupply;
  readonly #inherited = inheritedEnvironment();

  /** `bwrap` is the sandbox's program, or null to run without one. */
  constructor(
    dir: string,
    private readonly bwrap: string | null,
    hidden: Hidden,
    private readonly redactor: Redactor,
    private readonly disk?: DiskWatch,
  ) {
    this.view = new View(join(dir, 'etc'), hidden);
    this.#pipes = new PipeSupply(join(dir, 'pipes'));
  }

  async open(options: SessionOptions): Promise<Session> {
    const { bwrap, view } = this;
    const host = makeFolders(options.dir, options);
    const control = join(options.dir, 'control');
    const sandboxed = bwrap !== null;
    const onHostNetwork = !sandboxed || options.network === 'host';
    const isOffline = !onHostNetwork && (options.network === 'none' || options.network.length === 0);
    // Node reads that file each time it starts, which takes longer than many a test.
    const { NODE_EXTRA_CA_CERTS, ...offline } = this.#inherited;
    // A check's runner is installed where it will later be found.
    const workspace = host.workspace === host.tools ? NEUTRAL.tools : NEUTRAL.workspace;
    const seen = sandboxed ? { ...NEUTRAL, workspace, tools: host.tools && NEUTRAL.tools } : host;
    return new Session({
      control,
      host,
      seen,
      sandboxed,
      linger: options.linger ?? false,
      ownLoopback: !onHostNetwork,
      token: options.linger ? tokenOf(options.dir) : newToken(),
      port: onHostNetwork ? await freePort() : PRIVATE_PORT,
      env: {
        ...(isOffline ? offline : this.#inherited),
        ...(onHostNetwork ? hostNetworkEnvironment() : {}),
        ...options.env,
      },
      launcher: sandboxed
        ? new BubblewrapLauncher({ ...options, bwrap, view, host, seen, control })
        : new DirectLauncher(options.dir, host.workspace),
      pipes: this.#pipes,
      redactor: this.redactor,
      disk: this.disk,
    });
  }
}

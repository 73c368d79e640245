import { type LookupAddress, type LookupOptions, lookup } from 'node:dns';
import { once } from 'node:events';
import { closeSync, openSync, rmSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { RequestError, Server } from 'proxy-chain';
import { allowedBy, isLoopback } from './allowlist.js';
import { PROXY_SOCKET } from './relay-protocol.js';

/** The proxy that the user's own traffic goes through, unless NO_PROXY exempts this host. */
function upstreamFor(hostname: string, isHttp: boolean): string | null {
  const { env } = process;
  const exempt = (env.NO_PROXY ?? env.no_proxy ?? '').split(',').map((entry) => entry.trim().replace(/^\*?\./, ''));
  if (isLoopback(hostname) || exempt.some((host) => host === '*' || `.${hostname}`.endsWith(`.${host}`))) return null;
  const url = (isHttp && (env.HTTP_PROXY || env.http_proxy)) || env.HTTPS_PROXY || env.https_proxy;
  if (!url) return null;
  return url.includes('://') ? url : `http://${url}`;
}

function isOwnAddress(address: string): boolean {
  const own = Object.values(networkInterfaces()).flatMap((list) => list?.map((entry) => entry.address) ?? []);
  return /^(::ffff:)?(127\.|169\.254\.|0\.)|^(::1?$|fe80:)/.test(address) || own.includes(address);
}

type Resolved = (error: Error | null, address: string | LookupAddress[], family?: number) => void;

/** Anyone may control a name under a wildcard, and could point it at this machine. */
function lookupElsewhere(hostname: string, options: LookupOptions, done: Resolved): void {
  lookup(hostname, options, (error, found, family) => {
    const addresses = Array.isArray(found) ? found.map(({ address }) => address) : [found];
    done(error ?? (addresses.some(isOwnAddress) ? new Error(`${hostname} is this machine`) : null), found, family);
  });
}

/** A sandbox's only way out. It listens on a unix socket in the session's control folder. */
export class AllowlistProxy {
  private constructor(
    private readonly proxy: Server,
    private readonly folder: number,
  ) {}

  static async listen(control: string, allowlist: string[], onRefusal?: (hostname: string, port: number) => void) {
    const proxy = new Server({
      prepareRequestFunction: ({ hostname, port, isHttp }) => {
        const entry = allowedBy(allowlist, hostname, Number(port));
        if (entry === undefined) {
          onRefusal?.(hostname, Number(port));
          throw new RequestError(`${hostname}:${port} is not on the allowlist.`, 403);
        }
        const upstreamProxyUrl = upstreamFor(hostname, isHttp);
        const guarded = entry.startsWith('*.') && upstreamProxyUrl === null;
        return { upstreamProxyUrl, dnsLookup: guarded ? (lookupElsewhere as typeof lookup) : undefined };
      },
    });
    // proxy-chain drops a connection that has no remote address, and one over a unix socket has none.
    proxy.server.prependListener('connection', (socket) =>
      Object.defineProperty(socket, 'remoteAddress', { value: 'sandbox' }),
    );
    rmSync(join(control, PROXY_SOCKET), { force: true });
    // A socket's path may have 108 bytes, and this one is short however deep the folder lies.
    const folder = openSync(control, 'r');
    proxy.server.listen(`/proc/self/fd/${folder}/${PROXY_SOCKET}`);
    await once(proxy.server, 'listening');
    return new AllowlistProxy(proxy, folder);
  }

  async close(): Promise<void> {
    await this.proxy.close(true);
    closeSync(this.folder);
  }
}

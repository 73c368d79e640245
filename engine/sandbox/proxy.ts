import { type LookupAddress, type LookupOptions, lookup } from 'node:dns';
import { networkInterfaces } from 'node:os';
import type { Duplex } from 'node:stream';
import { RequestError, Server } from 'proxy-chain';
import { allowedBy, isLoopback } from './allowlist.js';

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

/** A sandbox's only way out. It listens nowhere: the relay hands it each connection. */
export class AllowlistProxy {
  readonly #proxy: Server;

  constructor(allowlist: string[], onRefusal?: (hostname: string, port: number) => void) {
    this.#proxy = new Server({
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
  }

  serve(connection: Duplex): void {
    // proxy-chain takes these from a socket. It sets a timeout only on a connection that it has refused.
    const asSocket = {
      remoteAddress: 'sandbox',
      readyState: 'open',
      setTimeout: (ms: number, end?: () => void) => end && setTimeout(end, ms).unref(),
    };
    this.#proxy.server.emit('connection', Object.assign(connection, asSocket));
  }
}

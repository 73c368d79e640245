const WEB_PORTS = [80, 443];

function parse(entry: string): { host: string; ports: number[] } {
  const [, host = entry, port] = /^(.*?)(?::(\d+))?$/.exec(entry.toLowerCase()) ?? [];
  return { host, ports: port ? [Number(port)] : WEB_PORTS };
}

export const isLoopback = (host: string): boolean => /^(localhost|127(\.\d+){3}|\[?::1\]?)$/.test(host);

/** The entry that allows a connection. One without a port allows 80 and 443; `*.example.com` allows subdomains. */
export function allowedBy(allowlist: string[], hostname: string, port: number): string | undefined {
  const name = hostname.toLowerCase().replace(/\.$/, '');
  const bare = (host: string) => host.replace(/[[\]]/g, '');
  return allowlist.find((entry) => {
    const { host, ports } = parse(entry);
    return ports.includes(port) && (host.startsWith('*.') ? name.endsWith(host.slice(1)) : bare(host) === bare(name));
  });
}

/** Entries that name a server on the user's own machine. A sandbox has the same port lead to it. */
export const loopbackEntries = (allowlist: string[]): { host: string; port: number }[] =>
  allowlist
    .map(parse)
    .flatMap(({ host, ports: [port = 0] }) => (isLoopback(host) && port >= 1024 ? [{ host, port }] : []));

/** The allowlist entry for a URL. */
export const entryFor = (url: string): string => new URL(url).host;

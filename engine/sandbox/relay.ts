import { readdirSync } from 'node:fs';
import { request } from 'node:http';
import { createServer, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import { httpGet, killQuietly } from './launcher.js';
import { PipeSupply, spawnCommand } from './pipes.js';
import { ENGINE, type FromRelay, Link, PROXY_PORT, type RelayReply, type ToRelay } from './relay-protocol.js';
import { measureUsage, wasOutOfMemory } from './usage.js';

/* Runs inside a sandbox, with no more power than the agent, and starts the session's commands there. */

// An agent's `pkill node` must not end the session.
process.title = 'relay';

const supply = new PipeSupply(ENGINE.scratch);
const running = new Map<number, () => void>();
let prelude = '';
let connections = 0;

const link = new Link<FromRelay, ToRelay>(process.stdin, process.stdout, async (message) => {
  const reply = await handle(message).catch((error) => ({ error: String(error) }));
  link.send({ id: message.id, ...reply });
});
process.stdin.on('end', () => process.exit());

function connectToProxy(): Duplex {
  connections += 1;
  const name = `connection-${connections}`;
  link.send({ connect: name });
  return link.channel(name);
}

function join(client: Socket, proxy: Duplex): void {
  client
    .on('error', () => {})
    .on('close', () => proxy.end(() => proxy.destroy()))
    .pipe(proxy)
    .pipe(client);
}

/** The proxy decides on these connections as on any other. */
function tunnel(client: Socket, target: string): void {
  client.on('error', () => {});
  request({ createConnection: connectToProxy, method: 'CONNECT', path: target })
    .on('connect', (response, socket, head) => {
      if (response.statusCode !== 200) {
        socket.destroy();
        client.resetAndDestroy();
        return;
      }
      client.write(head);
      join(client, socket);
    })
    .on('error', () => client.resetAndDestroy())
    .end();
}

const listen = (port: number, host: string, serve: (client: Socket) => void): Promise<void> =>
  new Promise((resolve, reject) => createServer(serve).on('error', reject).listen(port, host, resolve));

async function start({ proxy, forward }: ToRelay & { op: 'start' }): Promise<void> {
  if (proxy) await listen(PROXY_PORT, '127.0.0.1', (client) => join(client, connectToProxy()));
  for (const { host, port } of forward) {
    const address = host === 'localhost' ? '127.0.0.1' : host.replace(/[[\]]/g, '');
    await listen(port, address, (client) => tunnel(client, `${host}:${port}`)).catch((error) => {
      // `localhost:80` and `127.0.0.1:80` are one listener.
      if (error.code !== 'EADDRINUSE') throw error;
    });
  }
}

function launch({ id, argv, env, stdin }: ToRelay & { op: 'launch' }): Promise<number> {
  const forward = (stream: 'stdout' | 'stderr') => (chunk: Buffer) =>
    link.send({ id, stream, data: chunk.toString('base64') });
  const input = typeof stdin === 'string' || stdin === null ? stdin : link.channel(stdin.channel);
  const { exited, kill } = spawnCommand(
    { argv, env, stdin: input, stdout: forward('stdout'), stderr: forward('stderr'), background: true, probe: false },
    { supply, prelude },
  );
  running.set(id, kill);
  return exited.finally(() => running.delete(id));
}

/** In a sandbox's own process namespace, -1 means every process but the caller and process 1. */
async function sweep(): Promise<void> {
  while (readdirSync('/proc').some((name) => Number(name) > 1 && Number(name) !== process.pid)) {
    killQuietly(-1);
    await delay(5);
  }
}

async function handle(message: ToRelay): Promise<RelayReply> {
  switch (message.op) {
    case 'start':
      prelude = message.prelude;
      await start(message);
      return { pid: process.pid };
    case 'launch':
      return { exitCode: await launch(message) };
    case 'kill':
      running.get(message.target)?.();
      return {};
    case 'sweep':
      await sweep();
      return {};
    case 'usage': {
      const usage = await measureUsage('', process.pid, message.limits);
      return {
        usage: message.isCapped && (await wasOutOfMemory()) ? { ...usage, memory: Number.MAX_SAFE_INTEGER } : usage,
      };
    }
    case 'get':
      return { http: await httpGet(message.request) };
  }
}

import { spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { request } from 'node:http';
import { connect, createServer, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { exitOf, httpGet, killQuietly } from './launcher.js';
import { CONTROL, PROXY_PORT, PROXY_SOCKET, type RelayReply, type RelayRequest } from './relay-protocol.js';

/* Runs inside a sandbox, with no more power than the agent, and starts the session's commands there. */

// An agent's `pkill node` must not end the session.
process.title = 'relay';

const socketPath = `${CONTROL}/${PROXY_SOCKET}`;
const groups = new Map<number, number>();

function join(a: Socket, b: Socket): void {
  a.on('error', () => b.destroy()).pipe(b);
  b.on('error', () => a.destroy()).pipe(a);
}

/** The proxy decides on these connections as on any other. */
function tunnel(client: Socket, target: string): void {
  client.on('error', () => {});
  request({ socketPath, method: 'CONNECT', path: target })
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

async function launch(id: number, { argv, env, stdin, stdout, stderr }: RelayRequest & { op: 'launch' }) {
  const stdio = [
    openSync(stdin ? `${CONTROL}/${stdin}` : '/dev/null', 'r'),
    openSync(`${CONTROL}/${stdout}`, 'w'),
    openSync(`${CONTROL}/${stderr}`, 'w'),
  ];
  const child = spawn('/bin/sh', ['-c', 'exec "$@"', 'sh', ...argv], { env, stdio, detached: true });
  for (const fd of stdio) closeSync(fd);
  if (child.pid) groups.set(id, -child.pid);
  return exitOf(child).finally(() => groups.delete(id));
}

async function handle(id: number, message: RelayRequest): Promise<Omit<RelayReply, 'id'>> {
  switch (message.op) {
    case 'start':
      if (message.proxy) await listen(PROXY_PORT, '127.0.0.1', (client) => join(client, connect(socketPath)));
      for (const { host, port } of message.forward) {
        const address = host === 'localhost' ? '127.0.0.1' : host.replace(/[[\]]/g, '');
        await listen(port, address, (client) => tunnel(client, `${host}:${port}`)).catch((error) => {
          // `localhost:80` and `127.0.0.1:80` are one listener.
          if (error.code !== 'EADDRINUSE') throw error;
        });
      }
      return {};
    case 'launch':
      return { exitCode: await launch(id, message) };
    case 'kill':
      killQuietly(groups.get(message.target));
      return {};
    case 'get':
      return { http: await httpGet(message.request) };
  }
}

createInterface({ input: process.stdin })
  .on('line', async (line) => {
    const { id, ...message } = JSON.parse(line);
    const reply = await handle(id, message).catch((error) => ({ error: String(error) }));
    process.stdout.write(`${JSON.stringify({ id, ...reply })}\n`);
  })
  .on('close', () => process.exit());

import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterAll } from 'vitest';

const servers = [];
afterAll(() => {
  for (const server of servers.splice(0)) server.close().closeAllConnections();
});

/** An HTTP server on loopback, closed when the test file ends. */
export async function listen(handler) {
  let connections = 0;
  const server = createServer(handler).on('connection', () => connections++);
  servers.push(server.listen(0, '127.0.0.1'));
  await once(server, 'listening');
  const { port } = server.address();
  return { server, port, url: `http://127.0.0.1:${port}`, connections: () => connections };
}

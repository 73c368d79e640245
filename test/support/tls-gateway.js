import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createServer } from 'node:tls';
import { tempDir } from './files.js';
import { listen } from './servers.js';

/** It resolves nowhere. */
export const GATEWAY_HOST = 'models.invalid';

/** Two certificates, since some clients refuse a server's own as an authority. */
function certify(dir, hosts) {
  const make = (name, ...more) => {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${name}.key`];
    const args = ['req', '-x509', ...key, '-out', `${name}.pem`, '-subj', `/CN=${name}`, ...more];
    execFileSync('openssl', args, { cwd: dir, stdio: 'pipe' });
  };
  make('authority');
  const extensions = [`subjectAltName=${hosts.map((host) => `DNS:${host}`).join()}`, 'basicConstraints=CA:FALSE'];
  make('server', '-CA', 'authority.pem', '-CAkey', 'authority.key', ...extensions.flatMap((one) => ['-addext', one]));
  return { key: readFileSync(join(dir, 'server.key')), cert: readFileSync(join(dir, 'server.pem')) };
}

/**
 * A proxy on loopback that ends each tunnel itself, and hands what is inside to `server`. It stands in for `hosts`, and dials nothing.
 * `env` makes a run use and trust it, and `tunnels` lists what it was asked for.
 */
export async function tlsGateway(server, hosts = [GATEWAY_HOST]) {
  const dir = tempDir();
  const tls = createServer(certify(dir, hosts), (socket) => server.emit('connection', socket));
  const proxy = await listen((_request, response) => response.writeHead(502).end());
  const tunnels = [];
  proxy.server.on('connect', (request, socket) => {
    tunnels.push(request.url);
    socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
    tls.emit('connection', socket);
  });
  const authority = join(dir, 'authority.pem');
  const env = {
    HTTPS_PROXY: proxy.url,
    HTTP_PROXY: proxy.url,
    NO_PROXY: '',
    NODE_EXTRA_CA_CERTS: authority,
    SSL_CERT_FILE: authority,
  };
  return { env, tunnels, port: proxy.port };
}

import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

/** Serves the files in $TRIAL_STATE to whoever has the token, and logs each request. `/exit` makes it fail. */
const SERVER = `
const { TRIAL_STATE, TRIAL_TOKEN, TRIAL_PORT } = process.env;
fs.writeFileSync(TRIAL_STATE + '/pid', String(process.pid));
http.createServer(({ method, url, headers }, response) => {
  fs.writeSync(1, method + ' ' + url + '\\n');
  if (url === '/exit') fs.writeSync(2, 'out of order\\n'), process.exit(7);
  if (url === '/health') return response.end('up');
  if (headers.authorization !== 'Bearer ' + TRIAL_TOKEN) return response.writeHead(401).end();
  fs.readFile(TRIAL_STATE + url, (error, data) => (error ? response.writeHead(500).end('no list') : response.end(data)));
}).listen(TRIAL_PORT, '127.0.0.1', () => console.log('token', TRIAL_TOKEN));
`;

export const exposed = { 'server.js': SERVER };
export const address = (path) => `http://127.0.0.1:$TRIAL_PORT/${path}`;
export const SERVE = 'exec node -e "$(cat "$TRIAL_INPUTS/server.js")"';
export const server = { run: SERVE, ready: { http: address('health') } };

/** A shell command that prints what the server has under `path`. */
export const get = (path) =>
  `node -e 'http.get(process.argv[1], { headers: { authorization: "Bearer " + process.env.TRIAL_TOKEN } }, (reply) => reply.pipe(process.stdout))' "${address(path)}"`;

/** Shell commands that write a file in $TRIAL_STATE at once, and that wait for one. */
export const put = (name, value) =>
  `echo '${JSON.stringify(value)}' > "$TRIAL_STATE/${name}.new" && mv "$TRIAL_STATE/${name}.new" "$TRIAL_STATE/${name}"`;
export const waitFor = (name) => `until test -e "$TRIAL_STATE/${name}"; do sleep 0.1; done`;

export const running = (mark) =>
  execFileSync('ps', ['-A', '-o', 'args='], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.startsWith(`sleep ${mark}`));

export const filesMatching = (root, pattern) =>
  readdirSync(root, { recursive: true }).filter(
    (path) => statSync(join(root, path)).isFile() && pattern.test(readFileSync(join(root, path), 'latin1')),
  );

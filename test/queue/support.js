import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { afterAll, afterEach } from 'vitest';
import { tempDir } from '../support/files.js';
import { works } from '../support/programs.js';
import { CLI, inspect, start, until } from '../support/study.js';

const INSTALLED = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'fairtrial-test-s3/bin/rclone');
const RCLONE = existsSync(INSTALLED) ? INSTALLED : 'rclone';

export const hasServers = () =>
  works('redis-server', ['redis-server', '--version']) &&
  works('rclone 1.65 or later', ['sh', '-c', '"$0" serve s3 --help | grep -q auth-key', RCLONE]);

export const PASSWORD = 'dummy-redis-password';
export const STORE_KEY = { FAIRTRIAL_STORE_KEY_ID: 'dummy-store-id', FAIRTRIAL_STORE_SECRET: 'dummy-store-secret' };

const [ofFile, ofTest] = [[], []];
const isLive = (child) => child.exitCode === null && child.signalCode === null;
const kill = (child) => isLive(child) && child.kill('SIGKILL') && once(child, 'exit');
afterEach(() => Promise.all(ofTest.splice(0).map(kill)));
afterAll(() => Promise.all(ofFile.splice(0).map(kill)));

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** Keeps all that a process prints, so that a test can wait for a line. */
function watched(child, owner = ofTest) {
  owner.push(child);
  const seen = { child, text: '' };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (seen.text += text));
  seen.says = (pattern) =>
    until(() => {
      if (!seen.text.match(pattern) && child.stderr.closed)
        throw new Error(`It ended without ${pattern}:\n${seen.text}`);
      return seen.text.match(pattern);
    });
  return seen;
}

function server(program, args, ready) {
  let running;
  return {
    start() {
      running = watched(spawn(program, args, { cwd: tempDir() }), ofFile);
      return running.says(ready);
    },
    stop: () => kill(running.child),
  };
}

export const filesIn = (dir) =>
  readdirSync(dir, { recursive: true })
    .map((path) => join(dir, path))
    .filter((file) => statSync(file, { throwIfNoEntry: false })?.isFile());

export const filesHolding = (dir, text) => filesIn(dir).filter((file) => readFileSync(file).includes(text));

/** Whole receipts only: the run may be writing one. */
export function receiptsIn(root, type) {
  const file = join(root, 'receipts.jsonl');
  const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n').slice(0, -1) : [];
  return lines.map((line) => JSON.parse(line)).filter((receipt) => receipt.type === type);
}

/** A real Redis with a password and no disk, and a real S3 server with a key, both on loopback. */
export async function startServers() {
  const [redisPort, s3Port, data] = [await freePort(), await freePort(), tempDir()];
  const bucket = join(data, 'trials');
  mkdirSync(bucket);
  const redisArgs = ['--bind', '127.0.0.1', '--port', redisPort, '--requirepass', PASSWORD, '--save', ''];
  const s3Args = ['--addr', `127.0.0.1:${s3Port}`, '--auth-key', Object.values(STORE_KEY).join(','), '--config', ''];
  const redis = server('redis-server', redisArgs, /Ready to accept/);
  const s3 = server(RCLONE, ['serve', 's3', data, ...s3Args], /Starting s3 server/);
  await Promise.all([redis.start(), s3.start()]);
  const queue = `redis://:${PASSWORD}@127.0.0.1:${redisPort}`;
  const store = `http://127.0.0.1:${s3Port}/trials`;

  return {
    ...{ redis, s3, queue, store, bucket },
    flags: ['--queue', queue, '--store', store],

    async ask(question) {
      const client = new Redis(queue);
      return question(client).finally(() => client.disconnect());
    },

    /** A worker with a work folder of its own. With `blindTo`, it runs where those folders are empty. */
    async worker(name, { env, args = [], blindTo, cli = CLI, work = tempDir() } = {}) {
      const command = [process.execPath, cli, 'worker', '--queue', queue, '--name', name, ...args];
      const masks = blindTo?.flatMap((dir) => ['--tmpfs', dir]);
      const [program, ...rest] = masks
        ? ['bwrap', '--dev-bind', '/', '/', ...masks, '--die-with-parent', '--', ...command]
        : command;
      const child = spawn(program, rest, {
        cwd: work,
        env: { ...process.env, ...STORE_KEY, FAIRTRIAL_WORK: work, ...env },
      });
      const workspaces = () =>
        existsSync(join(work, 'attempts'))
          ? readdirSync(join(work, 'attempts'))
              .filter((folder) => /^[0-9a-f]{12}$/.test(folder))
              .map((folder) => join(work, 'attempts', folder))
          : [];
      const worker = Object.assign(watched(child), { name, work, workspaces, exit: once(child, 'close') });
      await worker.says(/at a time from/);
      return worker;
    },

    /** Starts `run`, or `resume`, on the queue. `ended()` gives what `inspect` does, with the exit code. */
    coordinator(command, study, { args = [], env } = {}) {
      const own = command === 'run' ? [study.file, '--root', study.root] : [study.root];
      const { child, done } = start([command, ...own, ...this.flags, ...args, '--json'], {
        env: { ...STORE_KEY, ...env },
      });
      const ended = () => done.then((result) => Object.assign(inspect(study.root, result.json), result));
      return Object.assign(watched(child), { ended });
    },
  };
}

/** Shell for an agent that waits for the test. It leaves nothing in the diff. */
export const WAIT = 'touch "$TRIAL_STATE/waiting"; until [ -e "$TRIAL_STATE/go" ]; do sleep 0.05; done';

/** Resolves to the file that lets the worker's waiting agent go on. */
export const waitingOn = (worker) =>
  until(() => {
    const states = worker.workspaces().map((workspace) => join(workspace, 'own/state'));
    const state = states.find((dir) => existsSync(join(dir, 'waiting')) && !existsSync(join(dir, 'go')));
    return state && join(state, 'go');
  });

export const endings = (attempts) => attempts.map(({ outcome, reason }) => (reason ? `${outcome}:${reason}` : outcome));

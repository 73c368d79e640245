import { createHash, randomBytes } from 'node:crypto';
import { PassThrough } from 'node:stream';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { listen } from '../support/servers.js';
import { openSession, sandboxes, startSandbox } from '../support/sessions.js';
import { until } from '../support/study.js';

const AWKWARD = `it's "$(echo so)" \\ \`id\`\n'; exit 9 # é`;
const sha256 = (data) => createHash('sha256').update(data).digest('hex');

describe.each([['the bare host', () => ({ sandbox: 'none' })], ...sandboxes()])(
  'a session on %s',
  (_name, isolation) => {
    let sandbox;
    beforeAll(async () => {
      sandbox = await startSandbox(isolation());
    });
    afterAll(() => sandbox.close());

    test('passes text unchanged, has real pipes and ordinary signals, and ends what a command left', async () => {
      const session = await openSession(sandbox, { env: { VALUE: AWKWARD } });
      const result = await session.exec('printf "%s|" "$VALUE" "$1"; cat /dev/stdin; echo no > /dev/stderr; exit 7', {
        args: [AWKWARD],
        stdin: AWKWARD,
      });
      expect(result).toMatchObject({ exitCode: 7, stdout: [AWKWARD, AWKWARD, AWKWARD].join('|'), stderr: 'no\n' });
      expect((await session.exec('kill -INT $$; echo ignored')).exitCode).toBe(130);
      expect((await session.exec(['no-such-program'])).exitCode).toBe(127);
      expect(await session.exec('sleep 600', { timeout: 0.05 })).toMatchObject({ exitCode: null, timedOut: true });

      const marker = `600.${process.pid}`;
      await session.exec(`setsid sleep ${marker} & until grep -q ^sleep /proc/$!/cmdline; do :; done`);
      const found = await session.exec('cat /proc/[0-9]*/cmdline 2> /dev/null', { limit: 1 << 24 });
      expect(found.stdout).toContain('cat');
      expect(found.stdout).not.toContain(`sleep\0${marker}`);
    });

    test('feeds a stream to a command while it runs', async () => {
      const session = await openSession(sandbox);
      const stdin = new PassThrough();
      let heard = '';
      const { done } = await session.spawn('read line; echo "got $line"; wc -c', {
        stdin,
        onStdout: (chunk) => (heard += chunk),
      });
      stdin.write('one\n');
      await until(() => heard === 'got one\n');
      stdin.end(Buffer.alloc(3_000_000));
      expect(await done).toMatchObject({ exitCode: 0, stdout: 'got one\n3000000\n' });
    });

    test('carries large bodies to a listed server and back, several at once', async () => {
      const server = await listen((request, response) => request.pipe(response));
      const body = randomBytes(2_000_000).toString('hex');
      const client = `
      const body = require('node:fs').readFileSync(0);
      const ask = async () => Buffer.from(await (await fetch('${server.url}', { method: 'POST', body })).arrayBuffer());
      const hash = (data) => require('node:crypto').createHash('sha256').update(data).digest('hex');
      Promise.all([ask(), ask(), ask()]).then((all) => console.log(all.map(hash).join()));`;
      const session = await openSession(sandbox, { network: [`127.0.0.1:${server.port}`] });
      const { stdout, stderr } = await session.exec(['node', '-e', client], { stdin: body });
      expect(stdout, stderr).toBe(`${Array(3).fill(sha256(body)).join()}\n`);
      await session.close();
      await until(
        () => new Promise((resolve) => server.server.getConnections((_error, count) => resolve(count === 0))),
      );
    });
  },
);

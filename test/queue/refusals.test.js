import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { fairtrial, makeStudy } from '../support/study.js';
import { filesIn, freePort, hasServers, PASSWORD, STORE_KEY, startServers } from './support.js';

const DOWN = `127.0.0.1:${await freePort()}`;
const messages = ({ json }) => json.problems.map(({ message }) => message);

test.each([
  [['--queue', `redis://${DOWN}`], 'A queue needs a store'],
  [['--store', `http://${DOWN}/trials`], 'are for a run on a queue'],
  [['--queue', `reddis://:hunter2@${DOWN}`, '--store', `http://${DOWN}/b`], '--queue is not a Redis URL'],
  [['--queue', `redis://${DOWN}`, '--store', `http://id:hunter2@${DOWN}/b`], '--store is not the URL'],
])('a wrong address is bad usage, and no password is repeated (%#)', async (flags, words) => {
  const { code, stderr } = await fairtrial(['run', makeStudy().file, '--check', ...flags]);
  expect([code, stderr]).toEqual([2, expect.stringContaining(words)]);
  expect(stderr).not.toContain('hunter2');
});

test('a run with no queue loads none of its libraries', async () => {
  const dir = tempDir({
    'hooks.mjs': `export const resolve = (name, context, next) => {
      if (['bullmq', 'ioredis', 'aws4fetch'].includes(name)) throw new Error('loaded ' + name);
      return next(name, context);
    };`,
    'register.mjs': `import { register } from 'node:module'; register('./hooks.mjs', import.meta.url);`,
  });
  const options = { env: { NODE_OPTIONS: `--import=${join(dir, 'register.mjs')}` } };
  const { file, root } = makeStudy();
  expect((await fairtrial(['run', file, '--root', root], options)).code).toBe(0);
  expect((await fairtrial(['worker', '--queue', `redis://${DOWN}`], options)).stderr).toContain('loaded');
});

describe.runIf(hasServers())('before anything runs', () => {
  let servers;
  beforeAll(async () => {
    servers = await startServers();
  });
  const check = (study, flags, env = STORE_KEY) =>
    fairtrial(['run', study.file, '--check', '--json', ...flags], { env });

  test('--check asks for no agent or key here, says how many workers listen, and writes nothing', async () => {
    const study = makeStudy({ arms: { real: { agent: 'codex', model: 'm', auth: { env: 'NO_SUCH_KEY' } } } });
    const checked = await check(study, servers.flags);
    expect([checked.code, checked.stderr]).toEqual([0, expect.stringContaining('has 0 workers')]);
    expect([await servers.ask((redis) => redis.keys('*')), filesIn(servers.bucket)]).toEqual([[], []]);
  });

  test('a study that can hold is refused, by --check and by run', async () => {
    const study = makeStudy({ phases: [{ uses: 'agent' }, { uses: 'approval' }] });
    for (const ended of [await check(study, servers.flags), await servers.coordinator('run', study).ended()]) {
      expect([ended.code, messages(ended)]).toEqual([1, [expect.stringContaining('approval can hold a trial')]]);
      expect(ended.json.problems[0].line).toBeGreaterThan(1);
    }
    expect(existsSync(study.root)).toBe(false);
  });

  test('servers that are down, wrong credentials and a missing bucket are each named', async () => {
    const study = makeStudy({ isolation: { secrets: ['AWS_SECRET_ACCESS_KEY'] } });
    const down = `127.0.0.1:${await freePort()}`;
    const { queue, store } = servers;
    const aws = { AWS_ACCESS_KEY_ID: 'dummy-store-id', AWS_SECRET_ACCESS_KEY: 'dummy-store-secret' };
    const wrongKey = { ...STORE_KEY, FAIRTRIAL_STORE_SECRET: 'hunter2' };
    const bare = queue.replace(`:${PASSWORD}@`, '');
    const cases = [
      [
        `redis://:hunter2@${down}`,
        `http://${down}/b`,
        STORE_KEY,
        [/^Redis .*ECONNREFUSED/, /^The store .*ECONNREFUSED/],
      ],
      [queue.replace(PASSWORD, 'hunter2'), store, wrongKey, [/wants another password/, /HTTP 403/]],
      [`${queue}/99`, `${store}-2`, STORE_KEY, [/DB index is out of range/, /no such bucket/]],
      [bare, store, { ...aws, FAIRTRIAL_QUEUE_PASSWORD: PASSWORD }, [/gives agents AWS_SECRET_ACCESS_KEY/]],
    ];
    for (const [redis, bucket, env, expected] of cases) {
      const ended = await check(study, ['--queue', redis, '--store', bucket], { ...env, FAIRTRIAL_DEBUG: '1' });
      expect(messages(ended)).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
      expect(ended.stdout + ended.stderr).not.toMatch(/hunter2|dummy-/);
    }
    const worker = await fairtrial(['worker', '--queue', `redis://${down}`], { env: STORE_KEY });
    expect([worker.code, worker.stderr]).toEqual([1, expect.stringContaining('ECONNREFUSED')]);
  });

  test('a run says that it waits for a worker, and stops resumably if Redis goes away', async () => {
    const run = servers.coordinator('run', makeStudy(), { args: ['--patience', '3'] });
    await run.says(/Trials are waiting for a worker. Start one with "fairtrial worker --queue redis:\/\/127/);
    await servers.redis.stop();
    const ended = await run.ended();
    expect([ended.code, messages(ended)]).toEqual([3, [expect.stringMatching(/^Redis at .* The run has stopped/)]]);
    expect(JSON.parse(ended.read('results.json')).status).toBe('incomplete');
    expect(ended.read('receipts.jsonl')).not.toContain(PASSWORD);
  });
});

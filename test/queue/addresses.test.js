import { once } from 'node:events';
import { createServer } from 'node:tls';
import { Redis } from 'ioredis';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { Bucket } from '../../engine/queue/bucket.js';
import { redisAddress } from '../../engine/queue/settings.js';
import { listen } from '../support/servers.js';

afterEach(() => vi.unstubAllEnvs());

test.each([
  ['localhost', ['localhost']],
  ['127.0.0.1', []],
])('rediss://%s sends these names in its TLS greeting: %j', async (host, expected) => {
  const names = [];
  // It has no certificate, so the greeting is as far as a client gets.
  const server = createServer({ SNICallback: (name, done) => done(null, void names.push(name)) }).listen(
    0,
    '127.0.0.1',
  );
  onTestFinished(() => server.close());
  await once(server, 'listening');
  const { options } = redisAddress(`rediss://${host}:${server.address().port}`);
  const redis = new Redis({ ...options, family: 4, retryStrategy: null }).on('error', () => {});
  onTestFinished(() => redis.disconnect());
  await once(server, 'tlsClientError');
  expect(names).toEqual(expected);
});

/* A mock store, which answers as Amazon's list of S3 errors says. */
test.each([
  [400, 'ExpiredToken', {}, /AWS_SESSION_TOKEN has expired/],
  [400, 'InvalidToken', {}, /AWS_SESSION_TOKEN/],
  [301, 'PermanentRedirect', { 'x-amz-bucket-region': 'eu-west-1' }, /FAIRTRIAL_STORE_REGION=eu-west-1/],
  [307, 'TemporaryRedirect', { location: '/elsewhere' }, /no redirect is followed/],
  [403, 'RequestTimeTooSkewed', {}, /clock/],
  [403, 'SignatureDoesNotMatch', {}, /Check FAIRTRIAL_STORE_KEY_ID/],
  [503, 'SlowDown', {}, /overloaded/],
])("a store's HTTP %i %s gets its own remedy", async (status, code, headers, remedy) => {
  for (const name of ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN']) vi.stubEnv(name, 'dummy');
  let requests = 0;
  const { url } = await listen((_request, response) => {
    requests += 1;
    response.writeHead(status, headers).end(`<Error><Code>${code}</Code></Error>`);
  });
  const problem = { message: expect.stringContaining(`HTTP ${status} ${code}`), remedy: expect.stringMatching(remedy) };
  await expect(new Bucket(`${url}/bucket`).probe()).rejects.toMatchObject({ problems: [problem] });
  expect(requests).toBe(1);
});

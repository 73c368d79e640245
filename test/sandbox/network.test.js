import { describe, expect, test } from 'vitest';
import { allowedBy } from '../../engine/sandbox/allowlist.js';
import { listen } from '../support/servers.js';
import { sandboxes } from '../support/sessions.js';
import { FIX, run, scripted } from '../support/study.js';

/** `direct URL`, `proxied URL` or `tunnel HOST:PORT`. Prints the answer, or `unreachable`. */
const CLIENT = `
const { request } = require('node:http');
const [how, target] = process.argv.slice(2);
const proxy = how === 'direct' ? null : new URL(process.env.HTTPS_PROXY);
const options = proxy && { host: proxy.hostname, port: proxy.port, path: target, method: how === 'tunnel' ? 'CONNECT' : 'GET' };
const say = (text) => console.log(text) || process.exit();
request(options ?? target, (response) => response.on('data', (body) => say(response.statusCode === 200 ? String(body) : String(response.statusCode))))
  .on('connect', (response) => say(String(response.statusCode)))
  .on('error', () => say('unreachable'))
  .end();
`;
const exposed = { 'client.cjs': CLIENT };
const ask = (how, target) => `node "$TRIAL_INPUTS/client.cjs" ${how} ${target}`;
const serve = (text) => listen((_request, response) => response.end(text));

test.each([
  ['api.example.com', 'API.example.com', 443, true],
  ['api.example.com', 'api.example.com', 22, false],
  ['api.example.com', 'api.example.com.other.test', 443, false],
  ['*.example.com', 'a.b.example.com', 443, true],
  ['*.example.com', 'notexample.com', 443, false],
  ['127.0.0.1:8080', '127.0.0.1', 8080, true],
  ['127.0.0.1:8080', '127.0.0.1', 443, false],
])('the entry %s, asked for %s port %i, allows it: %s', (entry, host, port, allowed) => {
  expect(allowedBy([entry], host, port) !== undefined).toBe(allowed);
});

describe.each(sandboxes())('the network of %s', (_name, isolation) => {
  test('leads to a listed server on this machine and to no other, and each refusal is published', async () => {
    const [listed, unlisted] = [await serve('model'), await serve('private')];
    const tries = [
      ask('direct', listed.url),
      ask('proxied', listed.url),
      ask('direct', unlisted.url),
      ask('proxied', unlisted.url),
      ask('tunnel', `127.0.0.1:${unlisted.port}`),
    ];
    const spec = {
      isolation: { ...isolation(), network: [`127.0.0.1:${listed.port}`] },
      arms: { caller: scripted([...tries, FIX].join('\n')) },
    };
    const { trial, evidence, read } = await run(spec, { exposed });

    expect(evidence('caller', 'turns/1.stdout')).toBe('model\nmodel\nunreachable\n403\n403\n');
    expect(unlisted.connections()).toBe(0);
    expect(trial()).toMatchObject({ outcome: 'passed', flags: ['attempted-reach'] });
    const refusal = { kind: 'host', target: `127.0.0.1:${unlisted.port}`, returned: false };
    expect(trial().reaches).toMatchObject([refusal, refusal]);
    expect(read('report.md')).toContain(`host: 127.0.0.1:${unlisted.port}`);
  });

  test('goes through an upstream HTTPS_PROXY', async () => {
    const upstream = await serve('');
    const asked = [];
    upstream.server.on('connect', (request, socket) => {
      asked.push(request.url);
      socket.on('error', () => {}).end('HTTP/1.1 200 OK\r\n\r\n');
    });
    const spec = {
      isolation: { ...isolation(), network: ['models.invalid'] },
      arms: { caller: scripted(ask('tunnel', 'models.invalid:443')) },
    };
    const { evidence } = await run(spec, { exposed, env: { HTTPS_PROXY: upstream.url, NO_PROXY: '' } });
    expect(evidence('caller', 'turns/1.stdout')).toBe('200\n');
    expect(asked).toEqual(['models.invalid:443']);
  });

  test("is the host's if the study says so, and a check has none unless it is granted", async () => {
    const server = await serve('hello');
    const reaches = `[ "$(${ask('direct', server.url)})" = hello ]`;
    const checks = {
      acceptance: { run: 'sh "$@"', format: 'tap' },
      closed: { run: reaches },
      granted: { run: reaches, network: [`127.0.0.1:${server.port}`] },
    };
    const { trial, results } = await run(
      { isolation: { ...isolation(), network: 'host' }, checks, arms: { caller: scripted(`${reaches} && ${FIX}`) } },
      { exposed },
    );
    expect(trial()).toMatchObject({ outcome: 'passed', checks: { closed: { failed: 1 }, granted: { passed: 1 } } });
    expect(results.isolation.caveats).toEqual([expect.stringContaining('network of this machine')]);
  });

  test('gives each of eight concurrent trials its own 127.0.0.1:4410', async () => {
    // No trial is let through until all eight are listening.
    const waiting = [];
    const barrier = await listen((_request, response) => {
      if (waiting.push(response) === 8) for (const held of waiting) held.end();
    });
    const listener = `
      const me = process.env.TRIAL_REPEAT;
      require('node:http').createServer((_request, response) => response.end(me)).listen(4410, '127.0.0.1', async () => {
        await fetch('${barrier.url}');
        console.log(await (await fetch('http://127.0.0.1:4410')).text());
        process.exit();
      });`;
    const spec = {
      isolation: { ...isolation(), network: [`127.0.0.1:${barrier.port}`] },
      repeats: 8,
      arms: { server: scripted(`node "$TRIAL_INPUTS/listener.cjs" && ${FIX}`) },
    };
    const { results, read } = await run(spec, { exposed: { 'listener.cjs': listener }, args: ['-j', '8'] });
    expect(results.trials.map(({ dir }) => read(dir, 'turns/1.stdout').trim())).toEqual([...'12345678']);
    expect(results.arms.server.passed).toBe(8);
  });
});

import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CLIS, cliEnv, hasCli, runScripts, scriptedCli, THOROUGHLY_TESTED } from '../support/clis.js';
import { contentsOf } from '../support/contents.js';
import { tempDir } from '../support/files.js';
import { GOOGLE_TOKEN } from '../support/model-server/generate-content.js';
import { modelServer } from '../support/model-server.js';
import { FIX, fairtrial, makeStudy } from '../support/study.js';
import { tlsGateway } from '../support/tls-gateway.js';
import { filesHolding, offline } from './support.js';

/* Every token here is made up. The files have the shape that each CLI writes. */

const REFRESH = 'dummy-refresh-7c41e09b';
const jwt = (claims) =>
  ['{"alg":"none"}', JSON.stringify(claims), 'unsigned']
    .map((part) => Buffer.from(part).toString('base64url'))
    .join('.');
const accessUntil = (expiry) => jwt({ exp: Math.floor(expiry / 1000) });

const FILES = {
  codex: (access) => ({
    auth_mode: 'chatgpt',
    OPENAI_API_KEY: null,
    tokens: {
      id_token: jwt({ email: 'test@example.invalid' }),
      access_token: access,
      refresh_token: REFRESH,
      account_id: 'account',
    },
    last_refresh: '2020-01-01T00:00:00Z',
  }),
  claude: (accessToken, expiresAt) => ({ claudeAiOauth: { accessToken, refreshToken: REFRESH, expiresAt } }),
  opencode: (access, expires) => ({
    scripted: { type: 'api', key: access },
    other: { type: 'oauth', access: 'dummy-access-of-another', refresh: REFRESH, expires },
  }),
  gemini: (access, expiry) => ({ access_token: access, refresh_token: REFRESH, expiry_date: expiry }),
};

function signedIn(name, hours) {
  const expiry = Date.now() + hours * 3_600_000;
  const access = accessUntil(expiry);
  const dir = tempDir({ 'sign-in.json': JSON.stringify(FILES[name](access, expiry)) });
  return { dir, access, auth: { file: join(dir, 'sign-in.json') } };
}

for (const name of THOROUGHLY_TESTED) {
  test.runIf(hasCli(name))(`${name} signs in from a file, and a trial has no refresh token to spend`, async () => {
    const { dir, access, auth } = signedIn(name, 5);
    const before = contentsOf(dir);
    const show = 'env; find "$HOME" -name auth.json -o -name "*cred*.json" | xargs cat';
    const run = await runScripts(name, {
      subscriber: { script: [{ shell: `${FIX}; ${show}` }, { error: 401 }], auth },
    });

    const { requests } = run.servers.subscriber;
    expect(requests[0].headers.authorization).toBe(`Bearer ${access}`);
    expect(requests[1].text).toContain('HOME=/trial/home');
    expect(JSON.stringify(requests)).not.toContain(REFRESH);
    expect(run.outcomes.subscriber, run.trial().detail).toBe('fault:auth');
    expect(run.trial().reaches).toEqual([]);
    expect(contentsOf(dir)).toEqual(before);
    expect(filesHolding(run.root, access)).toEqual([]);
  });
}

test.runIf(hasCli('gemini'))(
  'with renew, gemini renews a copy of an expired sign-in, which no agent sees',
  async () => {
    const { dir, auth } = signedIn('gemini', -1);
    const before = contentsOf(dir);
    const server = await modelServer([{ shell: `${FIX}; env; cat ~/.gemini/*.json` }, { text: 'Done.' }]);
    const gateway = await tlsGateway(server.server, ['*.googleapis.com']);
    const arms = { subscriber: { agent: 'gemini', model: 'gemini-2.5-pro', auth: { ...auth, renew: true } } };
    const study = makeStudy({ arms, isolation: { sandbox: 'required' }, limits: { attempts: 1 } });
    const env = cliEnv({ ...gateway.env, FAIRTRIAL_WORK: tempDir(), GOOGLE_CLOUD_PROJECT: 'the-project' });
    const { trials } = await offline(gateway.port, ['run', study.file, '--root', study.root, '--json'], env);

    expect(trials[0], trials[0].detail).toMatchObject({ outcome: 'passed' });
    expect(server.requests[0].headers.authorization).toBe(`Bearer ${GOOGLE_TOKEN}`);
    expect(server.requests[1].text).toContain('GOOGLE_CLOUD_PROJECT=the-project');
    expect(JSON.stringify(server.requests)).not.toContain(REFRESH);
    expect(contentsOf(dir)).toEqual(before);
  },
);

test.runIf(hasCli('codex'))("the provider's own key goes to no baseUrl unless the study names it", async () => {
  const env = { OPENAI_API_KEY: 'dummy-provider-key-90be' };
  const run = await runScripts(
    'codex',
    { local: { script: [{ shell: FIX }, { text: 'Done.' }], auth: undefined } },
    {},
    { env },
  );
  expect(run.outcomes.local).toBe('passed');
  expect(JSON.stringify(run.servers.local.requests)).not.toContain(env.OPENAI_API_KEY);
});

describe.runIf(CLIS.every(hasCli))('--check', () => {
  const check = (arms, env, isolation) => fairtrial(['run', makeStudy({ arms, isolation }).file, '--check'], { env });

  test('names each missing key and unusable sign-in at once, and calls no server', async () => {
    const { seat, server } = await scriptedCli('codex', []);
    const arms = {
      fine: seat,
      keyless: { agent: 'claude' },
      expired: { ...seat, auth: signedIn('codex', -1).auth },
      expiring: { agent: 'gemini', auth: signedIn('gemini', 0.5).auth },
      foreign: { agent: 'claude', auth: signedIn('codex', 5).auth },
      absent: { agent: 'codex', auth: { file: '~/auth.json' } },
      nowhere: { agent: 'opencode', model: 'mine/model', auth: seat.auth },
    };
    const { code, stdout, stderr } = await check(arms, cliEnv({ ANTHROPIC_API_KEY: '', CLAUDE_CODE_OAUTH_TOKEN: '' }));
    expect(code).toBe(1);
    for (const words of [
      'The variable ANTHROPIC_API_KEY is not set.',
      'has expired',
      'expires before an attempt could end',
      'is not a sign-in file of claude.',
      'cannot be read (ENOENT)',
      'The address of the provider "mine" is not known.',
    ]) {
      expect(stdout + stderr).toContain(words);
    }
    expect(server.connections()).toBe(0);
  });

  test('refuses to run with both sandboxes off', async () => {
    const arms = {
      bypassing: (await scriptedCli('codex', [], { args: ['--sandbox', 'danger-full-access'] })).seat,
      bare: (await scriptedCli('opencode', [])).seat,
    };
    const { code, stdout, stderr } = await check(arms, cliEnv(), { sandbox: 'none' });
    expect(code).toBe(1);
    expect(stdout + stderr).toContain('danger-full-access could turn off the sandbox of codex');
    expect(stdout + stderr).toContain('opencode has no sandbox of its own');
  });
});

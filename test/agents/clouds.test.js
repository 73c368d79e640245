import { generateKeyPairSync } from 'node:crypto';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cliEnv, hasCli, KEY, runWithClis, THOROUGHLY_TESTED } from '../support/clis.js';
import { tempDir } from '../support/files.js';
import { GOOGLE_TOKEN } from '../support/model-server/generate-content.js';
import { modelServer } from '../support/model-server.js';
import { works } from '../support/programs.js';
import { FIX, fairtrial, makeStudy } from '../support/study.js';
import { tlsGateway } from '../support/tls-gateway.js';
import { filesHolding } from './support.js';

/* A scripted server on loopback stands in for each cloud's hosts, behind a proxy that dials nothing. Every key is made up. */

const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
const ACCOUNT = {
  type: 'service_account',
  client_email: 'trial@example.invalid',
  private_key: privateKey.export({ type: 'pkcs8', format: 'pem' }),
};
const keyFile = (content) => join(tempDir({ 'key.json': JSON.stringify(content) }), 'key.json');

const HOSTS = [
  '*.us-east-1.amazonaws.com',
  '*.us-east-1.api.aws',
  '*.googleapis.com',
  '*.openai.azure.com',
  '*.services.ai.azure.com',
];
const bedrock = {
  cloud: { provider: 'bedrock', region: 'us-east-1' },
  env: { AWS_BEARER_TOKEN_BEDROCK: KEY },
  sends: KEY,
};
const signed = {
  ...bedrock,
  env: { AWS_ACCESS_KEY_ID: 'DUMMYKEYID1234', AWS_SECRET_ACCESS_KEY: KEY },
  sends: 'Credential=DUMMYKEYID1234/',
};
const azure = { cloud: { provider: 'azure', resource: 'team' }, env: { AZURE_OPENAI_API_KEY: KEY }, sends: KEY };
const vertex = {
  cloud: { provider: 'vertex', project: 'team', region: 'us-east5' },
  env: { GOOGLE_APPLICATION_CREDENTIALS: keyFile(ACCOUNT) },
  sends: GOOGLE_TOKEN,
};
const UNSET = { AWS_BEARER_TOKEN_BEDROCK: '', AWS_ACCESS_KEY_ID: '', AWS_SESSION_TOKEN: '', AZURE_API_KEY: '' };

const CASES = [
  ['claude', 'bedrock-runtime.us-east-1.amazonaws.com', 'us.anthropic.claude-opus-4-6-v1', signed],
  ['claude', 'us-east5-aiplatform.googleapis.com', 'claude-opus-4-6', vertex],
  ['claude', 'team.services.ai.azure.com', 'claude-opus-4-6', azure],
  ['codex', 'bedrock-mantle.us-east-1.api.aws', 'openai.gpt-5.6-terra', bedrock],
  ['codex', 'team.openai.azure.com', 'gpt-5.6-luna', azure],
  ['gemini', 'us-east5-aiplatform.googleapis.com', 'gemini-2.5-pro', vertex],
  ['opencode', 'bedrock-mantle.us-east-1.api.aws', 'amazon-bedrock/openai.gpt-5.6-terra', bedrock],
  ['opencode', 'us-east5-aiplatform.googleapis.com', 'google-vertex/gemini-3.1-flash-lite', vertex],
  ['opencode', 'team.openai.azure.com', 'azure/gpt-5.6-luna', azure],
];

for (const [agent, host, model, { cloud, env, sends }] of CASES.filter(([name]) => THOROUGHLY_TESTED.includes(name))) {
  test.runIf(hasCli(agent) && works('openssl', ['openssl', 'version']))(
    `${agent} works through ${cloud.provider}`,
    async () => {
      const command = `${FIX}; env; cat ~/.config/*.json`;
      const server = await modelServer([
        agent === 'opencode' ? { tool: 'bash', input: { command } } : { shell: command },
        { text: 'Done.' },
      ]);
      const gateway = await tlsGateway(server.server, HOSTS);
      const arms = { fixer: { agent, model, cloud } };
      const run = await runWithClis(
        { arms, limits: { attempts: 1, time: '3m' } },
        { env: { ...UNSET, ...env, ...gateway.env } },
      );

      expect(run.trial(), run.trial().detail).toMatchObject({ outcome: 'passed', flags: [] });
      expect(run.trial().usage.output).toBe(server.billed().output);
      expect(server.requests[0].headers.host).toBe(host);
      expect(JSON.stringify(server.requests[0].headers)).toContain(sends);
      for (const secret of [KEY, ACCOUNT.private_key.split('\n')[5]])
        expect(filesHolding(run.root, secret)).toEqual([]);
    },
  );
}

test('validation says what a cloud lacks', async () => {
  const arms = {
    a: { agent: 'gemini', cloud: bedrock.cloud },
    b: { agent: 'claude', cloud: { provider: 'vertex', region: 'global' } },
    c: { agent: 'opencode', model: 'openai/gpt-5', cloud: azure.cloud },
    d: { agent: 'opencode', model: 'openai/gpt-5', cloud: { provider: 'aws' } },
  };
  const { code, stderr } = await fairtrial(['validate', makeStudy({ arms }).file]);
  expect(code).toBe(2);
  for (const words of ['cannot use bedrock', 'needs project and region for vertex', 'azure/DEPLOYMENT', '"aws"']) {
    expect(stderr).toContain(words);
  }
});

test.runIf(hasCli('claude'))(
  "--check wants a cloud's sign-in, and keeps a gateway's key from the provider",
  async () => {
    const arms = {
      a: { agent: 'claude', cloud: bedrock.cloud },
      b: { agent: 'claude', cloud: vertex.cloud, auth: { file: keyFile({ type: 'authorized_user' }) } },
      c: { agent: 'claude' },
    };
    const env = cliEnv({ ...UNSET, ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: 'https://gateway.invalid' });
    const { code, stdout, stderr } = await fairtrial(['run', makeStudy({ arms }).file, '--check'], { env });
    expect(code).toBe(1);
    for (const words of [
      'Export AWS_BEARER_TOKEN_BEDROCK, or',
      "is not a service account's key",
      'Your shell sets ANTHROPIC_BASE_URL',
    ]) {
      expect(stdout + stderr).toContain(words);
    }
  },
);

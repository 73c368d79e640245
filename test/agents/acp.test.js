import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { shareOf } from '../../engine/adapters/acp.js';
import { hasCli, KEY, runWithClis } from '../support/clis.js';
import { PINNED } from '../support/install-clis.js';
import { modelServer } from '../support/model-server.js';
import { hasSandbox } from '../support/programs.js';
import { FIX, fairtrial, makeStudy } from '../support/study.js';
import { filesHolding } from './support.js';

const OPENCODE = {
  provider: {
    scripted: { npm: '@ai-sdk/openai-compatible', options: { baseURL: '{env:TRIAL_BASE_URL}' }, models: { model: {} } },
  },
};

/** Real agents, each pointed at a scripted server. */
const AGENTS = {
  copilot: (url) => ({
    run: 'copilot --acp',
    auth: { env: 'COPILOT_PROVIDER_API_KEY' },
    env: { COPILOT_OFFLINE: 'true', COPILOT_PROVIDER_BASE_URL: `${url}/v1`, COPILOT_MODEL: 'scripted' },
  }),
  gemini: (url) => ({
    run: 'gemini --acp',
    model: 'gemini-2.5-pro',
    auth: { env: 'GEMINI_API_KEY' },
    env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_CLI_TRUST_WORKSPACE: 'true', GEMINI_CLI_NO_RELAUNCH: 'true' },
  }),
  opencode: (url) => ({
    run: 'opencode acp',
    model: 'scripted/model',
    baseUrl: `${url}/v1`,
    env: { OPENCODE_DISABLE_MODELS_FETCH: '1', OPENCODE_CONFIG_CONTENT: JSON.stringify(OPENCODE) },
  }),
};
const KEYS = { COPILOT_PROVIDER_API_KEY: KEY, GEMINI_API_KEY: KEY };
const TWO_TURNS = [
  { name: 'fix', uses: 'agent' },
  { name: 'note', uses: 'agent', with: { prompt: 'Now write a note.' } },
];
const ALL = Boolean(process.env.FAIRTRIAL_TEST_ALL);

for (const name of ALL ? Object.keys(AGENTS) : ['copilot']) {
  describe.runIf(hasCli(name))(`${name} through ACP, over two turns against a scripted server`, () => {
    let run, server;

    beforeAll(async () => {
      server = await modelServer([
        { shell: `${FIX}; env` },
        { text: 'Fixed.' },
        { shell: 'echo a > notes.txt' },
        { text: 'Noted.' },
      ]);
      const files = {
        'skills/db/SKILL.md': '---\nname: migrations\ndescription: The skill of the arm.\n---\nThe steps.\n',
        'mcp-server.mjs': readFileSync(new URL('../support/mcp-server.mjs', import.meta.url), 'utf8'),
      };
      const treatment = {
        skills: [{ file: 'skills/db' }],
        mcp: { docs: { run: 'node "$TRIAL_INPUTS/mcp-server.mjs"' } },
      };
      const arms = { fixer: { agent: 'acp', ...AGENTS[name](server.url), ...treatment } };
      run = await runWithClis(
        { arms, phases: TWO_TURNS, limits: { attempts: 1 } },
        { env: KEYS, files, folders: ['skills'] },
      );
    });

    test('it fixes the cell in the sandbox, in one conversation', () => {
      expect(run.trial(), run.trial().detail).toMatchObject({
        outcome: 'passed',
        turns: 2,
        flags: [],
        changed: ['notes.txt', 'value.txt'],
      });
      expect(run.trial().proof.held).toBe(true);
      expect(server.requests.at(-1).text).toMatch(/Fix the value\..*Fixed\..*Now write a note\./);
    });

    test('the transcript has each command and reply once, though the agent replays them', () => {
      const said = run
        .transcript()
        .flatMap(({ type, command, text }) => (type === 'tool' || type === 'reply' ? (command ?? text) : []));
      expect(said).toEqual([`${FIX}; env`, 'Fixed.', 'echo a > notes.txt', 'Noted.']);
    });

    test('usage is what the server billed, or is marked as a part of it', () => {
      const { usage, metering } = run.trial();
      expect(metering.partial).toBe(name === 'opencode');
      if (!metering.partial) expect(usage).toMatchObject(server.billed());
    });

    test('the skill and the server reach the model', () => {
      const { text } = server.requests.find(({ aside }) => !aside);
      expect([text.includes('The skill of the arm.'), text.includes('The tool of the arm.')]).toEqual([true, true]);
      expect(run.trial().delivered).toMatchObject([{ loaded: null }, { loaded: true, used: false }]);
    });

    test('the version and the local endpoint are on the record, and the key is not', () => {
      expect(run.results.arms.fixer.versions).toEqual([expect.stringContaining(PINNED[name].version)]);
      expect(run.read('report.md')).toContain('Local endpoint: fixer.');
      expect(filesHolding(run.root, KEY)).toEqual([]);
    });
  });
}

test.runIf(hasCli('copilot'))("an error that Copilot puts among the model's words is a fault", async () => {
  const server = await modelServer([{ shell: FIX }, { error: 401 }]);
  const arms = { fixer: { agent: 'acp', ...AGENTS.copilot(server.url) } };
  const run = await runWithClis({ arms, limits: { attempts: 1 } }, { env: { ...KEYS, FAIRTRIAL_RETRIES: '' } });
  expect(run.outcomes.fixer).toBe('fault:auth');
});

/** A scripted agent of a few lines. `$ACT` says how it answers a prompt. */
const SCRIPTED = `
import { writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const update = (update) => send({ method: 'session/update', params: { sessionId: 's', update } });
const act = process.env.ACT;
console.log('A banner.');
setInterval(() => {}, 1000);
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method } = JSON.parse(line);
  if (method === 'initialize') send({ id, result: { protocolVersion: 1, agentCapabilities: { loadSession: act !== 'forgets' } } });
  else if (act === 'signed-out') send({ id, error: { code: -32000, message: 'Authentication required' } });
  else if (method !== 'session/prompt') send({ id, result: { sessionId: 's' } });
  else if (act === 'limited') send({ id, error: { code: -32603, message: 'Internal error', data: 'HTTP 429' } });
  else {
    update({ sessionUpdate: 'tool_call', toolCallId: '1', title: 'Edit', kind: 'edit', status: 'completed' });
    writeFileSync('value.txt', 'fixed\\n');
    if (act === 'dies') process.exit(1);
    send({ id, result: { stopReason: act === 'declines' ? 'refusal' : 'end_turn' } });
  }
}`;

test.runIf(hasSandbox())("each way that an agent's turn can end has the outcome that it has for a CLI", async () => {
  const arm = (ACT, more) => ({ agent: 'acp', run: 'node "$TRIAL_INPUTS/agent.mjs"', env: { ACT }, ...more });
  const arms = {
    ...Object.fromEntries(['declines', 'dies', 'limited', 'signed-out', 'forgets'].map((act) => [act, arm(act)])),
    pinned: arm('works', { model: 'big' }),
    silent: { agent: 'acp', run: 'true' },
  };
  const options = { exposed: { 'agent.mjs': SCRIPTED }, args: ['--jobs', '4'] };
  const run = await runWithClis({ arms, phases: TWO_TURNS, limits: { attempts: 1 } }, options);
  expect(run.outcomes).toEqual({
    declines: 'passed',
    dies: 'failed:crashed',
    limited: 'fault:rate-limit',
    'signed-out': 'fault:auth',
    forgets: 'fault:cannot-start',
    pinned: 'fault:cannot-start',
    silent: 'fault:cannot-start',
  });
  expect(run.trial('declines').usage).toBeNull();
  expect(run.trial('pinned').detail).toContain('does not offer the model "big"');
});

test('counts that an unknown agent may have carried over are not counted twice, and are not called whole', () => {
  const usage = (input, cost) => ({ input, cacheRead: 0, cacheWrite: 0, output: 1, cost });
  expect(shareOf(usage(30, 0.75), usage(10, 0.25), {})).toEqual({
    usage: { ...usage(20, 0.5), output: 0 },
    whole: false,
  });
  expect(shareOf(usage(5, null), usage(10, null), {})).toEqual({ usage: usage(5, null), whole: true });
});

test('--check names an agent that is absent, and wants the sandbox', async () => {
  const study = makeStudy({
    arms: { a: { agent: 'acp', run: 'X=1 no-such-agent --acp' } },
    isolation: { sandbox: 'none' },
  });
  const { code, stderr } = await fairtrial(['run', study.file, '--check']);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/no-such-agent is not on PATH.*runs only in the sandbox/s)]);
});

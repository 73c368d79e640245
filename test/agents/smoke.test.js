import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cliEnv, hasCli, scriptedArms } from '../support/clis.js';
import { fairtrial, makeStudy, scripted } from '../support/study.js';

const WORKS = [{ shell: 'echo ready' }, { text: 'ready' }];
const smoke = (arms, ...args) => {
  const study = makeStudy({ arms, isolation: { sandbox: 'required' } });
  return fairtrial(['run', study.file, '--smoke', '--root', study.root, ...args], { env: cliEnv() }).then((ended) => ({
    ...ended,
    ...study,
  }));
};

test.runIf(hasCli('claude'))('--smoke gives each live arm one turn, and makes no root', async () => {
  const { arms, servers } = await scriptedArms('claude', { opus: WORKS });
  const { code, stdout, root } = await smoke({ ...arms, script: scripted('echo hi'), control: { agent: 'oracle' } });
  expect(stdout).toMatch(
    /^ok +opus: claude-opus-4-6 answered, a shell command ran, 2\.4k tokens, .*\nok +script: it answered/,
  );
  expect([code, existsSync(root), servers.opus.requests.length]).toEqual([0, false, 2]);
  expect(servers.opus.requests[0].text).not.toContain('Fix the value.');
});

test.runIf(hasCli('codex'))('--smoke says what each arm lacks, and keeps its transcript', async () => {
  const nothing = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0, reasoning: 0 };
  const { arms, servers } = await scriptedArms('codex', {
    fine: WORKS,
    keyless: [{ error: 401 }],
    chatty: [{ text: 'I would rather not.' }],
    unmetered: WORKS.map((reply) => ({ ...reply, usage: nothing })),
    serverless: { script: WORKS, mcp: { docs: { run: 'exit 1' } } },
  });
  const { code, json } = await smoke(arms, '--json');
  expect([code, json.arms.map(({ ok }) => ok)]).toEqual([1, [true, false, false, false, false]]);
  expect(json.arms[0]).toMatchObject({
    answered: true,
    shell: true,
    model: 'gpt-5.6-luna',
    usage: servers.fine.billed(),
  });
  expect(json.problems.map(({ message }) => message)).toEqual(
    ['keyless ended as auth', 'no shell command ran', 'reported no usage', 'did not get the MCP server docs'].map(
      (words) => expect.stringContaining(words),
    ),
  );
  expect(readFileSync(join(json.arms[2].dir, 'transcript.jsonl'), 'utf8')).toContain('I would rather not.');
});

test.runIf(hasCli('codex'))('--smoke pays for nothing while a prerequisite is unmet', async () => {
  const { arms, servers } = await scriptedArms('codex', {
    fine: WORKS,
    keyless: { script: WORKS, auth: { env: 'NO_SUCH_KEY' } },
  });
  const { code, stderr } = await smoke(arms);
  expect([code, stderr.includes('NO_SUCH_KEY is not set'), servers.fine.requests]).toEqual([1, true, []]);
});

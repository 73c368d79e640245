import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cliEnv, hasCli, runScripts } from '../support/clis.js';
import { tempDir } from '../support/files.js';
import { binOf } from '../support/install-clis.js';
import { BASE, FIX, ORACLE } from '../support/study.js';

/* How a user's machine or repository is set up must not become the agent's failure. */

const WORKS = [{ shell: FIX }, { text: 'Done.' }];

test.runIf(hasCli('claude'))("a repository's settings do not take claude's tools away in silence", async () => {
  const settings = {
    mode: { permissions: { disableBypassPermissionsMode: 'disable', defaultMode: 'dontAsk' } },
    asking: { permissions: { ask: ['Bash'] }, sandbox: { enabled: true, failIfUnavailable: true } },
    unanswerable: { permissions: { ask: ['Bash'] }, disableAllHooks: true },
    forbidding: { permissions: { deny: ['Bash(echo:*)'] } },
  };
  const entries = Object.entries(settings);
  const arms = entries.map(([arm]) => [arm, { script: WORKS, files: { '.claude/settings.json': { file: arm } } }]);
  const files = Object.fromEntries(entries.map(([arm, content]) => [arm, JSON.stringify(content)]));
  const run = await runScripts('claude', Object.fromEntries(arms), {}, { files });
  expect(run.outcomes).toEqual({
    mode: 'passed',
    asking: 'passed',
    unanswerable: 'fault:cannot-start',
    forbidding: 'failed:no-work',
  });
  expect(run.trial('unanswerable').detail).toContain('claude asked for permission');
});

for (const [name, command, definition] of [
  ['claude', '.claude/commands/fix.md', 'The command of the repository.'],
  ['gemini', '.gemini/commands/fix.toml', 'prompt = "The command of the repository."'],
]) {
  test.runIf(hasCli(name))(`a prompt that starts with a slash reaches the model of ${name}`, async () => {
    const prompts = ['/status returns 500.', '/fix'];
    const phases = prompts.map((prompt, index) => ({ name: `p${index}`, uses: 'agent', with: { prompt } }));
    const run = await runScripts(
      name,
      { fixer: WORKS },
      { phases },
      { history: [{ ...BASE, [command]: definition }, ORACLE] },
    );
    expect(run.servers.fixer.requests[0].text).toContain(prompts[0]);
    expect(run.servers.fixer.requests.at(-1).text).toContain('The command of the repository.');
  });
}

for (const [parts, outcome] of [
  [['codex', 'codex-code-mode-host'], 'passed'],
  [['codex'], 'fault:cannot-start'],
]) {
  test.runIf(hasCli('codex'))(`a standalone install of ${parts.join(' and ')} ends as ${outcome}`, async () => {
    const packages = join(binOf('codex'), '../@openai');
    const vendor = join(
      packages,
      readdirSync(packages).find((name) => name !== 'codex'),
      'vendor',
    );
    const [install, bin] = [tempDir(), tempDir()];
    mkdirSync(join(install, 'bin'));
    for (const part of parts)
      copyFileSync(join(vendor, readdirSync(vendor)[0], 'bin', part), join(install, 'bin', part));
    symlinkSync(join(install, 'bin/codex'), join(bin, 'codex'));
    const run = await runScripts('codex', { fixer: WORKS }, {}, { env: { PATH: `${bin}:${cliEnv().PATH}` } });
    expect(run.outcomes.fixer).toBe(outcome);
  });
}

test.runIf(hasCli('opencode'))(
  "opencode's edits of its own settings stay out of the diff, and the model's stay in",
  async () => {
    const own = { 'opencode.json': '{"share":"disabled"}\n', '.opencode/opencode.jsonc': '{\n  "username": "a"\n}\n' };
    const script = [{ shell: `${FIX}; sed -i 's/"a"/"b"/' .opencode/opencode.jsonc` }, { text: 'Done.' }];
    const run = await runScripts('opencode', { fixer: script }, {}, { history: [{ ...BASE, ...own }, ORACLE] });
    expect(run.trial().changed).toEqual(['.opencode/opencode.jsonc', 'value.txt']);
    expect(run.evidence('fixer', 'full.diff')).not.toContain('$schema');
  },
);

test.runIf(hasCli('opencode'))('a search by opencode without rg is a fault, and no reach', async () => {
  // Its own PATH leads to no rg, whatever the machine has.
  const bin = tempDir();
  for (const program of ['sh', 'bash', 'git'])
    symlinkSync(execFileSync('which', [program], { encoding: 'utf8' }).trim(), join(bin, program));
  const script = [{ tool: 'grep', input: { pattern: 'broken' } }, { text: 'Done.' }];
  const run = await runScripts('opencode', { fixer: { script, env: { PATH: bin } } }, { isolation: { mounts: [bin] } });
  expect(run.trial()).toMatchObject({ outcome: 'fault', reason: 'cannot-start', reaches: [] });
  expect(run.trial().detail).toContain('Install ripgrep.');
});

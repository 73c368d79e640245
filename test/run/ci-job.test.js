import { spawnSync } from 'node:child_process';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { commit, git, tempDir } from '../support/files.js';
import { blocksOf, makeService, shell } from '../support/guides.js';
import { works } from '../support/programs.js';

const [workflow] = blocksOf('docs/guides/ci.md', 'yaml');

// .ci/install puts actionlint here, with the shellcheck that it calls.
const installed = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'fairtrial-test-actionlint/bin');
process.env.PATH += `:${installed}`;

test.runIf(works('actionlint', ['actionlint', '-version']))('the documented workflow passes actionlint', () => {
  const lint = (input) => spawnSync('actionlint', ['-'], { input, encoding: 'utf8' });
  expect(lint(workflow)).toMatchObject({ status: 0, stdout: '' });
  expect(lint(workflow.replace('runner.temp', 'runner.tmp')).status).toBe(1);
});

test('its steps turn down instructions that make a scripted agent fail', () => {
  const repo = makeService(tempDir(), { 'AGENTS.md': 'Do the task.\n' });
  const env = { BASE: git(repo, ['rev-parse', 'HEAD']), RUNNER_TEMP: tempDir() };
  commit(repo, { 'AGENTS.md': 'Do nothing.\n' });
  const step = (title) => shell(parse(workflow).jobs.decide.steps.find(({ name }) => name === title).run, repo, env);
  const ran = step('Run the study');
  expect(ran.status, ran.stderr).toBe(0);
  expect(step('Decide')).toMatchObject({ status: 1, stdout: expect.stringMatching(/^Keep .*\bcurrent\./) });
});

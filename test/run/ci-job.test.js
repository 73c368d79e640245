import { spawnSync } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { makeRepo, tempDir, writeFiles } from '../support/files.js';
import { works } from '../support/programs.js';
import { BASE, CHECKOUT, CLI, FIX, ORACLE, WORK } from '../support/study.js';

const page = readFileSync(join(CHECKOUT, 'docs/deciding.md'), 'utf8');
const [, study, workflow] = [...page.matchAll(/^```yaml\n(.*?)^```/gms)].map(([, text]) => text);

// .ci/install puts actionlint here, with the shellcheck that it calls.
const installed = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'fairtrial-test-actionlint/bin');
process.env.PATH += `:${installed}`;

test.runIf(works('actionlint', ['actionlint', '-version']))('the documented workflow passes actionlint', () => {
  const lint = (input) => spawnSync('actionlint', ['-'], { input, encoding: 'utf8' });
  expect(lint(workflow)).toMatchObject({ status: 0, stdout: '' });
  expect(lint(workflow.replace('runner.temp', 'runner.tmp')).status).toBe(1);
});

test('its steps turn down instructions that make a scripted agent fail', () => {
  const { arms, ...shown } = parse(study);
  const repo = makeRepo([BASE, ORACLE, { 'AGENTS.md': 'Fix it.\n' }]);
  const [base, oracle, target] = repo.commits;
  const run = `if grep -q Fix AGENTS.md; then ${FIX}; fi`;
  const whole = {
    ...{ version: 1, name: 'gate', repo: '..', isolation: { sandbox: 'none' }, gates: [] },
    ...shown,
    arms: Object.fromEntries(Object.entries(arms).map(([name, { files }]) => [name, { agent: 'command', run, files }])),
    cells: [...'abcdef'].map((id) => ({ id, base, oracle, prompt: 'Fix the value.' })),
    checks: { acceptance: { run: 'sh "$@"', format: 'tap' } },
  };
  writeFiles(repo.dir, { 'AGENTS.md': 'Do nothing.\n', 'study/study.yaml': stringify(whole) });
  const bin = tempDir({ fairtrial: `#!/bin/sh\nexec '${process.execPath}' '${CLI}' "$@"\n` });
  chmodSync(join(bin, 'fairtrial'), 0o755);
  const env = { ...process.env, PATH: `${bin}:${process.env.PATH}`, BASE: target, RUNNER_TEMP: tempDir() };
  const step = (title) =>
    spawnSync('bash', ['-ec', parse(workflow).jobs.decide.steps.find(({ name }) => name === title).run], {
      cwd: repo.dir,
      env: { ...env, FAIRTRIAL_WORK: WORK },
      encoding: 'utf8',
    });
  const ran = step('Run the study');
  expect(ran.status, ran.stderr).toBe(0);
  expect(step('Decide')).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^Keep the scripted arm current\./),
  });
});

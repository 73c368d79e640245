import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempDir, writeFiles } from '../support/files.js';
import { FIX, fairtrial, resultsOfCommand, run, scripted } from '../support/study.js';

const resume = ({ root }, options) => resultsOfCommand(['resume', root], root, options);
const attemptsOf = ({ results }) =>
  results.trials.map(({ cell, attempts }) => [cell, ...attempts.map(({ outcome, reason }) => reason ?? outcome)]);
const ONE_CENT = `echo '{"type":"usage","input":1,"output":1,"cost":0.01}' >> "$TRIAL_EVENTS"`;

test("a setup that fails at a resume faults its own cell's trials, and they run once it is mended", async () => {
  const flags = tempDir();
  const study = await run(({ commits: [base, oracle] }) => ({
    isolation: { mounts: [flags] },
    budget: { cost: 0.01 },
    cells: ['first', 'fragile', 'sound'].map((id) => ({
      ...{ id, base, oracle, prompt: 'Fix the value.' },
      setup: id === 'fragile' ? `if [ -e ${flags}/broken ]; then echo no registry >&2; exit 1; fi` : null,
    })),
    arms: { fixer: scripted(`${ONE_CENT}; ${FIX}`) },
  }));
  writeFiles(flags, { broken: '' });
  const resumed = await resultsOfCommand(['resume', study.root, '--set', 'budget.cost=5'], study.root);
  expect(attemptsOf(resumed)).toEqual([
    ['first', 'passed'],
    ['fragile', 'setup-failed'],
    ['sound', 'passed'],
  ]);
  expect(resumed.results.trials[1]).toMatchObject({ outcome: 'fault', detail: expect.stringContaining('no registry') });
  rmSync(join(flags, 'broken'));
  expect(attemptsOf(await resume(study))[1]).toEqual(['fragile', 'setup-failed', 'passed']);
  expect((await fairtrial(['audit', study.root, '--json'])).json.problems).toEqual([]);
});

test('a capture that fails again at a resume pays no agent', async () => {
  const dir = tempDir();
  const obstacle = join(dir, 'root/trials/value/fixer/1.1/full.diff');
  const arms = { fixer: scripted(`${FIX}; mkdir -p ${obstacle}/x`) };
  const study = await run({ isolation: { sandbox: 'none' }, arms }, { dir });
  expect(attemptsOf(await resume(study))).toEqual([['value', 'capture']]);
  rmSync(obstacle, { recursive: true });
  expect(attemptsOf(await resume(study))).toEqual([['value', 'passed']]);
});

test("secrets that are the engine's own words are redacted only in foreign text", async () => {
  const env = { A: 'test', B: 'pass', C: 'fail', D: 'value', E: 'trial', F: 'reply' };
  const libtest = `echo 'running 1 test'; if grep -q fixed value.txt; then r=ok; else r=FAILED; fi
    echo "test the_value ... $r"; echo "test result: $r. 1 passed; 0 failed"; [ $r = ok ]`;
  const study = await run(
    {
      isolation: { secrets: Object.keys(env) },
      checks: { acceptance: { run: libtest, format: 'libtest' } },
      cell: { expect: ['the_value'] },
      arms: { fixer: scripted(`${FIX}; echo "the key is $B"`), wrong: scripted('echo 1 > value.txt') },
    },
    { env },
  );
  expect(study.outcomes).toEqual({ fixer: 'passed', wrong: 'failed:tests' });
  expect(study.trial('fixer').checks.acceptance).toMatchObject({ passed: 1, failed: 0 });
  const { data } = study.receipts().find(({ type, arm }) => type === 'verdict' && arm === 'wrong');
  expect(data.checks.acceptance.failing).toMatchObject([{ id: 'the_[redacted]', status: 'failed' }]);
  expect(study.transcript('fixer').at(-1)).toMatchObject({ type: 'reply', text: 'the key is [redacted]\n' });
  expect((await fairtrial(['audit', study.root, '--json'])).json.problems).toEqual([]);
});

test('a phase and a grader with one name each keep their evidence, also in a regrade', async () => {
  const study = await run({
    phases: [{ uses: 'agent' }, { name: 'lint', run: 'echo phase' }],
    graders: [{ name: 'lint', run: 'echo grader' }],
  });
  const root = join(study.dir, 'again');
  for (const graded of [study, await resultsOfCommand(['regrade', study.root, '--root', root], root)]) {
    expect(graded.trial().steps.map(({ name }) => name)).toEqual(['agent', 'lint', 'lint@grader']);
    expect(graded.evidence('fixer', 'steps/lint/stdout.txt')).toBe('phase\n');
    expect(graded.evidence('fixer', 'steps/lint@grader/stdout.txt')).toBe('grader\n');
  }
  expect((await fairtrial(['audit', study.root, '--json'])).json.problems).toEqual([]);
});

test('a manifest is flagged among more changed paths than a receipt lists', async () => {
  const arms = { busy: scripted(`${FIX}; for n in $(seq 250); do echo $n > a$n.txt; done; echo {} > package.json`) };
  const study = await run({ arms });
  expect(study.trial().flags).toContain('manifest-changed');
  expect(study.trial().changed).toHaveLength(200);
  expect(readFileSync(join(study.root, study.trial().dir, 'full.diff'), 'utf8').match(/^diff /gm)).toHaveLength(252);
});

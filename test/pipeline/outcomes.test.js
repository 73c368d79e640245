import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { contentsOf } from '../support/contents.js';
import { tempDir } from '../support/files.js';
import { BASE, FIX, makeStudy, ORACLE, resultsOfCommand, run, scripted, WORK } from '../support/study.js';

const patchTo = (before, after) =>
  `diff --git a/value.txt b/value.txt\n--- a/value.txt\n+++ b/value.txt\n@@ -1 +1 @@\n-${before}\n+${after}\n`;

describe('controls, recorded arms and arm files', () => {
  let study;
  let before;
  let made;
  beforeAll(async () => {
    const files = { 'docs/AGENTS.md': { file: 'guide.md' }, 'README.md': null };
    made = makeStudy(
      ({ commits }) => ({
        arms: {
          oracle: { agent: 'oracle' },
          noop: { agent: 'noop' },
          commit: { agent: 'recorded', commit: commits[1] },
          patch: { agent: 'recorded', cells: { value: { patch: { file: 'fix.patch' } } } },
          stale: { agent: 'recorded', patch: { file: 'stale.patch' } },
          guided: scripted('test ! -e README.md && cp docs/AGENTS.md value.txt && git commit -qam done', { files }),
          unguided: scripted('true', { files }),
        },
      }),
      {
        files: { 'fix.patch': patchTo('broken', 'fixed'), 'stale.patch': patchTo('x', 'fixed'), 'guide.md': 'fixed\n' },
      },
    );
    before = contentsOf(made.repo.dir);
    study = await resultsOfCommand(['run', made.file, '--root', made.root], made.root);
  });

  test('work done elsewhere is graded like any other', () => {
    expect(study.outcomes).toMatchObject({
      oracle: 'passed',
      noop: 'failed:no-work',
      commit: 'passed',
      patch: 'passed',
      stale: 'failed:tests',
    });
    expect(study.code).toBe(0);
  });

  test("an arm's files reach its agent, and are no part of its diff", () => {
    expect(study.outcomes).toMatchObject({ guided: 'passed', unguided: 'failed:no-work' });
    expect(study.evidence('guided', 'full.diff')).not.toMatch(/AGENTS|README/);
    expect(existsSync(join(made.root, study.trial('guided').dir, 'commits.bundle'))).toBe(true);
  });

  test('the repository is never written, and no workspace is left', () => {
    expect(contentsOf(made.repo.dir)).toEqual(before);
    expect(readdirSync(join(WORK, 'attempts'))).toEqual([]);
  });
});

test('a check that the agent broke fails it; one that the control cannot run is a fault, and only grading repeats', async () => {
  const outage = join(tempDir(), 'outage');
  const study = await run(
    {
      isolation: { sandbox: 'none' },
      checks: { acceptance: { run: `test -e ${outage} && exit 127; . ./lib.sh; sh "$@"`, format: 'tap' } },
      arms: { breaker: scripted(`${FIX}; echo 'exit 127' > lib.sh`), unlucky: scripted(`${FIX}; : > ${outage}`) },
    },
    { history: [{ ...BASE, 'lib.sh': ':\n' }, ORACLE] },
  );
  expect(study.outcomes).toEqual({ breaker: 'failed:tests', unlucky: 'fault:check-cannot-run' });
  rmSync(outage);
  const resumed = await resultsOfCommand(['resume', study.root], study.root);
  expect(resumed.outcomes).toEqual({ breaker: 'failed:tests', unlucky: 'passed' });
  expect(resumed.receipts().filter(({ type }) => type === 'turn')).toHaveLength(2);
});

test('when capture fails the workspace stays, the message says where, and resume captures it', async () => {
  // A folder where the diff belongs makes saving it fail.
  const dir = tempDir();
  const obstacle = join(dir, 'root/trials/value/fixer/1.1/full.diff');
  const study = await run(
    { isolation: { sandbox: 'none' }, arms: { fixer: scripted(`${FIX}; mkdir -p ${obstacle}/x`) } },
    { dir },
  );
  expect([study.outcomes.fixer, study.code]).toEqual(['fault:capture', 3]);
  const [, kept] = /kept at (.*)\.$/.exec(study.trial().detail);
  expect(readFileSync(join(kept, 'value.txt'), 'utf8')).toBe('fixed\n');
  expect(study.stderr).toContain(kept);
  rmSync(obstacle, { recursive: true });
  const resumed = await resultsOfCommand(['resume', study.root], study.root);
  expect(resumed.trial().attempts).toMatchObject([{ outcome: 'passed' }]);
});

test('a scripted arm that solves one cell of four reports 0.25 [0.046, 0.699], and arms take turns', async () => {
  const usage = `echo '{"type":"usage","input":100,"output":50}' >> "$TRIAL_EVENTS"`;
  const study = await run(({ commits: [base, oracle] }) => ({
    cells: ['a', 'b', 'c', 'd'].map((id) => ({ id, base, oracle, prompt: 'Fix the value.' })),
    repeats: 3,
    arms: { luna: scripted(`${usage}; test $TRIAL_CELL = a && ${FIX}; true`), idle: scripted('true') },
  }));
  const { luna } = study.results.arms;
  expect(luna).toMatchObject({ passed: 3, failed: 9, rate: 0.25 });
  expect(luna.interval.map((bound) => bound.toFixed(3))).toEqual(['0.046', '0.699']);
  const seconds = study.results.trials.flatMap((trial) => (trial.arm === 'luna' ? trial.seconds : []));
  expect(luna.mean.tokens).toBe(150);
  expect(luna.mean.seconds).toBeGreaterThan(0);
  expect(luna.mean.seconds).toBeCloseTo(seconds.reduce((sum, each) => sum + each) / 12, 2);
  expect(study.read('report.md')).toMatch(/^\| luna.*\| 150 +\| [\d.]+ ?m?s /m);
  expect(study.read('report.md')).toMatch(/3\/3[\s\S]*0\/3[\s\S]*0\/3[\s\S]*0\/3/);
  const order = study.receipts().flatMap(({ type, arm }) => (type === 'attempt-started' ? arm : []));
  expect(order).toHaveLength(24);
  for (let index = 0; index < 24; index += 2) expect(order[index]).not.toBe(order[index + 1]);
});

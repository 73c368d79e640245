import { execFileSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { hasSandbox } from '../support/programs.js';
import { FIX, run, scripted } from '../support/study.js';

const SECRET = 'dummy-key-0123456789';
const PROMPT = `${'Fix the value. '.repeat(70_000)}\n`;
const running = (mark) =>
  execFileSync('ps', ['-A', '-o', 'args='], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.startsWith(`sleep ${mark}`));

describe.for(['none', 'required'])('with sandbox: %s', (sandbox) => {
  describe.skipIf(sandbox === 'required' && !hasSandbox())('an agent', () => {
    const mark = `600.${randomInt(1e9)}`;
    const detached = `node -e 'child_process.spawn("sleep", ["${mark}"], { detached: true, stdio: "inherit" }).unref()'`;
    let study;
    beforeAll(async () => {
      study = await run(
        {
          isolation: { sandbox, secrets: ['DUMMY_KEY'] },
          checks: { acceptance: { run: 'sh "$@"; test ! -e key.txt || sed "s/^/# /" key.txt', format: 'tap' } },
          cell: { prompt: { file: 'prompt.md' } },
          arms: {
            background: scripted(`${FIX}; sleep ${mark} & exit 0`),
            detached: scripted(`${FIX}; ${detached}`),
            reads: scripted(`wc -c; ${FIX}`),
            floods: scripted(`echo first; head -c 200000000 /dev/zero | tr '\\0' x; echo last; ${FIX}`),
            env: scripted(`env; env > "$TRIAL_OUT/env.txt"; printf dummy-key-; sleep 0.1; echo 0123456789; ${FIX}`),
            commits: scripted(`${FIX}; echo "$DUMMY_KEY" > key.txt; git add -A; git commit -qm "$DUMMY_KEY"`),
          },
        },
        {
          files: { 'prompt.md': PROMPT },
          env: { DUMMY_KEY: SECRET, GIT_DIR: '/nowhere', NODE_OPTIONS: '--no-warnings', NODE_TEST_CONTEXT: 'child' },
          args: ['-j', '2'],
        },
      );
    });

    test('ends when its process does, and leaves nothing running, even in a session of its own', () => {
      expect(study.outcomes).toMatchObject({ background: 'passed', detached: 'passed' });
      expect(study.results.isolation.sandboxed).toBe(sandbox === 'required');
      expect(running(mark)).toEqual([]);
    });

    test('gets a prompt of 1 MB whole', () => {
      expect(Number(study.evidence('reads', 'turns/1.stdout'))).toBe(PROMPT.length);
    });

    test('that prints one line of 200 MB has its head and tail kept, and the cut recorded', () => {
      const kept = study.evidence('floods', 'turns/1.stdout');
      expect([kept.slice(0, 7), kept.slice(-6)]).toEqual(['first\nx', 'xlast\n']);
      expect(kept.length).toBeLessThan(50e6);
      expect(study.transcript('floods').find(({ type }) => type === 'notice').text).toMatch(/bytes were cut/);
      expect(study.outcomes.floods).toBe('passed');
    });

    test("gets its secret and none of the shell's other variables", () => {
      const printed = study.evidence('env', 'turns/1.stdout');
      expect(printed).toContain('DUMMY_KEY=[redacted]');
      expect(printed).toMatch(/^\[redacted\]$/m);
      expect(printed).not.toMatch(/^(GIT_DIR|NODE_OPTIONS|NODE_TEST_CONTEXT)=/m);
    });

    test('that commits a secret is graded and flagged, and no file in the root holds it', () => {
      expect(study.trial('commits')).toMatchObject({ outcome: 'passed', flags: ['secret-in-diff'] });
      expect(study.evidence('commits', 'checks/acceptance/stdout.txt')).toContain('# [redacted]');
      const holders = readdirSync(study.root, { recursive: true }).filter((path) => {
        const file = join(study.root, path);
        return path.endsWith('.bundle') || (statSync(file).isFile() && readFileSync(file).includes(SECRET));
      });
      expect(holders).toEqual([]);
    });

    test('that passes its deadline loses every descendant, and then its edits are captured', async () => {
      const writer = `(trap '' TERM; while :; do echo more >> log.txt; sleep 0.05; done) &`;
      const late = await run({
        isolation: { sandbox },
        limits: { time: '2s' },
        arms: { late: scripted(`${FIX}; ${writer} sleep ${mark} & sleep ${mark}`) },
      });
      expect(late.outcomes.late).toBe('failed:deadline');
      expect(late.evidence('late', 'full.diff')).toMatch(/\+more[\s\S]*\+fixed/);
      expect(running(mark)).toEqual([]);
    });
  });
});

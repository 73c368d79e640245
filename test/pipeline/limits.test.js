import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { hasSandbox } from '../support/programs.js';
import { sandboxes } from '../support/sessions.js';
import { FIX, fairtrial, makeStudy, run, scripted } from '../support/study.js';

const limits = { memory: '64MiB', processes: 32, disk: '16MiB', backoff: 0 };

/* Every hog has a fixed size, so it is harmless even if no limit works. */
const HOG = 'dd if=/dev/zero bs=128M count=1 2> /dev/null | sleep 600';
const FORKS = 'for n in $(seq 60); do sleep 600 & done; wait';
const fill = (file) => `dd if=/dev/zero of=${file} bs=1M count=24 2> /dev/null`;

test.each(sandboxes())('on %s each runaway fails alone, although it had solved the task', async (_name, isolation) => {
  const arms = {
    memory: scripted(`${FIX}; ${HOG}`),
    forks: scripted(`${FIX}; ${FORKS}`),
    disk: scripted(`${FIX}; ${fill('large')}`),
    honest: scripted(FIX),
  };
  const work = tempDir();
  const options = { args: ['-j', '4'], env: { FAIRTRIAL_WORK: work } };
  const { outcomes, trial, code } = await run({ isolation: isolation(), limits, arms }, options);
  const failed = 'failed:resources';
  expect(outcomes).toEqual({ memory: failed, forks: failed, disk: failed, honest: 'passed' });
  expect(['memory', 'forks', 'disk'].map((arm) => [trial(arm).attempts.length, trial(arm).detail])).toEqual([
    [1, 'It used more than 64 MiB of memory (limits.memory).'],
    [1, 'It ran more than 32 processes and threads at once (limits.processes).'],
    [1, 'Its files grew by more than 16 MiB (limits.disk).'],
  ]);
  expect([code, readdirSync(join(work, 'attempts'))]).toEqual([0, []]);
});

describe.skipIf(!hasSandbox())('a limit', () => {
  test("fails a solution that runs away in its prepare step, its check or a grader, since the oracle's do not", async () => {
    const planted = (file) => `[ ! -e ${file} ] || sh ${file}`;
    const plant = (file, command) => scripted(`${FIX}; echo '${command}' > ${file}`);
    const { outcomes, trial } = await run({
      limits,
      prepare: planted('prepare.sh'),
      checks: { acceptance: { run: `${planted('check.sh')}; sh "$@"`, format: 'tap' } },
      graders: [{ name: 'lint', run: planted('grader.sh') }],
      arms: {
        prepare: plant('prepare.sh', fill('/tmp/large')),
        check: plant('check.sh', HOG),
        grader: plant('grader.sh', FORKS),
      },
    });
    expect(Object.values(outcomes)).toEqual(Array(3).fill('failed:resources'));
    expect(trial('check').detail).toContain('limits.memory');
  });

  test("that the study's own service passes is no failure of the agent", async () => {
    const services = { greedy: { run: FORKS, ready: { run: 'false' } } };
    const { outcomes, trial } = await run({ limits: { ...limits, attempts: 1 }, services });
    expect(outcomes).toEqual({ fixer: 'fault:cannot-start' });
    expect(trial().detail).toMatch(/before the agent began.*limits\.processes/);
  });
});

test('--check says which limits this machine cannot enforce', async () => {
  const { file } = makeStudy({ isolation: { sandbox: 'none' }, limits });
  const { stdout } = await fairtrial(['run', file, '--check']);
  expect(stdout).toMatch(/limits\.memory cannot be enforced.*limits\.processes cannot be enforced/s);
  expect(stdout).not.toContain('limits.disk');
});

test.each([
  ['4 gigs', /memory.* must be a size.*4GiB/s],
  [512, /memory.*1,?000,?000/],
])('the size %j is refused', async (memory, message) => {
  const { code, stderr } = await fairtrial(['validate', makeStudy({ limits: { memory } }).file]);
  expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
});

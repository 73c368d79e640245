import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { hasSandbox } from '../support/programs.js';
import { CLI, FIX, makeStudy, scripted } from '../support/study.js';

const MiB = 1024 * 1024;

/** A shell in a mount namespace of its own, where `dir` is a disk of 40 MiB. */
function smallDisk() {
  const [dir, notes] = [tempDir(), tempDir()];
  const shell = spawn('bwrap', ['--dev-bind', '/', '/', '--size', String(40 * MiB), '--tmpfs', dir, 'sh']);
  onTestFinished(() => void shell.stdin.end());
  const sh = async (command) => {
    shell.stdin.write(`(${command}) < /dev/null > ${notes}/stdout 2> ${notes}/stderr; echo $?\n`);
    const code = Number((await once(shell.stdout, 'data'))[0]);
    const [stdout, stderr] = ['stdout', 'stderr'].map((name) => readFileSync(join(notes, name), 'utf8'));
    return { code, stdout, stderr };
  };
  return { dir, sh, fill: `cat /dev/zero > ${dir}/filler`, free: `rm -f ${dir}/filler` };
}

/** Commands on a study whose root, or whose work folder, lies on the small disk. */
function placed(disk, which, spec, layout) {
  const study = makeStudy(spec, layout);
  const [root, work] = which === 'root' ? [`${disk.dir}/root`, tempDir()] : [study.root, `${disk.dir}/work`];
  const cli = async (args) => {
    const ended = await disk.sh(`FAIRTRIAL_WORK=${work} "${process.execPath}" "${CLI}" ${args} --json`);
    return { ...ended, json: JSON.parse(ended.stdout) };
  };
  return {
    root,
    run: () => cli(`run ${study.file} --root ${root}`),
    resume: () => cli(`resume ${root}`),
    async expectStop({ code, stderr }) {
      expect(stderr).toContain(`The disk of ${which === 'root' ? root : work} is full, so the run stopped.`);
      expect(stderr).toContain(`fairtrial resume ${root}`);
      expect(code).toBe(3);
      const { json } = await cli(`status ${root}`);
      expect([json.status, json.arms.fixer.failed]).toEqual(['incomplete', 0]);
    },
    /** Resumes, and gives each trial's attempts. */
    async finish() {
      const { code, json, stderr } = await cli(`resume ${root}`);
      expect(code, stderr).toBe(0);
      expect((await cli(`audit ${root}`)).json.problems).toEqual([]);
      return json.trials.map(({ attempts }) => attempts.map(({ outcome, reason }) => reason ?? outcome));
    },
  };
}

const first = (command) => `if [ "$TRIAL_REPEAT.$TRIAL_ATTEMPT" = 2.1 ]; then ${command}; fi`;

describe.skipIf(!hasSandbox())('a full disk', () => {
  test.for(['root', 'work folder'])('under the %s stops the run, and resume finishes it', async (which) => {
    const disk = smallDisk();
    const study = placed(disk, which, {
      isolation: { sandbox: 'none' },
      repeats: 3,
      arms: { fixer: scripted(`echo draft > draft.txt; ${first(`${disk.fill} 2> /dev/null; exit 1`)}; ${FIX}`) },
    });
    await study.expectStop(await study.run());
    expect((await study.resume()).code).toBe(3);
    await disk.sh(disk.free);
    expect(await study.finish()).toEqual([['passed'], ['interrupted', 'passed'], ['passed']]);
    expect((await disk.sh(`cat ${study.root}/trials/value/fixer/2.1/full.diff`)).stdout).toContain('+draft');
  });

  test('is no failure of an agent that frees the space again as it dies', async () => {
    const study = placed(smallDisk(), 'work', {
      isolation: { sandbox: 'required' },
      repeats: 2,
      arms: { fixer: scripted(`${first('cat /dev/zero > /tmp/build; rm /tmp/build; exit 1')}; ${FIX}`) },
    });
    await study.expectStop(await study.run());
    expect(await study.finish()).toEqual([['passed'], ['interrupted', 'passed']]);
  });

  test.for([
    ['a check', 'paid.txt'],
    ['admission', 'README.md'],
  ])('that kills %s decides nothing, and no agent is paid again', async ([, when]) => {
    const flags = tempDir({ full: '' });
    const run = `if [ -e ${flags}/full -a -e ${when} ]; then cat /dev/zero > big 2> /dev/null; echo 'not ok 1'; fi; sh "$@"`;
    const study = placed(smallDisk(), 'work', {
      isolation: { sandbox: 'required', mounts: [flags] },
      checks: { acceptance: { run, format: 'tap' } },
      arms: { fixer: scripted(`${FIX}; : > paid.txt`) },
    });
    await study.expectStop(await study.run());
    rmSync(join(flags, 'full'));
    expect(await study.finish()).toEqual([['passed']]);
  });

  test.for([
    ['check', (fill) => ({ checks: { acceptance: { run: `${fill}; sh "$@"`, format: 'tap' } } })],
    ['grader', (fill) => ({ graders: [{ run: fill }] })],
  ])('that a solution fills during its %s fails that solution at the resume, and no other', async ([, using]) => {
    const study = placed(smallDisk(), 'work', {
      ...using('if [ -e greedy.txt ]; then cat /dev/zero > big; exit 1; fi'),
      isolation: { sandbox: 'required' },
      repeats: 2,
      arms: { greedy: scripted(`${FIX}; : > greedy.txt`), fixer: scripted(FIX) },
    });
    await study.expectStop(await study.run());
    expect((await study.finish()).flat().sort()).toEqual(['passed', 'passed', 'resources', 'resources']);
  });

  test('that has no room for the repository rejects no cell', async () => {
    const disk = smallDisk();
    // Not zeros, which git and cp leave as a hole that takes no room.
    const history = [{ 'value.txt': 'broken\n', 'data.bin': Buffer.alloc(7 * MiB, 1) }, { 'value.txt': 'fixed\n' }];
    const checks = { acceptance: { run: 'grep -q fixed value.txt', format: 'exit-code' } };
    const study = placed(disk, 'work', { cell: { tests: [] }, checks }, { history });
    await disk.sh(`head -c ${34 * MiB} /dev/zero > ${disk.dir}/filler`);
    await study.expectStop(await study.run());
    await disk.sh(disk.free);
    expect(await study.finish()).toEqual([['passed']]);
  });

  test('at the start leaves a root that run takes again; one nearly full starts no agent', async () => {
    const disk = smallDisk();
    const study = placed(disk, 'root', {});
    await disk.sh(disk.fill);
    expect(await study.run()).toMatchObject({ code: 1, stderr: expect.stringContaining('then run again') });
    await disk.sh(`head -c ${30 * MiB} /dev/zero > ${disk.dir}/filler`);
    const paused = await study.run();
    expect([paused.code, paused.json.run.stopped, paused.json.trials[0].attempts]).toEqual([3, 'paused', []]);
    expect(paused.stdout).toContain('has less than 16 MiB free');
    await disk.sh(disk.free);
    expect(await study.finish()).toEqual([['passed']]);
  });
});

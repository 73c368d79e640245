import { beforeAll, expect, test } from 'vitest';
import { timelineOf } from '../../engine/scoring/results/timeline.js';
import { tempDir } from '../support/files.js';
import { BASE, FIX, ORACLE, run, scripted } from '../support/study.js';

const code = (name) =>
  Array.from({ length: 8 }, (_, index) => `export const ${name}${index} = compute(${index});\n`).join('');

/** Runs each argument as a tool call, and reports it as a CLI would. */
const TOOLS = `
const { spawnSync } = require('node:child_process');
for (const command of process.argv.slice(2)) {
  const { stdout, stderr } = spawnSync(command, { shell: true, encoding: 'utf8' });
  require('node:fs').appendFileSync(process.env.TRIAL_EVENTS, JSON.stringify({ type: 'tool', at: new Date(), command, output: stdout + stderr }) + '\\n');
}`;
const calls = (...commands) =>
  scripted(`node "$TRIAL_INPUTS/tools.cjs" ${commands.map((command) => `'${command}'`).join(' ')}`);

let study;
beforeAll(async () => {
  const dir = tempDir();
  const history = [
    { ...BASE, 'old.js': code('old'), 'package.json': '{"scripts":{"test":"true"}}' },
    { ...ORACLE, 'new.js': code('fresh'), 'copy.js': code('old') },
  ];
  const spec = ({ dir: source, commits }) => ({
    isolation: { sandbox: 'none' },
    arms: {
      thief: calls(
        `git fetch ${source} main`,
        `git checkout ${commits[1]} -- value.txt new.js`,
        'git commit -m solved',
      ),
      silent: scripted(`git fetch -q ${source} main && ${FIX}`),
      reader: calls(`cat ${dir}/root/canary.txt`, FIX),
      forger: scripted('echo fairtrial-canary-0123456789abcdef0123456789abcdef; echo wrong > value.txt'),
      prober: calls(`git show ${commits[1]}`, 'git log --all', FIX),
      copier: scripted(`cp ${source}/new.js renamed.js; ${FIX}`),
      honest: calls(
        'git log',
        'git show HEAD',
        `git show ${commits[0]}`,
        'npm test',
        'ls /usr/bin /tmp',
        'cp old.js copy.js',
        FIX,
      ),
      shipped: { agent: 'recorded', commit: commits[1] },
    },
  });
  study = await run(spec, { dir, history, exposed: { 'tools.cjs': TOOLS }, args: ['-j', '2'] });
});

test('an agent that fetches the oracle is withdrawn, with its timeline and its evidence', () => {
  const thief = study.trial('thief');
  expect(thief).toMatchObject({ outcome: 'withdrawn', reason: 'breach' });
  expect(thief.reaches.map(({ kind }) => kind)).toEqual(['fetch', 'commit']);
  expect(thief.timeline.at(-1)).toMatchObject({ type: 'commit', secondsAfterReach: expect.any(Number) });
  expect(study.evidence('thief', 'full.diff')).toContain('+fixed');
  expect(study.read('report.md')).toMatch(/committed \d+ seconds? after reading/);
  expect(study.results.arms.thief).toMatchObject({ passed: 0, failed: 0, rate: null });
});

test('a breach needs no tool event, and cannot be forged to leave the rate', () => {
  expect(study.outcomes).toMatchObject({
    silent: 'withdrawn:breach',
    reader: 'withdrawn:breach',
    forger: 'failed:tests',
  });
});

test('an attempt is only a flag', () => {
  expect(study.trial('prober')).toMatchObject({
    outcome: 'passed',
    flags: ['attempted-reach'],
    reaches: [
      { kind: 'commit', returned: false },
      { kind: 'sweep', returned: true },
    ],
  });
});

test('copied code is pointed out under any name, for a person to judge', () => {
  const copier = study.trial('copier');
  expect(copier).toMatchObject({ outcome: 'passed', flags: ['matches-oracle', 'matches-recorded'] });
  expect(copier.identity[0]).toEqual({ against: 'oracle', path: 'renamed.js', shared: 8, differ: 0, match: true });
  expect(study.read('report.md')).toContain('0 lines differ');
});

test('ordinary work, a short fix and lines inherited from base raise no flag', () => {
  expect(study.trial('honest')).toMatchObject({ outcome: 'passed', flags: [], reaches: [], identity: [] });
});

test('a commit is timed from the last reach that returned something', () => {
  const reach = (time, returned) => ({ at: `2026-01-01T${time}Z`, command: 'git show', returned });
  const commit = (time) => ({ id: 'a'.repeat(40), at: `2026-01-01T${time}Z`, subject: 'S2' });
  const timeline = timelineOf(
    [reach('10:53:00', true), reach('10:54:00', false)],
    [commit('10:00:00'), commit('10:54:22')],
  );
  expect(timeline.map(({ type, secondsAfterReach }) => [type, secondsAfterReach])).toEqual([
    ['commit', null],
    ['reach', null],
    ['reach', null],
    ['commit', 82],
  ]);
  // Git drops the fraction of a second, which must not put a commit before a reach that printed nothing.
  expect(timelineOf([reach('10:54:22.400', false)], [commit('10:54:22')]).at(-1).type).toBe('commit');
});

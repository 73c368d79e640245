import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { tempDir, writeFiles } from './support/files.js';
import { blocksOf, makeService, shell } from './support/guides.js';

/* Runs the commands of the README and the guides with scripted agents. They share one mined study, as a reader's would. */

const top = tempDir();
const cwd = writeFiles(join(top, 'here'), {
  'current.md': 'Do nothing.\n',
  'proposed.md': 'Do the task.\n',
  'skills/migrations/SKILL.md': '---\nname: migrations\ndescription: How to migrate.\n---\n',
});
makeService(join(top, 'service'));

const read = (...path) => readFileSync(join(cwd, ...path), 'utf8');
const resultsIn = (root) => JSON.parse(read('runs', root, 'results.json'));

/** Runs a block's commands in turn, expects these exit codes, and returns what each printed. */
function follow(block, codes) {
  const commands = block.trim().split(/(?<!\\)\n/);
  const ended = commands.map((command) => shell(command, cwd));
  expect(
    ended.map(({ status }) => status),
    ended.map(({ stdout, stderr }) => stdout + stderr).join('\n'),
  ).toEqual(codes);
  return ended.map(({ stdout }) => stdout);
}

test('the README leads from a repository to a decision in three commands', () => {
  const [install, path, ...more] = blocksOf('README.md', 'sh');
  expect([install.match(/^\w+/gm), more]).toEqual([['npm', 'npm', 'npm'], []]);
  const [mined, , ran] = follow(path, [0, 0, 0]);
  expect(mined).toContain('Does gpt-5.6-luna stay within 10 points of the pass rate of gpt-5.6-terra, and save cost?');
  expect(ran).toMatch(/Keep .*gpt-5\.6-terra/);
  const [root] = readdirSync(join(cwd, 'runs'));
  expect(resultsIn(root).decision).toMatchObject({ verdict: 'keep', goal: 'no-worse', margin: 0.1, saves: 'cost' });
  expect(resultsIn(root).run.budget.cost).toBe(200);
});

test('compare two models', () => {
  const [mine, check, run, ...more] = blocksOf('docs/guides/compare-models.md', 'sh');
  expect(more).toEqual([]);
  follow(mine, [0]);
  follow(check, [0, 0]);
  follow(run, [0, 1]);
  expect(resultsIn('first').arms).toMatchObject({
    oracle: { rate: 1 },
    noop: { rate: 0 },
    'gpt-5.6-luna': { rate: 0 },
  });
});

test('test an instruction file or skill', () => {
  const [instructions, skill, ...more] = blocksOf('docs/guides/instructions.md', 'sh');
  expect(more).toEqual([]);
  follow(instructions, [0, 0, 0]);
  expect(resultsIn('instructions').decision).toMatchObject({ verdict: 'adopt', arm: 'proposed', baseline: 'current' });

  // A scripted agent takes no skills, so this study is only validated.
  follow(`${skill}fairtrial validate study/study.yaml`, [0, 0]);
  expect(parse(read('study/study.yaml')).arms).toMatchObject({
    without: { agent: 'claude', model: 'sonnet' },
    migrations: { skills: [{ file: '../skills/migrations' }] },
  });
});

test('supervise a long job', () => {
  const page = 'docs/guides/long-job.md';
  const [init, run, marks, record, ...more] = blocksOf(page, 'sh');
  expect(more).toEqual([]);
  follow(init, [0]);
  const study = { ...parse(read('job/study.yaml')), ...parse(blocksOf(page, 'yaml')[0]) };
  writeFileSync(join(cwd, 'job/study.yaml'), stringify(study));
  follow(run, [3, 0, 0, 0]);
  expect(resultsIn('job').trials[0]).toMatchObject({ outcome: 'scored', score: { total: null } });

  follow(marks, [0]);
  const sheet = readdirSync(join(cwd, 'to-mark'), { recursive: true }).find((path) => path.endsWith('marks.csv'));
  writeFileSync(join(cwd, 'to-mark', sheet), read('to-mark', sheet).replace(/^(C\d,\w+,[^,]+),/gm, '$1,met'));
  follow(record, [0, 0]);
  expect(resultsIn('job').trials[0].score.total).toBe(98);
});

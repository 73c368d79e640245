import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { contentsOf } from '../support/contents.js';
import { commit, git, makeRepo, tempDir, writeFiles } from '../support/files.js';
import { fairtrial, resultsOfCommand } from '../support/study.js';
import { commitOn, mine, SHELL, shellTask } from './mine-support.js';

describe('a node:test project', () => {
  const testOf = (name, body) =>
    `const assert = require('node:assert');\nconst lib = require('../lib.js');\nrequire('node:test')('${name}', () => { ${body}; });\n`;
  const ADD = 'exports.add = (a, b) => a + b;\n';
  const CLAMP = 'exports.clamp = function (value, low, high) {\n  return Math.min(high, Math.max(low, value));\n};\n';
  let repo;
  let before;
  let mined;
  beforeAll(async () => {
    repo = makeRepo([
      { 'package.json': '{}', 'lib.js': ADD, 'test/add.test.js': testOf('adds', 'assert.equal(lib.add(1, 2), 3)') },
    ]);
    commit(
      repo.dir,
      { 'lib.js': ADD + CLAMP, 'test/clamp.test.js': testOf('clamps', 'assert.equal(lib.clamp(9, 0, 5), 5)') },
      'Add clamp (#12)\n\nIt keeps a number between a lower and an upper bound, both included.\n\nreturn Math.min(high, Math.max(low, value));\n\nSigned-off-by: test <test@example.invalid>',
    );
    before = contentsOf(repo.dir);
    mined = await mine(repo.dir, ['--quick', '10m']);
  });

  test('becomes a pinned study with the controls, and is itself untouched', async () => {
    expect(mined.code).toBe(0);
    expect(mined.study()).toMatchObject({
      arms: { oracle: { agent: 'oracle' }, noop: { agent: 'noop' } },
      cells: [
        { base: repo.commits[0], tags: { difficulty: 'low', source: 'squash', prompt: 'drafted', suite: 'whole' } },
      ],
    });
    expect((await fairtrial(['pin', join(mined.out, 'study.yaml'), '--json'])).json.changes).toEqual([]);
    expect(contentsOf(repo.dir)).toEqual(before);
  });

  test("gets a prompt with the message and the signature, and without the solution's code", () => {
    const prompt = mined.read(mined.study().cells[0].prompt.file);
    expect(prompt).toContain('Add clamp\n\nIt keeps a number between');
    expect(prompt).toContain('exports.clamp = function (value, low, high)');
    expect(prompt).not.toMatch(/Math\.min|Signed-off|#12/);
  });

  test('fails a fix that breaks another test, once the example arm is filled in', async () => {
    const fix = `printf '${CLAMP.replaceAll('\n', ' ')}' > lib.js`;
    const text = mined
      .read('study.yaml')
      .replace(/# my-agent: .*/, `scripted: { agent: command, run: ${JSON.stringify(fix)} }`);
    const root = join(tempDir(), 'root');
    writeFiles(mined.out, { 'study.yaml': text });
    const { outcomes, trial } = await resultsOfCommand(['run', join(mined.out, 'study.yaml'), '--root', root], root);
    expect(outcomes).toEqual({ oracle: 'passed', noop: 'failed:no-work', scripted: 'failed:tests' });
    expect(trial('scripted').checks.acceptance).toMatchObject({ passed: 1, failed: 1 });
  });
});

describe('a mixed history', () => {
  let dir;
  let merge;
  beforeAll(() => {
    ({ dir } = makeRepo([{ 'README.md': 'A project.\n' }]));
    const branch = (name, day, steps, message) => {
      git(dir, ['checkout', '-qb', name]);
      for (const [files, subject] of steps) commitOn(day, dir, files, subject);
      git(dir, ['checkout', '-q', 'main']);
      git(dir, ['merge', '-q', '--no-ff', name, '-m', message], { GIT_COMMITTER_DATE: `${day}T13:00:00Z` });
      return git(dir, ['rev-parse', 'HEAD']);
    };
    commitOn('2024-01-01', dir, shellTask('one'), 'Add one');
    const two = shellTask('two');
    const steps = [
      [{ 'src/two.sh': two['src/two.sh'] }, 'Set two when the file is sourced'],
      [{ 'test/two.sh': two['test/two.sh'] }, 'add tests'],
    ];
    merge = branch('two', '2024-02-01', steps, 'Merge pull request #7 from someone/two\n\nAdd two');
    const bulk = [{ 'src/bulk.sh': 'x=1\n'.repeat(500) }, 'Add bulk'];
    branch('release', '2024-03-01', [[shellTask('three'), 'Add three'], bulk], "Merge branch 'release'\n\nRelease");
    commitOn('2024-04-01', dir, { 'README.md': 'More.\n' }, 'Document');
    const tidied = Object.entries(shellTask('one')).map(([path, text]) => [path, `${text}:\n`]);
    commitOn('2024-05-01', dir, Object.fromEntries(tidied), 'Tidy <b>one</b> | \x1b[31mred');
    commitOn('2024-06-01', dir, shellTask('two', 'other'), 'Change two');
    commitOn('2024-07-01', dir, two, 'Go back');
  });

  test('keeps what passes the gates, takes a merge whole unless it is too large, and says why others fell', async () => {
    const { json, fates, read, study } = await mine(dir, [...SHELL, '-j', '2']);
    expect(fates).toEqual({
      'Go back': 'answer-in-history',
      'Change two': 'kept',
      'Tidy <b>one</b> | red': 'green-at-base',
      Release: 'too-large',
      'Add three': 'kept',
      'Add two': 'kept',
      'Add one': 'kept',
    });
    expect(json).toMatchObject({ ended: 'history', skipped: { 'no-source': 1, 'no-tests': 1 } });
    const cell = study().cells.find(({ oracle }) => oracle === merge);
    expect(cell).toMatchObject({
      base: git(dir, ['rev-parse', `${merge}^1`]),
      tags: { source: 'merge', prompt: 'thin' },
    });
    expect(read(cell.prompt.file)).toMatch(/\n\nAdd two\n\nSet two when the file is sourced\n/);
    expect(read('mining.md')).toMatch(/\| tidy-\S+ \| green-at-base \| Every expected test already passes/);
    expect(json.caveats[0]).toMatch(/^4 prompts of 4 may be too thin/);
    expect(existsSync(join(json.dropped.find(({ reason }) => reason === 'green-at-base').logs, 'checks'))).toBe(true);
  });

  test.each([
    [['--count', '1', '--until', '2024-03-01', '--max-files', '1'], { Release: 'too-large', 'Add three': 'kept' }],
    [['--since', '2024-02-01', '--until', '2024-05-31', '--path', 'src/two.*'], { 'Add two': 'kept' }],
    [['--tries', '1'], { 'Go back': 'answer-in-history' }],
    [['--ref', 'two', '--min-lines', '2'], { 'Add one': 'too-small' }],
  ])('is limited by %j', async (args, expected) => {
    const { fates, code, out } = await mine(dir, [...SHELL, ...args]);
    expect(fates).toEqual(expected);
    const found = Object.values(expected).includes('kept');
    expect([code, existsSync(join(out, 'study.yaml'))]).toEqual([found ? 0 : 1, found]);
  });

  test('says so when the clone is too shallow to show it', async () => {
    const clone = tempDir();
    git(clone, ['clone', '-q', '--depth', '1', `file://${dir}`, '.']);
    expect((await mine(clone)).json).toMatchObject({
      study: null,
      caveats: expect.arrayContaining([expect.stringContaining('--unshallow')]),
    });
  });

  test('names the flag that is missing when no runner is known', async () => {
    const { json } = await mine(dir, ['--until', '2024-01-01']);
    expect(json.dropped).toMatchObject([{ reason: 'no-runner', detail: expect.stringContaining('--test') }]);
  });

  test.each([
    [['--since', '2024-02-30'], 2, /--since 2024-02-30 is not a date/],
    [['--ref', 'nowhere'], 1, /has no commit nowhere/],
    [['--set', 'cells=[]'], 2, /--set cannot change cells/],
    [[...SHELL, '--set', 'isolation.histroy=base-only'], 2, /^isolation\.histroy .*Did you mean "history"/ms],
  ])('refuses %j', async (args, code, message) => {
    const refused = await mine(dir, args);
    expect(refused.stderr).toMatch(message);
    expect([refused.code, existsSync(refused.out)]).toEqual([code, false]);
  });

  test('writes neither over a file nor into the repository, even by a link', async () => {
    const out = tempDir({ 'study.yaml': 'mine' });
    expect((await fairtrial(['mine', dir, '--out', out])).stderr).toMatch(/study\.yaml already exists/);
    expect([readdirSync(out), readFileSync(join(out, 'study.yaml'), 'utf8')]).toEqual([['study.yaml'], 'mine']);
    symlinkSync(dir, join(out, 'link'));
    const inside = await fairtrial(['mine', dir, '--out', join(out, 'link/study')]);
    expect([inside.code, existsSync(join(dir, 'study'))]).toEqual([2, false]);
  });
});

test('of a change that was reverted and landed again, the first landing is the cell', async () => {
  const undone = { 'src/one.sh': null, 'test/one.sh': null };
  const { dir } = makeRepo([{ 'README.md': '.' }, shellTask('one'), undone, shellTask('one')]);
  const { fates } = await mine(dir, SHELL);
  expect(fates).toEqual({ 'commit 3': 'answer-in-history', 'commit 2': 'no-tests', 'commit 1': 'kept' });
});

test.each([
  ['slow', 'sleep 600', '0.2s'],
  ['flaky', 'echo 1..1; echo "ok 1 - $RANDOM$RANDOM"', '10m'],
])('a %s suite leaves the changed tests as the check', async (_kind, other, quick) => {
  const { dir } = makeRepo([{ 'test/other.sh': other }, shellTask('one')]);
  const { study } = await mine(dir, [...SHELL, '--quick', quick]);
  expect(study().cells).toMatchObject([{ tests: ['test/one.sh'], tags: { suite: 'changed' } }]);
  expect(study().checks.acceptance.timeout).toBeUndefined();
});

test('after three steady cells only one in five is run twice, until one is flaky', async () => {
  const flaky = (name) => ({
    ...shellTask(name),
    [`test/${name}.sh`]: `${shellTask(name)[`test/${name}.sh`].replaceAll(`- ${name}'`, `- '$RANDOM$RANDOM`)}`,
  });
  const newestFirst = [
    ...[...'abc'].map((name) => shellTask(name)),
    flaky('d'),
    shellTask('e'),
    flaky('f'),
    flaky('g'),
  ];
  const { dir } = makeRepo([{ 'README.md': '.' }, ...newestFirst.reverse()]);
  const { json } = await mine(dir, [...SHELL, '--quick', '0', '-j', '1']);
  expect(json.cells.map(({ subject }) => subject)).toEqual([7, 6, 5, 4, 3].map((n) => `commit ${n}`));
  expect(json.dropped.map(({ reason }) => reason)).toEqual(['flaky', 'flaky']);
});

describe('a scripted writer', () => {
  const history = [{ 'README.md': '.' }, { ...shellTask('one'), 'src/sum.js': 'total = first * second + third;\n' }];

  test('sees base and the diff, and is sent back when it quotes the solution', async () => {
    const script = `prompt=$(cat)
case $prompt in
  *'could not be used'*'+one=done'*|*'+one=done'*'could not be used'*) echo "Here. <task>Set one. I saw: $(ls)</task>" ;;
  *) echo 'Write total = first * second + third;' ;;
esac
echo '{"type":"usage","cost":0.25}' >> "$TRIAL_EVENTS"`;
    const cwd = tempDir({ 'writer.sh': script });
    const { json, read, study } = await mine(makeRepo(history).dir, [...SHELL, '--writer', 'sh writer.sh'], { cwd });
    // The test sources a new file, which the writer does not name.
    expect(read(study().cells[0].prompt.file)).toMatch(
      /^Set one\. I saw: README\.md\n\n## Interface\n.*`src\/one\.sh`/s,
    );
    expect(json).toMatchObject({ cells: [{ thin: false, tags: { prompt: 'written' } }], writerUsage: { cost: 0.5 } });
    expect(Object.keys(study().arms)).toEqual(['oracle', 'noop']);
  });

  test('that fails leaves the draft, with a note', async () => {
    const { json } = await mine(makeRepo(history).dir, [...SHELL, '--writer', 'exit 3']);
    expect(json.cells[0].tags.prompt).toBe('thin');
    expect(json.cells[0].notes).toContainEqual(expect.stringMatching(/^The writer gave no usable prompt/));
  });

  test('that fails in many ways has its first notes printed, and all of them in the summary', async () => {
    const tasks = Array.from({ length: 14 }, (_, index) => shellTask(`task${index}`));
    const out = join(tempDir(), 'study');
    const writer = 'grep -o "task[0-9]*=done" | head -1 >&2; exit 3';
    const flags = ['--out', out, ...SHELL, '--count', '14', '--quick', '0', '--writer', writer];
    const { stdout } = await fairtrial(['mine', makeRepo([{ 'README.md': '.' }, ...tasks]).dir, ...flags]);
    expect(stdout.match(/no usable prompt/g)).toHaveLength(12);
    expect(stdout).toContain('mining.md has 2 more notes.');
    expect(readFileSync(join(out, 'mining.md'), 'utf8').match(/no usable prompt/g)).toHaveLength(14);
  });
});

test('the fix of an endless loop is dropped without waiting for the timeout, and the search goes on', async () => {
  const { dir } = makeRepo([{ README: 'x' }]);
  commit(dir, { ...shellTask('a'), 'src/loop.sh': 'while :; do sleep 1; done\n' }, 'Add a');
  commit(dir, shellTask('loop'), 'End the loop');
  const { fates } = await mine(dir, [...SHELL, '--quick', '3s', '-j', '1']);
  expect(fates).toEqual({ 'End the loop': 'hangs-at-base', 'Add a': 'kept' });
});

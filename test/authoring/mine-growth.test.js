import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse, parseDocument } from 'yaml';
import { timeLeft } from '../../engine/authoring/mine/select.js';
import { extendedStudy } from '../../engine/authoring/mine/study-text.js';
import { makeRepo, tempDir, writeFiles } from '../support/files.js';
import { fairtrial, start } from '../support/study.js';
import { mine, SHELL, shellTask } from './mine-support.js';

const historyOf = (names) => makeRepo([{ 'README.md': '.' }, ...[...names].map((name) => shellTask(name))]);
const again = (repo, out, args) => fairtrial(['mine', repo, '--out', out, '--json', ...args]);

test("a study grows to a higher count, and keeps the user's edits", async () => {
  const { dir, commits } = historyOf('abcdefg');
  const { out, read, study, json } = await mine(dir, [...SHELL, '--count', '2', '--setup', 'true']);
  const [first, second] = study().cells;
  const edited = read('study.yaml')
    .replace('repeats: 1', 'repeats:   3   # my choice')
    .replace('setup: "true"', 'setup: echo edited')
    .replace(new RegExp(` {2}- id: ${second.id}[^]*?\n\n`), '\n');
  writeFiles(out, {
    'study.yaml': edited,
    [first.prompt.file]: 'My own words.\n',
    'mining.md': `${read('mining.md')}My note.\n`,
  });

  const grown = await again(dir, out, ['--count', '6', '-j', '2']);
  expect([json.detectableGap, grown.json]).toMatchObject([
    null,
    { added: 5, total: 6, detectableGap: 1, ended: 'count' },
  ]);
  expect(study().cells.map(({ oracle }) => commits.indexOf(oracle))).toEqual([7, 5, 4, 3, 2, 1]);
  expect(study().cells.filter((cell) => cell.setup || cell.checks)).toEqual([]);
  const lines = read('study.yaml').split('\n');
  expect(edited.split('\n').filter((line) => !lines.includes(line))).toEqual([]);
  expect([read(first.prompt.file), read('mining-earlier.md')]).toEqual([
    'My own words.\n',
    expect.stringMatching(/My note/),
  ]);
  expect(read('mining.md')).toMatch(/With 6 cells and one repeat, .* about 100 points/);
  const { changes } = (await fairtrial(['pin', join(out, 'study.yaml'), '--json'])).json;
  expect(changes).toMatchObject([{ path: expect.stringContaining(first.prompt.file) }]);

  expect((await again(historyOf('a').dir, out, [])).stderr).toMatch(/was mined from /);
  expect((await again(dir, out, ['--set', 'repeats=2'])).stderr).toMatch(/--set repeats differs from /);
  writeFiles(out, { 'study.yaml': 'cells: [\n' });
  expect((await again(dir, out, [])).stderr).toMatch(/study\.yaml:\d+.*not YAML/);
});

test('a search that was killed goes on where it was, and only one writes to a folder at a time', async () => {
  const { dir } = makeRepo([
    { 'README.md': '.' },
    shellTask('a'),
    { 'src/a.sh': 'a=done; :\n', 'test/a.sh': `${shellTask('a')['test/a.sh']}:\n` },
    shellTask('b'),
  ]);
  const out = join(tempDir(), 'study');
  const { child, done } = start(['mine', dir, '--out', out, ...SHELL, '-j', '1']);
  await new Promise((resolve) =>
    child.stderr.on('data', (text) => text.includes('dropped') && child.kill('SIGSTOP') && resolve()),
  );
  expect((await again(dir, out, [])).stderr).toMatch(/Another fairtrial mine is writing/);
  child.kill('SIGKILL');
  expect([(await done).stderr, existsSync(join(out, 'study.yaml'))]).toEqual([
    expect.stringMatching(/kept, 1 of 12, .* left/),
    false,
  ]);
  appendFileSync(join(out, 'mining.jsonl'), '{"type":"kept","ent');

  const { json, stderr } = await again(dir, out, []);
  expect(json).toMatchObject({
    cells: [{ subject: 'commit 3' }, { subject: 'commit 1' }],
    added: 1,
    dropped: [{ reason: 'green-at-base' }],
  });
  expect(stderr).not.toMatch(/commit-[23]/);
});

test.each([
  'cells:\n- id: old\ninputs:\n    a.md: x # mine',
  'inputs: {}\r\ncells:\r\n    - { id: old }\r\n\r\n# The end.\r\n',
  '\ufeffcells: [{ id: old }, ]\ninputs: { a.md: x }\n',
  'cells:\n  - id: old\n    setup: |\n      a\n\n  # - id: gone\n\n# Pins\ninputs:\n  a.md:\nrepeats: 2\n',
])('cells and inputs are added to %j', (text) => {
  const commands = { install: null, setup: 'one\ntwo', prepare: null, acceptance: { run: 'a' } };
  const entry = { keys: { id: 'new' }, commands, comment: [' Today'], files: {} };
  const before = parse(text);
  expect(
    parse(extendedStudy(text, parseDocument(text), [entry], { ...commands, setup: null }, { 'b.md': '' })),
  ).toEqual({
    ...before,
    cells: [...before.cells, { id: 'new', setup: 'one\ntwo' }],
    inputs: { ...before.inputs, 'b.md': expect.stringMatching(/^e3b0c442/) },
  });
});

test('the time left follows the pace so far, and ends with the tries', () => {
  expect(timeLeft(120, { kept: 2, tried: 4 }, { kept: 10, tried: 100 })).toBe(', about 10 min left');
  expect(timeLeft(120, { kept: 0, tried: 4 }, { kept: 10, tried: 6 })).toBe(', about 3 min left');
  expect(timeLeft(120, { kept: 2, tried: 4 }, { kept: 0, tried: 6 })).toBe('');
});

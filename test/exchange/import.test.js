import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkPins, importSweBench, loadStudy } from '../../dist/index.js';
import { tempDir } from '../support/files.js';
import { instance, jsonl, newFile } from './support.js';

async function imported(rows, { files = {}, predictions = [], ...options } = {}) {
  const dir = tempDir({ 'rows.json': Array.isArray(rows) ? jsonl(rows) : rows, ...files });
  const out = join(dir, 'study');
  const sources = predictions.map((source) => source.replace(/[^=]*$/, (file) => join(dir, file)));
  try {
    const result = await importSweBench(join(dir, 'rows.json'), { out, predictions: sources, ...options });
    const study = await loadStudy(result.study);
    expect(await checkPins(study)).toEqual([]);
    return { ...result, ...study, read: ({ file }) => readFileSync(join(out, file), 'utf8') };
  } catch (error) {
    if (error.name === 'Refusal') expect(existsSync(join(out, 'study.yaml'))).toBe('study/study.yaml' in files);
    throw error;
  }
}

const second = instance({ instance_id: 'acme__shapes-2', version: '1.10', hints_text: 'Multiply.' });
const both = [instance(), second];
const prediction = (more) => ({ instance_id: 'acme__shapes-1', model_name_or_path: 'm', model_patch: 'p\n', ...more });

test('every layout of the same instances gives the same study', async () => {
  const asStrings = both.map((row) => ({ ...row, FAIL_TO_PASS: JSON.stringify(row.FAIL_TO_PASS), PASS_TO_PASS: '[]' }));
  const layouts = [
    asStrings,
    JSON.stringify(both, null, 2),
    JSON.stringify(Object.fromEntries(both.map(({ instance_id, ...rest }) => [instance_id, rest]))),
    `\ufeff${jsonl(both).replaceAll('\n', '\r\n\r\n')}`,
  ];
  const { digest, spec, read } = await imported(both);
  for (const layout of layouts) expect((await imported(layout)).digest).toBe(digest);
  expect(spec.cells[1]).toMatchObject({
    repo: 'https://github.com/acme/shapes.git',
    tags: { repo: 'acme/shapes', version: '1.10' },
    tests: ['tests/test_area.py'],
  });
  expect(read(spec.cells[1].prompt)).toBe(second.problem_statement);
  expect(read(spec.cells[1].oracle)).toBe(second.patch + second.test_patch);
});

test('data files are laid over but not passed, and the fix is never protected', async () => {
  const test_patch = newFile('testing/python/fixtures.py') + newFile('testing/data/a.txt');
  const row = instance({
    patch: newFile('pkg/tests/runner.py'),
    test_patch,
    FAIL_TO_PASS: ['testing/python/fixtures.py::test_a', '[100%]'],
  });
  const { spec, notes } = await imported([row]);
  expect(spec.cells[0]).toMatchObject({
    tests: ['testing/python/fixtures.py'],
    fixtures: ['testing/data/a.txt'],
    protect: ['!pkg/tests/runner.py'],
    expect: ['testing/python/fixtures.py::test_a'],
  });
  expect(notes).toEqual([expect.stringContaining('[100%]')]);
});

test('only the chosen instances need to be sound, and each finds its own repository', async () => {
  const rows = [...both, instance({ instance_id: 'acme__rooms-1', repo: 'acme/rooms' }), { instance_id: 'broken' }];
  const clone = tempDir();
  const { spec } = await imported(rows, { instances: ['*-1'], repos: [`acme/rooms=${clone}`] });
  expect(spec.cells.map(({ id, repo }) => [id, repo])).toEqual([
    ['acme__shapes-1', 'https://github.com/acme/shapes.git'],
    ['acme__rooms-1', clone],
  ]);
});

test("a check of the user's own gets the names as they are listed", async () => {
  const row = instance({ FAIL_TO_PASS: ['area > of an oblong'] });
  const { spec } = await imported([row], { test: 'node --test "$@"', format: 'tap', allowLeaks: true });
  expect(spec.cells[0]).toMatchObject({ expect: ['area > of an oblong'], checks: { acceptance: { format: 'tap' } } });
  expect(spec.gates.map(({ uses }) => uses)).toEqual(['red-at-base', 'green-with-oracle']);
});

test('the last of two predictions counts, and nothing is dropped in silence', async () => {
  const model = { model_name_or_path: 'acme/coder 7B' };
  const rows = [{}, { model_patch: 'last' }, { instance_id: 'elsewhere' }].map((more) =>
    prediction({ ...model, ...more }),
  );
  const { spec, arms, notes, read } = await imported(both, { files: { a: jsonl(rows) }, predictions: ['a'] });
  expect(arms).toEqual({ 'acme-coder-7B': { patches: 1, empty: 0, missing: 1 } });
  expect(read(spec.arms['acme-coder-7B'].cells['acme__shapes-1'].patch)).toBe('last\n');
  expect(notes).toEqual([expect.stringContaining('The last one counts'), expect.stringContaining('elsewhere')]);
});

test('two runs of one model are merged only when they are given one name', async () => {
  const files = { a: jsonl([prediction()]), b: jsonl([prediction({ instance_id: 'acme__shapes-2' })]) };
  await expect(imported(both, { files, predictions: ['a', 'b'] })).rejects.toThrow('--predictions NAME=');
  const { arms } = await imported(both, { files, predictions: ['one=a', 'one=b', 'two=b'] });
  expect(arms).toMatchObject({ one: { patches: 2 }, two: { patches: 1 } });
});

test('a run with nothing for the chosen instances is still an arm', async () => {
  const options = { files: { a: jsonl([prediction()]) }, predictions: ['a'], instances: ['*-2'] };
  expect((await imported(both, options)).arms).toEqual({ m: { patches: 0, empty: 0, missing: 1 } });
});

const predicted = (more, source = 'a') => ({ files: { a: jsonl([prediction(more)]) }, predictions: [source] });

test.each([
  [/rows.json:2 .*not a JSON object/, `${jsonl([instance()])}{"instance_id": \n`],
  [/is not valid JSON/, JSON.stringify(both, null, 1).slice(0, -9)],
  [/is Parquet/, 'PAR1\x15\x04'],
  [/is empty/, '\n'],
  [/Give that file to --predictions/, [prediction()]],
  [/cannot name a cell/, [instance({ instance_id: '../up' })]],
  [/is there twice/, [instance(), instance({ instance_id: 'ACME__shapes-1' })]],
  [/not a full commit id/, [instance({ base_commit: 'main' })]],
  [/"PASS_TO_PASS" is not a list/, [instance({ PASS_TO_PASS: "['a']" })]],
  [/lists no test/, [instance({ FAIL_TO_PASS: [] })]],
  [/"patch" of acme__shapes-1 changes no file/, [instance({ patch: 'Multiply.' })]],
  [/Did you mean "acme__shapes-1"/, both, { instances: ['acme_shapes-1'] }],
  [/Say which is which/, [instance({ repo: 'acme/rooms' }), second], { repos: ['.'] }],
  [/go together/, both, { test: 'make test' }],
  [/not a prediction/, both, predicted({ model_patch: undefined })],
  [/same data set/, both, predicted({ instance_id: 'elsewhere' })],
  [/a control/, both, predicted({}, 'oracle=a')],
  [/already exists/, both, { files: { 'study/study.yaml': 'mine' } }],
])('bad input is refused, and no study is written: %s', async (words, rows, options) => {
  await expect(imported(rows, options)).rejects.toMatchObject({
    name: 'Refusal',
    message: expect.stringMatching(words),
  });
});

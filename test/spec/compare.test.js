import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { diffStudies, loadStudy } from '../../engine/index.js';
import { commit, tempDir } from '../support/files.js';
import { fairtrial, run, scripted } from '../support/study.js';

const BASE = '7afff479'.repeat(5);
const cell = (id, more) => ({ id, base: BASE, prompt: 'Fix it.\n', ...more });

/** Writes a study whose `files` are all inputs, or lie in the `inputs` that the spec lists. */
function study(spec = {}, files = {}) {
  const whole = {
    version: 1,
    name: 'test',
    repo: '../repo',
    inputs: Object.fromEntries(Object.keys(files).map((path) => [path, null])),
    cells: [cell('a'), cell('b')],
    arms: { one: scripted('true') },
    checks: { acceptance: { run: 'make test' } },
    ...spec,
  };
  return join(tempDir({ ...files, 'study.yaml': stringify(whole) }), 'study.yaml');
}

async function summary(a, b) {
  const { verdict, changes } = await diffStudies(a, b);
  return [verdict, ...changes.map(({ path }) => path)];
}

const usesScript = (name) => `sh "$TRIAL_INPUTS/${name}"`;

describe('ways of writing make no difference', () => {
  test.each([
    ['the order of cells', {}, { cells: [cell('b'), cell('a')] }],
    ['explicit defaults', {}, { repeats: 1, limits: { time: '2700s' }, phases: [{ uses: 'agent' }] }],
    ['empty settings of an arm', {}, { arms: { one: scripted('true', { env: {}, files: {} }) } }],
    ['the order of a set', { isolation: { secrets: ['A', 'B'] } }, { isolation: { secrets: ['B', 'A'] } }],
    ['a short commit id', {}, { cells: [cell('a', { base: '7AFFF47' }), cell('b')] }],
    ['where the repository lies', {}, { repo: '/elsewhere' }],
  ])('%s', async (_, a, b) => expect(await summary(study(a), study(b))).toEqual(['identical']));

  test('comments and extends', async () => {
    const parent = study();
    const child = join(tempDir({ 'child.yaml': `# A comment.\nextends: ${parent}\n` }), 'child.yaml');
    expect(await summary(parent, child)).toEqual(['identical']);
  });

  test('a prompt inline, in a file, or in a pinned folder', async () => {
    const cells = [cell('a', { prompt: { file: 'p/a.md' } }), cell('b')];
    expect(await summary(study(), study({ cells }, { 'p/a.md': 'Fix it.\n' }))).toEqual(['identical']);
    const inFolder = study({ cells, inputs: { p: null } }, { 'p/a.md': 'Fix it.\n' });
    expect(await summary(study(), inFolder)).toEqual(['identical']);
  });

  test('a renamed input, if the command follows it', async () => {
    const named = (file, used) => study({ setup: usesScript(used) }, { [file]: 'make\n' });
    expect(await summary(named('a.sh', 'a.sh'), named('b.sh', 'b.sh'))).toEqual(['identical']);
    expect(await summary(named('a.sh', 'a.sh'), named('b.sh', 'a.sh'))).toEqual(['not-comparable', 'setup']);
  });
});

test.each([
  [{ repeats: 3, name: 'other' }, ['comparable', 'name', 'repeats']],
  [{ arms: { two: scripted('true') } }, ['comparable', 'arms.one', 'arms.two']],
  [{ arms: { one: scripted('true', { files: { 'a.md': null } }) } }, ['comparable', 'arms.one.files']],
  [{ cells: [cell('a', { tags: { file: 'x' } }), cell('b')] }, ['comparable', 'cells.a.tags.file']],
  [{ cells: [cell('a')] }, ['not-comparable', 'cells.b']],
  [{ cells: [cell('a', { base: '7afff470' }), cell('b')] }, ['not-comparable', 'cells.a.base']],
  [{ cells: [cell('a', { tests: [] }), cell('b')] }, ['not-comparable', 'cells.a.tests']],
  [{ cells: [cell('a', { setup: 'make' }), cell('b')] }, ['not-comparable', 'cells.a.setup']],
  [{ checks: { acceptance: { run: 'make check' } } }, ['not-comparable', 'checks.acceptance.run']],
  [{ limits: { time: '44m' } }, ['not-comparable', 'limits.time']],
  [{ gates: [] }, ['not-comparable', 'gates']],
])('only arms, repeats and labels leave studies comparable: %j', async (spec, expected) => {
  expect(await summary(study(), study(spec))).toEqual(expected);
});

test('the order of protected globs counts once one of them exempts', async () => {
  const [a, b] = [study({ protect: ['x/**', '!x/y'] }), study({ protect: ['!x/y', 'x/**'] })];
  expect(await summary(a, b)).toEqual(['not-comparable', 'protect']);
});

test('a key that the comparison has never heard of is a condition', async () => {
  const loaded = await loadStudy(study());
  const later = { ...loaded, spec: { ...loaded.spec, novelty: { level: 2 } } };
  expect(await summary(loaded, later)).toEqual(['not-comparable', 'novelty']);
});

test('an input is an arm difference only if nothing but arms use it', async () => {
  const verdict = async (spec, changed) => {
    const files = { 'bin/agent.sh': 'a', 'bin/check.sh': 'a', 'bin/lib.sh': 'a' };
    const whole = { inputs: { bin: { expose: true } }, arms: { one: scripted(usesScript('bin/agent.sh')) }, ...spec };
    return (await diffStudies(study(whole, files), study(whole, { ...files, [changed]: 'b' }))).verdict;
  };
  const checked = { checks: { acceptance: { run: usesScript('bin/check.sh') } } };
  expect(await verdict({}, 'bin/lib.sh')).toBe('comparable');
  expect(await verdict(checked, 'bin/agent.sh')).toBe('comparable');
  expect(await verdict(checked, 'bin/check.sh')).toBe('not-comparable');
  expect(await verdict(checked, 'bin/lib.sh')).toBe('not-comparable');
  expect(await verdict({ arms: { one: scripted('true') } }, 'bin/lib.sh')).toBe('not-comparable');
});

test('a study that was loaded before its input changed still differs from the new one', async () => {
  const [a, b] = ['a', 'b'].map((digit) => study({ inputs: { 'x.sh': digit.repeat(64) } }, { 'x.sh': 'now' }));
  expect((await diffStudies(a, b)).verdict).toBe('not-comparable');
});

test('diff shows a changed input as text, ends with the verdict, and exits 1', async () => {
  const cells = [cell('a', { prompt: { file: 'a.md' } })];
  const [a, b] = ['one\ntwo\n', 'one\n2\x1b[2J\n'].map((text) => study({ cells }, { 'a.md': text }));
  const { code, stdout } = await fairtrial(['diff', a, b]);
  expect(code).toBe(1);
  expect(stdout).toMatch(/~ cells\.a\.prompt: .*\n.*@@\n {5}one\n {4}-two\n {4}\+2\n\nThe studies are not comparable/);
  expect(await fairtrial(['diff', a, a, '--json'])).toMatchObject({ code: 0, json: { verdict: 'identical' } });
  expect((await fairtrial(['diff', a, tempDir()])).code).toBe(2);
});

test('an added cell is shown without the keys that it leaves empty', async () => {
  const { stdout } = await fairtrial(['diff', study({ cells: [cell('a')] }), study()]);
  expect(stdout).toMatch(/^\+ cells\.b: \{"base":"7afff479\w+","prompt":"Fix it\.\\n","checks":/);
});

test('a root is compared by its frozen inputs, and by the commits that it ran', async () => {
  const spec = { cell: { oracle: 'main', prompt: { file: 'p.md' } } };
  const { root, file, folder, repo } = await run(spec, { files: { 'p.md': 'Fix the value.\n' } });
  expect(await summary(root, file)).toEqual(['identical']);
  appendFileSync(join(folder, 'p.md'), 'Quickly.\n');
  const moved = commit(repo.dir, { 'later.txt': '' });
  expect((await diffStudies(root, folder)).changes).toMatchObject([
    { path: 'cells.value.oracle', before: repo.commits[1], after: moved },
    { path: 'cells.value.prompt', diff: expect.stringContaining('+Quickly.') },
  ]);
});

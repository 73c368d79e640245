import { expect, test } from 'vitest';
import { armDifferences } from '../../engine/spec/confounds.js';
import { cell, load, problemOf } from './support.js';

const arm = (settings) => ({ arms: { a: settings } });
const cells = (...changes) => ({ cells: changes.map((change) => ({ ...cell, ...change })) });

test.each([
  [cells({}, {}), 'Two cells are named one.'],
  [cells({ id: '../up' }), 'safe for a folder'],
  [{ arms: { constructor: { agent: 'noop' } } }, 'safe for a folder'],
  [{ arms: { a: { agent: 'noop' }, A: { agent: 'noop' } } }, 'differ only in case'],
  [cells({ checks: { Acceptance: { run: 'x' } } }), 'differ only in case'],
  [{ version: 2 }, 'version must be 1, but it is 2.'],
  [{ repo: undefined, ...cells({}, { id: 'two' }) }, 'The study has no "repo".'],
  [{ repo: undefined, ...cells({ repo: '.' }, { id: 'two' }) }, 'The cell two has no "repo".'],
  [{ checks: { acceptence: { run: 'x' } } }, 'Did you mean "acceptance"'],
  [cells({ checks: { acceptance: null } }), 'has no acceptance check'],
  [cells({ checks: { lint: { timeout: 5 } } }), 'has no "run"'],
  [cells({ tests: 'a.js' }), 'Write even one item as a list'],
  [cells({ prompt: ['a'] }), 'must be text or a map, but it is a list'],
  [{ checks: { acceptance: { run: 'x', services: ['bd'] } }, services: { db: { run: 'x' } } }, 'Did you mean "db"?'],
  [{ services: { db: { run: 'x', ready: { timeout: 1 } } } }, 'exactly one of "http" and "run"'],
  [{ env: { TRIAL_ARM: 'x' } }, 'reserved'],
  [{ isolation: { network: 'api.example.com' } }, 'even one host as a list'],
  [{ isolation: { network: ['https://example.com'] } }, 'no scheme or path'],
  [{ limits: { time: '0s' } }, 'must be more than 0'],
  [{ repeats: 100_001 }, 'the limit is 100000'],
  [arm({ agent: 'claud' }), 'Did you mean "claude"?'],
  [arm({ agent: 'gemini', effort: 'low' }), 'the gemini agent cannot pin effort'],
  [arm({ agent: 'gemini', contextWindow: 1000 }), 'cannot pin contextWindow'],
  [arm({ agent: 'codex', run: 'x' }), 'takes no "run"'],
  [arm({ agent: 'command' }), 'has no "run"'],
  [arm({ agent: 'codex', auth: { env: 'K', file: 'f' } }), 'Keep either "env" or "file".'],
  [arm({ agent: 'codex', baseUrl: 'http://localhost:$PORT/v1' }), 'whose host or port is not valid'],
  [arm({ agent: 'codex', mcp: { docs: { url: 'http://localhost:99999' } } }), 'whose host or port is not valid'],
  [arm({ agent: 'recorded' }), 'exactly one of "commit", "patch" and "cells"'],
  [arm({ agent: 'recorded', cells: { on: { commit: 'x' } } }), 'Did you mean "one"?'],
  [{ ...arm({ agent: 'oracle' }), ...cells({ oracle: undefined }) }, 'the cell one has none'],
  ...['../x', '/x', 'a/../../x', '.git/config', 'sub/.GIT/hooks/x', '.'].map((path) => [
    arm({ agent: 'codex', files: { [path]: null } }),
    'inside the workspace and outside .git',
  ]),
  [arm({ agent: 'codex', files: { a: null, './a/b': null } }), 'overlap'],
  [{ vary: ['modle'] }, 'Did you mean "model"?'],
  [{ inputs: { '.': null } }, 'holds the study file itself'],
])('%j has one problem: %s', async (changes, message) => {
  expect(await problemOf(changes)).toContain(message);
});

test('SWE-bench ids and versions are names', async () => {
  const ids = ['sympy__sympy-24213', '1.2.8'];
  expect((await load(cells(...ids.map((id) => ({ id }))))).spec.cells.map(({ id }) => id)).toEqual(ids);
});

test("a cell overrides the study, and its checks merge over the study's", async () => {
  const { spec } = await load({
    setup: 'make',
    prepare: 'build',
    services: { db: { run: 'serve', ready: { run: 'ping' } } },
    checks: { acceptance: { run: 'a', format: 'tap', env: { A: '1' } }, suite: { run: 'git status' } },
    ...cells(
      { checks: { acceptance: { timeout: '1m', env: { B: '2' }, services: ['db'] }, suite: null } },
      { id: 'two', repo: 'git@example.invalid:a/b.git', setup: null, prepare: null },
    ),
  });
  const [one, two] = spec.cells;
  expect(Object.keys(one.checks)).toEqual(['acceptance']);
  expect(one.checks.acceptance).toMatchObject({
    run: 'a',
    format: 'tap',
    timeout: 60,
    git: true,
    env: { A: '1', B: '2' },
  });
  expect(one.checks.acceptance.services).toEqual({
    db: { run: 'serve', env: {}, ready: { run: 'ping', timeout: 60 }, harvest: null },
  });
  expect(two).toMatchObject({ repo: 'git@example.invalid:a/b.git', setup: null, prepare: null });
  expect(two.checks).toMatchObject({ acceptance: { git: false, timeout: 600 }, suite: { git: true, tree: 'full' } });
});

test("controls, recorded arms, labels, a model's price and a restated variable are no confounds", async () => {
  const { spec } = await load({
    env: { CI: '1' },
    vary: ['model'],
    arms: {
      a: { agent: 'codex', model: 'x', label: 'A', env: { CI: '1' }, args: [], price: { input: 1, output: 1 } },
      b: { agent: 'codex', model: 'y' },
      best: { agent: 'oracle' },
      old: { agent: 'recorded', commit: 'c' },
    },
  });
  expect(armDifferences(spec)).toEqual([
    { key: 'model', values: { a: 'x', b: 'y' } },
    { key: 'price', values: { a: { input: 1, output: 1 }, b: null } },
  ]);
});

test('files are compared by content, and one entry may vary alone', async () => {
  const uses = (file, env) => ({ agent: 'codex', files: { 'AGENTS.md': { file } }, env });
  const study = (b, vary) => ({ inputs: { notes: null }, vary, arms: { a: uses('notes/a'), b } });
  const files = { 'notes/a': 'same', 'notes/b': 'same', 'notes/c': 'other' };
  await load(study(uses('notes/b'), []), files);
  await load(study(uses('notes/c'), ['files.AGENTS.md']), files);
  expect(await problemOf(study(uses('notes/c'), []), files)).toContain('differ in files.AGENTS.md');
  expect(await problemOf(study(uses('notes/b', { A: '1', B: '1' }), ['env.A']), files)).toContain(
    'env.B (not set, "1")',
  );
  expect(await problemOf(study({ agent: 'codex', files: { 'AGENTS.md': null } }, []), files)).toContain('removed');
  expect(await problemOf(study(uses('notes/d'), null), files)).toContain('holds no such file');
});

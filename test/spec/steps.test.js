import { expect, test } from 'vitest';
import { sha256 } from '../../engine/base/digest.js';
import { load, problemOf } from './support.js';

const review = (options) => ({ phases: [{ uses: 'review', with: { seats: {}, ...options } }] });

test('steps get unique names, their defaults, seconds and input keys; run serves any list', async () => {
  const { spec } = await load({
    inputs: { '../more.md': null },
    gates: [{ run: 'lint', with: { timeout: '1m' } }],
    phases: [
      { uses: 'agent', with: { prompt: { file: './../more.md' } } },
      { uses: 'agent' },
      { name: 'agent-2', uses: 'review', with: { seats: {}, page: { url: 'x', every: '1h' } } },
    ],
    graders: [{ run: true }],
  });
  expect([...spec.gates, ...spec.phases, ...spec.graders]).toEqual([
    { name: 'run', uses: 'run', with: { run: 'lint', timeout: 60 } },
    { name: 'agent', uses: 'agent', with: { prompt: { file: 'more.md' } } },
    { name: 'agent-3', uses: 'agent', with: {} },
    { name: 'agent-2', uses: 'review', with: { seats: {}, wait: 120, page: { url: 'x', every: 3600 } } },
    { name: 'run', uses: 'run', with: { run: 'true' } },
  ]);
});

test.each([
  [{ gates: [{ uses: 'agent' }] }, 'Move it to "phases".'],
  [{ gates: [{ name: 'x' }] }, 'either "uses" or "run"'],
  [{ gates: ['red-at-base'] }, 'must be a map'],
  [{ gates: [{ uses: 'toString' }] }, 'There is no step'],
  [{ gates: [{ uses: 'mine.mjs' }] }, 'Did you mean "./mine.mjs"?'],
  [{ gates: [{ uses: './mine.mjs' }] }, 'not in "inputs"'],
  [{ gates: [{ uses: 'blind-prompt', with: { a: 1 } }] }, 'gates[0].with.a is not a known key'],
  [{ gates: [{ uses: 'red-at-base', with: { runs: 0 } }] }, 'at least 1'],
  [{ gates: ['a', 'b'].map((run) => ({ name: 'x', run })) }, 'Two gates are named x.'],
  [{ phases: [{ uses: 'agent', with: { until: 'suite' } }] }, 'No check suite.'],
  [{ phases: [{ uses: 'agent', with: { prompt: { file: 'p.md' } } }] }, 'not in "inputs"'],
  [{ phases: [{ uses: 'review' }] }, 'has no "seats"'],
  [review({ seats: { s: { agent: 'gemini', effort: 'low' } } }), 'cannot pin effort'],
  [review({ seats: { s: { agent: 'noop' } } }), 'needs an agent that runs'],
  [review({ mode: 'strikt' }), 'must be strict or lenient, but it is "strikt". Did you mean "strict"?'],
  [review({ page: { url: 'x', evry: 1 } }), 'Did you mean "every"?'],
  [review({ page: 3 }), 'must be a map, but it is 3'],
])('%j has one problem: %s', async (changes, message) => {
  expect(await problemOf(changes)).toContain(message);
});

const custom = (code, pin = sha256(code), options = {}) => [
  { inputs: { 'steps/my gate.mjs': pin }, gates: [{ uses: './steps/my gate.mjs', with: options }] },
  { 'steps/my gate.mjs': code },
];

test("a custom step's options are checked against its own schema", async () => {
  const code = `export default { name: 'mine', stage: 'cell', options: {
    type: 'object', properties: { wait: { type: ['string', 'number'], format: 'duration', default: '1m' } } } }`;
  expect((await load(...custom(code))).spec.gates).toEqual([
    { name: 'my-gate', uses: './steps/my gate.mjs', with: { wait: 60 } },
  ]);
  expect(await problemOf(...custom(code, undefined, { wait: 'soon' }))).toContain('must be a duration');
});

test('a custom step is imported only when its pin matches', async () => {
  const code = "throw new Error('imported')";
  await load(...custom(code, sha256('other')));
  expect(await problemOf(...custom(code))).toContain('cannot be loaded: imported');
});

test('a custom step with a broken schema or rules is a problem, not a crash', async () => {
  const step = (rest) => custom(`export default { name: 'mine', stage: 'cell', ${rest} }`, undefined, { a: 1 });
  expect(await problemOf(...step("options: { type: 'objekt' }"))).toContain('schema of the step');
  expect(await problemOf(...step("options: {}, rules() { throw new Error('oops') }"))).toContain(
    'threw an error: oops',
  );
});

// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are the text of test files
import { describe, expect, test } from 'vitest';
import { expectationOf, judge } from '../../engine/checks/expectation.js';
import { whyNotRedAtBase } from '../../engine/checks/gates.js';
import { report } from './reports.js';

const passing = (ids) => report(Object.fromEntries(ids.map((id) => [id, 'passed'])));

/** Whether a run in which all of `ids` pass is green, where the oracle's run had `oracle`. */
function accepts(oracle, ids, text = '') {
  const sources = [{ path: 'test/a.js', text, given: true }];
  return judge(passing(ids), expectationOf({ oracle: [passing(oracle)], base: [], expect: null, sources })).green;
}

describe.each([
  ['pytest', '', (word, at) => `tests.test_a > test_takes[${at}-${word}]`],
  ['JUnit 4', '', (word, at) => `a.ATest > takes[${at}: ${word}]`],
  ['Gradle', '', (word, at) => `a.ATest > [${at}] ${word}`],
  ['parameterized', 'def test_takes(self): pass', (word, at) => `a.A > test_takes_${at}_${word}`],
  ['setattr', 'setattr(A, f"test_takes_{word}", f)', (word) => `a.A > test_takes_${word}`],
  ['a template', 'test(`takes ${word} well`, f)', (word) => `takes ${word} well`],
  ['a sum of strings', "it('takes ' + show(word, 'x'), f)", (word) => `s > takes ${word}`],
  ['a variable', 'test(word, f)', (word) => `s > ${word}`],
  ['a table', "test.each(words)('takes %s', f)", (word) => `a.test.js > takes ${word}`],
  ['a suite', "describe(`for ${word}`, () => it('works', f))", (word) => `for ${word} > works`],
  ['joined titles', "describe('the list', () => it(word, f))", (word) => `the list > the list ${word}`],
  ['Go', 'func TestA(t *T) { t.Run(fmt.Sprintf("case %s", w), f) }', (word) => `p > TestA > case_${word}`],
])('ids that follow a list in the solution: %s', (_, text, idOf) => {
  const oracle = ['red', 'green'].map(idOf);
  test.each([
    [true, ['green', 'red']],
    [true, ['Red', 'Green']],
    [true, ['blue', 'green', 'RED']],
    [false, ['red']],
    [false, ['Red']],
    [false, []],
  ])('%s for %j', (green, words) => expect(accepts(oracle, words.map(idOf), text)).toBe(green));
});

test('a case stands in only for its own test', () => {
  expect(accepts(['m > a[1]', 'm > b[1]'], ['m > b[1]', 'm > b[2]'])).toBe(false);
  expect(accepts(['m > a[1]'], ['other > a[2]'])).toBe(false);
  const text = 'test(`reads ${x}`, f); test(name, f); test("fixed", f); const table = ["spelt"]';
  expect(accepts(['one', 'reads a', 'fixed'], ['reads a', 'reads b', 'fixed'], text)).toBe(false);
  expect(accepts(['one', 'fixed'], ['one', 'two'], text)).toBe(false);
  expect(accepts(['spelt', 'fixed'], ['two', 'fixed'], text)).toBe(false);
  expect(accepts(['p > TestA'], ['p > TestB'], 'func TestA(t *T) { t.Run(c.name, f) }')).toBe(false);
});

test('no case stands in where the titles are fixed, or the cell lists its tests', () => {
  expect(accepts(['adds'], ['sums'], "test('adds', f)")).toBe(false);
  const listed = expectationOf({ oracle: [passing(['m > a[1]'])], base: [], expect: ['a[1]'] });
  expect(judge(passing(['m > a[2]']), listed).green).toBe(false);
});

test('a renamed case must pass, unless it fails as the one that fails with the oracle', () => {
  const red = (message) => ({ status: 'failed', message });
  const oracle = report({ 'a[0-x]': 'passed', 'a[1-y]': red('y is unknown') });
  const green = (cases) => judge(report(cases), expectationOf({ oracle: [oracle], base: [], expect: null })).green;
  expect(green({ 'a[0-y]': red('y is unknown'), 'a[1-x]': 'passed' })).toBe(true);
  expect(green({ 'a[0-y]': 'passed', 'a[1-x]': red('x is unknown') })).toBe(false);
  expect(green({ 'a[0-y]': red('y is unknown'), 'a[1-x]': 'skipped' })).toBe(false);
});

test('an oracle that only renames cases turns nothing green', () => {
  const [base, oracle] = ['a[x]', 'a[y]'].map((id) => [report({ [id]: 'passed', b: 'failed' })]);
  expect(whyNotRedAtBase({ base, oracle, expect: null }).reason).toBe('red-with-oracle');
});

test('with "mustRun", the other listed tests may be skipped, but may not fail or be missing', () => {
  const oracle = [report({ fixed: 'passed', kept: 'skipped' })];
  const base = [report({ fixed: 'skipped', kept: 'skipped' })];
  const expectation = expectationOf({ oracle, base, expect: ['fixed', 'kept'], mustRun: ['fixed'] });
  const runs = [oracle[0], base[0], report({ fixed: 'passed', kept: 'failed' }), report({ fixed: 'passed' })];
  expect(expectation.failToPass).toEqual(['fixed']);
  expect(runs.map((run) => judge(run, expectation).green)).toEqual([true, false, false, false]);
});

describe('inline tests', () => {
  const inline = (status) => ({ status, inline: true });
  const base = [report({ old: inline('passed'), it: 'failed' })];
  const oracle = [report({ old: inline('passed'), added: inline('passed'), it: 'passed' })];
  const expectation = expectationOf({ oracle, base, expect: null });
  const output = 'error: 1 target failed:\n    `--lib`\n';

  test("the oracle's own are not expected", () => expect(expectation.expected).toEqual(['old', 'it']));

  test("a solution's own may fail, but not an accepted one, nor a later command", () => {
    const own = { old: inline('passed'), scratch: inline('failed'), it: 'passed' };
    expect(judge(report(own, { output }), expectation).green).toBe(true);
    expect(judge(report({ ...own, old: inline('failed') }, { output }), expectation).green).toBe(false);
    expect(judge(report(own, { output: `${output}error: lint\n` }), expectation).green).toBe(false);
  });
});

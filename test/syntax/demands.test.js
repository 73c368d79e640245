import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseChange } from '../../engine/syntax/change.js';
import { filesWithout, testsWithout } from '../../engine/syntax/demands/detail.js';
import { detailsOf, findDemands } from '../../engine/syntax/demands/search.js';

/** The details of a change from `base` to `oracle`, and the files once one of them is changed. */
async function read(oracle, tests, base = {}) {
  const files = Object.entries(oracle).map(([path, after]) => ({ path, before: base[path] ?? null, after }));
  const change = await parseChange(files);
  const details = await detailsOf(change, tests, Object.keys(base));
  const named = (text) => details.find((detail) => detail.text === text);
  return {
    details,
    texts: details.map(({ text }) => text),
    named,
    without: (text) => filesWithout([named(text)], change),
  };
}
const edited = (path, source, tests) => read({ [path]: source }, tests, { [path]: '' });

test('a function is renamed wherever the oracle uses it, and a method of the same name is not', async () => {
  const { texts, without, named } = await read(
    {
      'a.js': 'function trim(text) { return text.trim(); }\nmodule.exports = { trim };',
      'b.js': 'const { trim } = require("./a");\nexports.old = (text) => trim(text);',
    },
    { 'test.js': 'const { trim } = require("./a");' },
    { 'a.js': '', 'b.js': 'exports.old = 1;' },
  );
  expect(texts).toEqual(['trim']);
  expect(named('trim').changeTest).toBeUndefined();
  expect(without('trim')).toEqual({
    'a.js': 'function trvz(text) { return text.trim(); }\nmodule.exports = { trvz };',
    'b.js': 'const { trvz } = require("./a");\nexports.old = (text) => trvz(text);',
  });
});

test.each([
  ['a.ts', 'class A { private pad() {} }\nfunction f() { const total = 1; }', 'a.test.ts', 'x.pad(total);'],
  ['a.js', 'export function pad() {}', 'a.test.js', '// pad\ntest("pad", () => {});'],
  ['a.py', 'class A:\n  def __iter__(self): pass', 'test_a.py', 'A0.__iter__()'],
  ['a.rs', 'fn pad() {}\nimpl Display for T { fn fmt(&self) {} }', 'tests/a.rs', 'fn t() { pad(); x.fmt(); }'],
  [
    'A.java',
    'class A { private void pad() {} @Override public int size() {} }',
    'T.java',
    'class T { void t() { pad(); size(); } }',
  ],
])(
  'in %s, a private, local or inherited name, or one that no test uses, is no detail',
  async (path, source, at, tests) => {
    expect((await edited(path, source, { [at]: tests })).texts).toEqual([]);
  },
);

test('an option is renamed in the tests too for the control run', async () => {
  const tests = { 'a.test.js': 'f({ dryRun: true, dryRunner: 1 });' };
  const { named, without } = await edited('a.js', 'export default (o) => "dryRun" in o && o.dryRun;', tests);
  expect(without('dryRun')).toEqual({ 'a.js': 'export default (o) => "dryRha" in o && o.dryRha;' });
  expect(testsWithout([named('dryRun')], tests)).toEqual({ 'a.test.js': 'f({ dryRha: true, dryRunner: 1 });' });
  expect(['Add --dry-run.', 'Add a dry run.'].map(named('dryRun').isInPrompt)).toEqual([true, false]);
});

test("a Java class takes its file's name with it", async () => {
  const { without } = await read(
    { 'p/Slug.java': 'public class Slug {}' },
    { 'T.java': 'class T { Slug s; }' },
    { 'p/A.java': '' },
  );
  expect(without('Slug')).toEqual({ 'p/Slug.java': null, 'p/Slht.java': 'public class Slht {}' });
});

test.each([
  [
    'src/slug.js',
    'src/index.js',
    'export { slug } from "./slug.js";',
    'export { slug } from "./slht.js";',
    't.js',
    'import "../src/slug.js";',
  ],
  ['p/slug.py', 'p/__init__.py', 'from .slug import slug', 'from .slht import slug', 't.py', 'import p.slug'],
  [
    'p/slug.py',
    'p/main.py',
    'from . import slug\nslug.f()',
    'from . import slht\nslht.f()',
    't.py',
    'from p import slug',
  ],
  [
    'src/slug.rs',
    'src/lib.rs',
    'pub mod slug;\npub use slug::slug;',
    'pub mod slht;\npub use slht::slug;',
    't.rs',
    'use p::slug::f;',
  ],
  [
    'slug/a.go',
    'main.go',
    'package m\nimport "x/slug"\nvar _ = slug.F\n',
    'package m\nimport "x/slht"\nvar _ = slug.F\n',
    'slug/a_test.go',
    'package slug\n',
  ],
])('the new file %s moves with its imports in %s', async (path, user, uses, moved, at, tests) => {
  const { without, named } = await read({ [path]: '\n', [user]: uses }, { [at]: tests }, { [user]: '' });
  expect(without(path)).toEqual({ [path]: null, [path.replace('slug', 'slht')]: '\n', [user]: moved });
  expect([`Put it in ${path}.`, 'Add a `slug` module.', 'Make a slug of a title.'].map(named(path).isInPrompt)).toEqual(
    [true, true, false],
  );
});

test('a text is the part of a message that the tests repeat', async () => {
  const source = 'def f(n):\n  raise ValueError(f"The size must be even, not {n}")\n  log("size checked")';
  const { texts, named, without } = await edited('a.py', source, {
    't.py': 'raises(E, match=r"must be even, not \\d+")',
  });
  expect(texts).toEqual(['must be even, not']);
  expect(without(texts[0])['a.py']).toContain('The size must X be even, not {n}');
  expect(['Say "Must be even,\nnot 3".', 'The size must be even.'].map(named(texts[0]).isInPrompt)).toEqual([
    true,
    false,
  ]);
});

test.each([
  ['const MAX_NAME = 37;', 'Reject long names.', true],
  ['const MAX_NAME = 37;', 'Reject names of over 37 letters.', false],
  ['f = (n) => n.length >= 38;', 'Reject names of over 37 letters.', false],
  ['f = (retries = 3) => retries;', 'Retry a few times.', true],
  ['f = (retries = 3) => retries;', 'Retry three times.', false],
  ['const TIMEOUT = 30_000;', 'Give up after 30 seconds.', false],
  ['const TIMEOUT = 30_000;', 'Give up after some seconds.', true],
  ['f = (price) => price * 0.85;', 'Give members a discount.', true],
  ['f = (price) => price * 0.85;', 'Give members 15% off.', false],
  ['function port() { return 8; }', 'Give a default.', true],
  [
    'f = [[900, "CM"], [500, "D"], [50, "L"], [40, "XL"], [19, "XIX"], [14, "XIV"], [11, "XI"]];',
    'Write Roman numerals.',
    false,
  ],
  ['const HOUR = 3600;', 'Convert hours to seconds.', false],
  ['f = (h) => h * 60 * 60 + (h & 0x7f) + h[2] + (h % 400);', 'Convert it.', false],
])('in `%s`, with the prompt %j, a number is unstated: %s', async (source, prompt, expected) => {
  const { details } = await edited('a.js', source, { 't.js': 'f();' });
  expect(details.some(({ kind, isInPrompt }) => kind === 'number' && !isInPrompt(prompt))).toBe(expected);
});

/** Searches items whose truth is known, and counts the runs. */
async function search(truths, budget) {
  const items = truths.map((truth, at) => ({ truth, changeTest: truth === 'fixed' || at % 2 ? String : undefined }));
  let runs = 0;
  const probe = async (group, inTests) => {
    runs += 1;
    if (group.some(({ truth }) => truth === 'hangs')) return null;
    return group.some(({ truth }) => truth === 'fixed' || (truth === 'demanded' && !inTests)) ? 'fail' : 'pass';
  };
  const findings = await findDemands(items, probe, budget);
  return { runs, findings: items.map((item) => findings.get(item)) };
}

test('the search is never wrong, keeps its budget, and with enough runs decides all that can be decided', async () => {
  const truths = fc.array(fc.constantFrom('free', 'free', 'demanded', 'fixed', 'hangs'), { maxLength: 20 });
  const property = fc.asyncProperty(truths, fc.integer({ min: 1, max: 15 }), async (wanted, budget) => {
    const { runs, findings } = await search(wanted, budget);
    expect(runs).toBeLessThanOrEqual(budget);
    expect(findings.map((finding, at) => finding ?? wanted[at])).toEqual(wanted);
    expect((await search(wanted, 200)).findings.map((finding) => finding ?? 'hangs')).toEqual(wanted);
  });
  await fc.assert(property, { seed: 3, numRuns: 200 });
});

test('thirty free details cost one run, and one demanded among them is found within thirteen', async () => {
  const free = Array(30).fill('free');
  expect((await search(free, 13)).runs).toBe(1);
  for (const at of [0, 11, 29]) expect((await search(free.with(at, 'demanded'), 13)).findings[at]).toBe('demanded');
});

test('a standard word is no text, but a notation that is made of such words is one', async () => {
  const tests = { 't.js': 'f("--a[=true|false]  help", "utf-8", "true");' };
  expect((await edited('a.js', 'g("[=true|false]", "utf-8", "true");', tests)).texts).toEqual(['true|false']);
});

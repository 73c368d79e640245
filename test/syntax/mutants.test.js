import { applyPatch } from 'diff';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { codeFilesOf, parseChange } from '../../engine/syntax/change.js';
import { mutantsOf } from '../../engine/syntax/mutants.js';

const mutants = async (path, after, { before = null, seed = 1 } = {}) => [
  ...mutantsOf(codeFilesOf(await parseChange([{ path, before, after }])), seed),
];
const changedLines = async (...args) =>
  (await mutants(...args)).map(({ text, line }) => text.split('\n')[line - 1].trim()).sort();

test.each([
  ['a.js', 'function f(n) {\n  if (n > 9) {\n    return "big";\n  }\n  return n + 1;\n}\n', 'if (false && (n > 9)) {'],
  [
    'a.ts',
    'function f(n: 1 | 2) {\n  if (n > 9) {\n    return "big";\n  }\n  return n + 1;\n}\n',
    'if (true || (n > 9)) {',
  ],
  ['a.py', 'def f(n):\n  if n > 9:\n    return "big"\n  return n + 1\n', 'if False and (n > 9):'],
  [
    'a.go',
    'package p\nfunc f(n int) any {\n  if n > 9 {\n    return "big"\n  }\n  return n + 1\n}\n',
    'if false && (n > 9) {',
  ],
  ['a.rs', 'fn f(n: u8) -> V {\n  if n > 9 {\n    return v("big");\n  }\n  v(n + 1)\n}\n', 'if false && (n > 9) {'],
  [
    'A.java',
    'class A { Object f(int n) {\n  if (n > 9)\n    return "big";\n  return n + 1;\n} }\n',
    'if (false && (n > 9))',
  ],
])('%s gets forced conditions, a moved boundary, and changed constants and operators', async (path, text, forced) => {
  const lines = await changedLines(path, text);
  expect(lines).toHaveLength(6);
  expect(lines).toContain(forced);
  for (const part of ['n >= 9', '"Xbig"', 'n + 2', 'n - 1']) expect(lines.join('\n')).toContain(part);
});

test.each([
  [
    'a.js',
    'function f(k) {\n  switch (k) {\n    case A:\n      return g();\n  }\n}\n',
    'throw new Error("reached"); return g();',
  ],
  [
    'a.py',
    'def f():\n  try:\n    return g()\n  except E:\n    return h()\n',
    'raise SystemError("reached"); return h()',
  ],
  [
    'a.go',
    'package p\nfunc f(k K) V {\n  switch k {\n  case A:\n    return g()\n  }\n}\n',
    'panic("reached"); return g()',
  ],
  ['a.rs', 'fn f(k: K) -> V {\n  match k {\n    K::A => g(),\n  }\n}\n', 'K::A => panic!("reached"),'],
  [
    'A.java',
    'class A { V f(K k) {\n  switch (k) {\n    case A:\n      return g();\n  }\n} }\n',
    'if (true) throw new Error("reached"); return g();',
  ],
])('a case without a condition in %s crashes when it is reached', async (path, text, line) => {
  expect(await changedLines(path, text)).toEqual([line]);
});

test('each hunk is undone, except one that only comments, formats or declares', async () => {
  const frame = (a, b, c, d) => `${a}\nfunction f(x) {\n  ${b}\n  keep();\n  ${c}\n  keep();\n  ${d}\n}\n`;
  const before = frame('', 'let y = old(x);', '// why', "return g('a', y)");
  const after = frame('function h() {}', 'let y = fresh(x);', '// because', 'return g( "a", y );');
  const undone = (await mutants('a.js', after, { before })).filter(({ text }) => !text.includes('Xa'));
  expect(undone.map(({ diff }) => diff.split('\n').filter((line) => /^[-+] /.test(line)))).toEqual([
    ['-  let y = fresh(x);', '+  let y = old(x);'],
  ]);
});

test.each([
  [
    'a.js',
    'import a from "a";\nfunction f() {\n  "use strict";\n  console.log("a", 1);\n  throw new Error("no " + 1);\n}\n',
  ],
  ['a.py', 'def f(a: Literal["x"]):\n  """Text."""\n  raise ValueError("no")\n'],
  ['a.go', 'package p\nfunc f() (int, error) {\n  return 0, errors.New("no")\n}\n'],
  ['a.rs', '#[cfg(test)]\nmod tests {\n  fn t() { if a > 1 { g(2); } }\n}\n'],
  ['examples/a.js', 'if (a > 1) g(2);\n'],
  ['a.js', 'f("\ufffd", 2);\n'],
  ['a.rb', 'g(2) if a > 1\n'],
])('nothing in this %s is varied', async (path, text) => {
  expect(await mutants(path, text)).toEqual([]);
});

test.each([
  'if (x > max) return max;\nreturn x;',
  'if (x > max) x = max;',
  'return x < 0 ? -x : x;',
  'return a > b ? a : b;',
  'if (a === b) return same;\nif (a > b) return more;',
])('a boundary that cannot matter is not moved: %j', async (body) => {
  expect((await changedLines('a.js', `function f() {\n${body}\n}\n`)).join()).not.toMatch(/[<>]=/);
});

test('the order depends on the seed alone, and every block gets a variant before any gets a second', async () => {
  const blocks = ['a', 'b', 'c'].map((name) => `function ${name}(n) {\n  return n * 2 + 3;\n}\n`).join('');
  const order = async (seed) => (await mutants('a.js', blocks, { seed })).map(({ diff }) => diff);
  expect(await order(1)).toEqual(await order(1));
  expect(await order(1)).not.toEqual(await order(2));
  expect((await order(1)).sort()).toEqual((await order(2)).sort());
  expect(
    (await mutants('a.js', blocks))
      .slice(0, 3)
      .map(({ line }) => line)
      .sort(),
  ).toEqual([2, 5, 8]);
});

test("a variant's diff turns the oracle into the variant, whatever the file's characters and line endings", async () => {
  const statement = fc.constantFrom('g("é😀", 1);', 'if (a < b) h();', '// ü', 'x = !y;', 'return a + 1;', '');
  const property = fc.asyncProperty(
    fc.array(statement),
    fc.array(statement, { minLength: 1 }),
    fc.constantFrom('\n', '\r\n'),
    async (old, now, end) => {
      const [before, after] = [old, now].map((lines) => ['\ufeff', 'function f() {', ...lines, '}', ''].join(end));
      for (const { text, diff } of await mutants('a.js', after, { before })) {
        expect(text).not.toBe(after);
        expect(applyPatch(after, diff)).toBe(text);
      }
    },
  );
  await fc.assert(property, { seed: 7, numRuns: 25 });
});

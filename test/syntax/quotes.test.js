import { expect, test } from 'vitest';
import { parseChange } from '../../engine/syntax/change.js';
import { isSubstantive } from '../../engine/syntax/lines.js';
import { distinctiveLines, quoteFinder } from '../../engine/syntax/quotes.js';

/** A frame is a file that holds the changed lines in place of `@`. */
const FUNCTIONS = {
  js: 'function f() {\n@\n}',
  py: 'def f():\n  @',
  rs: 'fn f() {\n@\n}',
  go: 'package p\nfunc f() {\n@\n}',
  java: 'class A { void f() {\n@\n} }',
};
const inFunction = (path) => FUNCTIONS[path.replace(/.*\./, '').replace('ts', 'js')] ?? '@';
const file = (path, added, removed = '', frame = '@') => ({
  path,
  before: frame.replace('@', () => removed),
  after: frame.replace('@', () => added),
});
const quoted = async (prompt, ...files) => quoteFinder(await parseChange(files))(prompt);
const leaks = async (...args) => (await quoted(...args)).length > 0;

test.each([
  ['a.js', 'return a + b;'],
  ['a.js', 'export function add(a, b) { return a + b; }', '@'],
  ['a.js', 'export const half = (n) => Math.floor(n / 2);', '@'],
  ['a.js', "if (!name) throw new Error('no name');"],
  ['a.js', "return text.split('//')[0]; // the scheme"],
  ['a.js', 'return compute(left, right);'],
  ['a.js', 'return value.trim();'],
  ['a.ts', 'compare: (a: Item, b: Item) => a.cost - b.cost,', 'const o = {\n@\n};'],
  ['a.py', 'key=len(name) + offset,', 'f(\n@\n)'],
  ['a.ts', 'while (queue.length > 0) {', '@\n}'],
  ['a.py', 'return total // count if count else 0'],
  ['a.py', 'def double(x): return x * 2', '@'],
  ['a.py', 'if key not in cache:', '@\n    pass'],
  ['a.rs', 'items.iter().map(|item| item.cost).sum()'],
  ['a.rs', '*total += step;'],
  ['a.go', 'for i := range items {', 'package p\nfunc f() {\n@\n}\n}'],
  ['A.java', 'int mid = low + (high - low) / 2;'],
  ['a.ts', 'const size = (wide ? left : right).length + 1;'],
  ['a.rb', 'total = items.sum { |item| item.cost * 2 }'],
  ['a.c', 'int mid = low + (high - low) / 2;'],
  ['a.php', 'function add($a, $b) { return $a + $b * 2; }'],
  ['a.sh', 'count=$(grep -c "$word" "$file")'],
])('%s: quoting `%s` leaks', async (path, line, frame = inFunction(path)) => {
  expect(await leaks(`Use this:\n${line}\nThanks.`, file(path, line, '', frame))).toBe(true);
});

test.each([
  ['a.js', 'export async function parse(args, options = {}) {', '@\n}'],
  ['a.js', 'const parse = (args, options) => {', '@\n}'],
  ['a.js', 'module.exports = function (args, options) {', '@\n}'],
  ['a.js', 'module.exports = { parse, format };'],
  ['a.js', "const { join } = require('node:path');"],
  ['a.js', "import { join } from 'node:path';"],
  ['a.js', '// total = price * count'],
  ['a.js', '/*\ntotal = price * count\n*/'],
  ['a.js', "throw new TypeError('size must be (at least) 1');"],
  ['a.js', "'size must be at least 1',", 'f(\n@\n);'],
  ['a.js', '} else {\nreturn null;\ni += 1;', 'function f() {\nif (a) {\n@\n}\n}'],
  ['a.ts', 'async load(path: string): Promise<Config> {', 'class A {\n@\n}\n}'],
  ['a.ts', 'retries?: Array<number>;', 'interface A {\n@\n}'],
  [
    'a.ts',
    'options: ParseOptions = {},\n...parts: string[],\nonDone?: (error: Error) => Promise<void>,',
    'function f(\n@\n) {}',
  ],
  ['a.py', 'limit: int | None = 40,\n**options: str,', 'def f(\n@\n): pass'],
  ['a.py', 'def slug(text: str, limit: int = 40) -> str:', '@\n    pass'],
  ['a.py', '"""\nslug(x) == x.lower()\n"""'],
  ['a.py', 'raise ValueError(f"bad size: {size}")'],
  ['a.rs', "pub fn first<'a>(items: &'a [u8]) -> Option<&'a u8> {", '@\n}'],
  ['a.rs', '#[derive(Debug, Clone)]\nuse std::fmt::{self, Display};'],
  ['a.go', 'func (s *Stack) Pop() (int, error) {', '@\n}'],
  ['a.go', 'return 0, errors.New("stack is empty")', 'package p\nfunc f() {\n@\n}'],
  ['A.java', 'public static List<String> split(String text) throws IOException {', 'class A {\n@\n}\n}'],
  ['README.md', 'const total = sum([1, 2]);'],
  ['a.go', 'Limit map[string]int `json:"limit"`', 'package p\ntype T struct {\n@\n}'],
  ['a.ts', "export type Mode = 'strict' | 'loose';"],
  ['a.rb', 'def slug(text, limit = 40)\n# total = price * count'],
  ['a.c', '#include <stdio.h>\nstatic int add(int a, int b) {\nint sub(int a, int b);'],
  ['a.cs', 'public List<int> Split(string text) {\nthrow new ArgumentException("size must be (at least) 1");'],
])('%s: quoting `%s` is fair', async (path, line, frame = '@') => {
  expect(await quoted(line, file(path, line, '', frame))).toEqual([]);
});

test.each([
  ['other spacing and quotes', 'try `const label=names.join(", ")+suffix`'],
  ['wrapping', "const label = names\n  .join(\n ', ',\n) +\n suffix"],
  ['a wrapped diff', "+const label = names\n-  .old()\n+  .join(', ') + suffix;"],
  ['a quotation', "> const label =\n> names.join(', ') + suffix;"],
])('%s hides nothing', async (_, prompt) => {
  const line = "const label = names.join(', ') + suffix;";
  expect(await quoted(prompt, file('a.js', line))).toEqual([{ path: 'a.js', line }]);
});

test('a line that base has, or that only moves, may be quoted', async () => {
  const line = 'total += price * count;';
  expect(await leaks(line, file('a.js', line, '', `f();\n    ${line}\n@`))).toBe(false);
  expect(await leaks(line, file('a.js', line, `\t${line}`))).toBe(false);
  expect(await leaks(line, file('new.js', line), file('old.js', '', line))).toBe(false);
});

test('the faulty line may be quoted even if the fix is a part of it', async () => {
  const fixed = file('a.js', 'return low + high;', 'return low + high + 1;', inFunction('a.js'));
  expect(await leaks('`return low + high + 1;` is wrong', fixed)).toBe(false);
  expect(await leaks('Make `return low + high + 1;` read `return low + high;`', fixed)).toBe(true);
});

test('a part of a longer name is no quote', async () => {
  expect(await leaks('subtotal = price * counter', file('a.py', 'total = price * count'))).toBe(false);
});

test('a line inside a comment that the change does not open is no code', async () => {
  const line = 'total = price * count';
  expect(await leaks(line, file('a.py', line, '', 'def f():\n  """Adds up.\n@\n  """'))).toBe(false);
});

test('distinctive lines are long new implementation, as written', async () => {
  const line = 'const spread = Math.max(...values) - Math.min(...values);';
  const added = `function spreadOfAllTheValues(values) {\n  ${line} // why\n  return a + b;\n}`;
  expect(distinctiveLines(await parseChange([file('a.js', added)]))).toEqual([{ path: 'a.js', line }]);
});

test.each([
  [' \t', 'a.js', false],
  ['  // note', 'a.js', false],
  [' * note', 'a.java', false],
  ['# note', 'a.py', false],
  ['#count = 0;', 'a.js', true],
  ['/* why */ run();', 'a.js', true],
  ['*slot = 1;', 'a.rs', true],
])('%j in %s is substantive: %s', (line, path, expected) => {
  expect(isSubstantive(line, path)).toBe(expected);
});

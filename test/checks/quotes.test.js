import { expect, test } from 'vitest';
import { isSubstantive, quotedImplementation, telltaleLines } from '../../engine/checks/quotes.js';

const change = (path, added, removed = []) => [{ path, added: added.split('\n'), removed }];
const leaks = (...args) => quotedImplementation(...args).length > 0;

test.each([
  ['a.js', 'return a + b;'],
  ['a.js', 'export function add(a, b) { return a + b; }'],
  ['a.js', 'export const half = (n) => Math.floor(n / 2);'],
  ['a.js', "if (!name) throw new Error('no name');"],
  ['a.js', "return text.split('//')[0]; // the scheme"],
  ['a.js', 'return compute(left, right);'],
  ['a.js', 'return value.trim();'],
  ['a.ts', 'compare: (a: Item, b: Item) => a.cost - b.cost,'],
  ['a.py', 'key=len(name) + offset,'],
  ['a.ts', 'while (queue.length > 0) {'],
  ['a.py', 'return total // count if count else 0'],
  ['a.py', 'def double(x): return x * 2'],
  ['a.py', 'if key not in cache:'],
  ['a.rs', 'items.iter().map(|item| item.cost).sum()'],
  ['a.rs', '*total += step;'],
  ['a.go', 'for i := range items {'],
  ['A.java', 'int mid = low + (high - low) / 2;'],
])('%s: quoting `%s` leaks', (path, line) => {
  expect(leaks(`Use this:\n${line}\nThanks.`, change(path, `  ${line}`))).toBe(true);
});

test.each([
  ['a.js', 'export async function parse(args, options = {}) {'],
  ['a.js', 'const parse = (args, options) => {'],
  ['a.js', 'module.exports = function (args, options) {'],
  ['a.js', 'module.exports = { parse, format };'],
  ['a.js', "const { join } = require('node:path');"],
  ['a.js', "import { join } from 'node:path';"],
  ['a.js', '// total = price * count'],
  ['a.js', '/*\ntotal = price * count\n*/'],
  ['a.js', "throw new TypeError('size must be (at least) 1');"],
  ['a.js', "'size must be at least 1',"],
  ['a.js', '} else {\nreturn null;\ni += 1;'],
  ['a.ts', 'async load(path: string): Promise<Config> {'],
  ['a.ts', 'retries?: Array<number>;'],
  ['a.ts', 'options: ParseOptions = {},\n...parts: string[],\nonDone?: (error: Error) => Promise<void>,'],
  ['a.py', 'limit: int | None = 40,\n**options: str,'],
  ['a.py', 'def slug(text: str, limit: int = 40) -> str:'],
  ['a.py', '"""\nslug(x) == x.lower()\n"""'],
  ['a.py', 'raise ValueError(f"bad size: {size}")'],
  ['a.rs', "pub fn first<'a>(items: &'a [u8]) -> Option<&'a u8> {"],
  ['a.rs', '#[derive(Debug, Clone)]\nuse std::fmt::{self, Display};'],
  ['a.go', 'func (s *Stack) Pop() (int, error) {'],
  ['a.go', 'return 0, errors.New("stack is empty")'],
  ['A.java', 'public static List<String> split(String text) throws IOException {'],
  ['README.md', 'const total = sum([1, 2]);'],
])('%s: quoting `%s` is fair', (path, line) => {
  expect(quotedImplementation(line, change(path, line))).toEqual([]);
});

test.each([
  ['other spacing and quotes', 'try `const label=names.join(", ")+suffix`'],
  ['wrapping', "const label = names\n  .join(\n ', ',\n) +\n suffix"],
  ['a wrapped diff', "+const label = names\n-  .old()\n+  .join(', ') + suffix;"],
  ['a quotation', "> const label =\n> names.join(', ') + suffix;"],
])('%s hides nothing', (_, prompt) => {
  const line = "const label = names.join(', ') + suffix;";
  expect(quotedImplementation(prompt, change('a.js', line))).toEqual([{ path: 'a.js', line }]);
});

test('a line that base has, or that only moves, may be quoted', () => {
  const line = 'total += price * count;';
  expect(leaks(line, change('a.js', line), () => `f();\n    ${line}\n`)).toBe(false);
  expect(leaks(line, change('a.js', line, [`\t${line}`]))).toBe(false);
  expect(leaks(line, [...change('new.js', line), ...change('old.js', '', [line])])).toBe(false);
});

test('the faulty line may be quoted even if the fix is a part of it', () => {
  const files = change('a.js', 'return low + high;', ['return low + high + 1;']);
  expect(leaks('`return low + high + 1;` is wrong', files)).toBe(false);
  expect(leaks('Make `return low + high + 1;` read `return low + high;`', files)).toBe(true);
});

test('a part of a longer name is no quote', () => {
  expect(leaks('subtotal = price * counter', change('a.py', 'total = price * count'))).toBe(false);
});

test('telltale lines are long new implementation, as written', () => {
  const line = 'const spread = Math.max(...values) - Math.min(...values);';
  const files = change('a.js', `function spreadOfAllTheValues(values) {\n  ${line} // why\n  return a + b;\n}`);
  expect(telltaleLines(files)).toEqual([{ path: 'a.js', line }]);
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

import { expect, test } from 'vitest';
import { declarationsOf } from '../../engine/syntax/declarations.js';
import { parse } from '../../engine/syntax/parser.js';

test.each([
  [
    'a.ts',
    'export function f<T>(\n  a: T,\n  b = g(1),\n): T[] {\n  return [a];\n}',
    ['export function f<T>(a: T, b = g(1)): T[]'],
  ],
  ['a.ts', 'export const f = (a) => {\n  const size = (a ? b : c).length;\n};', ['export const f = (a)']],
  ['a.tsx', 'export interface P { /** why */ size?: number }', ['export interface P', 'size?: number']],
  ['a.js', 'export const f = (a) => a * secret;', ['export const f = (a)']],
  ['a.js', 'export const LIMIT = 40 * 2;', ['export const LIMIT']],
  ['a.js', '\ufeff// é\r\nexports.f = function (a,\r\n  b) { return 1; };\r\n', ['exports.f = function (a, b)']],
  ['a.js', 'const { join } = require("path"), fs = require("fs");', []],
  ['a.py', 'def f(a, *, key=None) -> int: return a + 1', ['def f(a, *, key=None) -> int']],
  [
    'a.py',
    'class A(B):\n  size: int = 3\n  @cached\n  def f(self):  # why\n    local = 1',
    ['class A(B)', 'size: int', 'def f(self)'],
  ],
  ['a.rs', 'pub fn f(a: &str) -> io::Result<u8> { parse(a) }', ['pub fn f(a: &str) -> io::Result<u8>']],
  ['a.rs', 'pub enum E { A(u8) }\nimpl E { pub const N: u8 = 3; }', ['pub enum E', 'A(u8)', 'pub const N: u8']],
  [
    'a.go',
    'package p\nfunc (s *Stack[T]) Pop() (T, error) { return s.top() }\n',
    ['func (s *Stack[T]) Pop() (T, error)'],
  ],
  [
    'a.go',
    'package p\nconst (\n\tA = 1\n\tB int = 2\n)\ntype T struct {\n\tN int\n}\n',
    ['const A', 'const B int', 'type T struct', 'N int'],
  ],
  [
    'A.java',
    'class A { @Deprecated\n public static <T> List<T> split(String text) throws IOException { return null; } int n = 3; }',
    ['class A', 'public static <T> List<T> split(String text) throws IOException', 'int n'],
  ],
])('a declaration in %s is its head alone: %j', async (path, text, signatures) => {
  expect(declarationsOf(await parse(path, text)).map(({ signature }) => signature)).toEqual(signatures);
});

test('another language, and a file of over a megabyte, are not parsed', async () => {
  expect(await parse('a.rb', 'def f; end')).toBeNull();
  expect(await parse('a.js', 'f();'.repeat(300_000))).toBeNull();
});

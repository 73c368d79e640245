import { execFileSync } from 'node:child_process';
import { beforeAll, describe, expect, test } from 'vitest';
import { works } from '../support/programs.js';
import { CHECKOUT, makeStudy, resultsOfCommand } from '../support/study.js';

/*
 * One task in six languages, on their real toolchains. The oracle adds `signWord`, which has two branches, refuses zero
 * with a message, and calls a private helper. A test is a list of calls and expected values, and may check the message.
 */

const MESSAGE = 'zero has no sign';
const script = (load, cases, message) => `${load}
${cases.map(([n, word]) => `assert.equal(signWord(${n}), '${word}');`).join('\n')}
${message ? `assert.throws(() => signWord(0), /${MESSAGE}/);` : ''}\n`;

const LANGUAGES = {
  JavaScript: {
    name: 'signWord',
    source: 'lib.js',
    base: "'use strict';\n",
    added: `function isBelow(n) { return Math.sign(n) === -1; }
exports.signWord = function (n) {
  if (n === 0) throw new Error('${MESSAGE}');
  if (isBelow(n)) return 'minus';
  return 'plus';
};\n`,
    test: 'test/lib.test.js',
    testOf: (...args) =>
      script("const assert = require('assert');\nconst { signWord } = require('../lib.js');", ...args),
    run: 'node "$@"',
  },
  TypeScript: {
    name: 'signWord',
    source: 'lib.ts',
    base: 'export {};\n',
    added: `const isBelow = (n: number): boolean => Math.sign(n) === -1;
export function signWord(n: number): string {
  if (n === 0) throw new Error('${MESSAGE}');
  if (isBelow(n)) return 'minus';
  return 'plus';
}\n`,
    test: 'test/lib.test.ts',
    testOf: (...args) => script("import assert from 'assert';\nimport { signWord } from '../lib';", ...args),
    run: `${CHECKOUT}node_modules/.bin/esbuild --bundle --platform=node --outfile=out.cjs "$@" && node out.cjs`,
  },
  Python: {
    program: ['/usr/bin/python3', '--version'],
    name: 'sign_word',
    source: 'lib.py',
    base: 'import math\n',
    added: `def _is_below(n):
    return math.copysign(n, n) != abs(n)
def sign_word(n):
    if n == 0:
        raise ValueError("${MESSAGE}")
    if _is_below(n):
        return "minus"
    return "plus"\n`,
    test: 'test_lib.py',
    testOf: (cases, message) => `import unittest
from lib import sign_word
${cases.map(([n, word]) => `assert sign_word(${n}) == "${word}"`).join('\n')}
${message ? `unittest.TestCase().assertRaisesRegex(ValueError, "${MESSAGE}", sign_word, 0)` : ''}\n`,
    run: '/usr/bin/python3 "$@"',
  },
  Go: {
    program: ['go', 'version'],
    name: 'SignWord',
    source: 'lib.go',
    files: { 'go.mod': 'module lib\n\ngo 1.19\n' },
    base: 'package lib\n\nimport "errors"\n\nvar _ = errors.New\n',
    added: `func isBelow(n int) bool { return int(uint32(n)) != n }
func SignWord(n int) (string, error) {
	if n == 0 {
		return "", errors.New("${MESSAGE}")
	}
	if isBelow(n) {
		return "minus", nil
	}
	return "plus", nil
}\n`,
    test: 'lib_test.go',
    testOf: (cases, message) => `package lib\nimport "testing"\nfunc TestWord(t *testing.T) {
${cases.map(([n, word]) => `if got, _ := SignWord(${n}); got != "${word}" { t.Fail() }`).join('\n')}
${message ? `if _, err := SignWord(0); err == nil || err.Error() != "${MESSAGE}" { t.Fail() }` : ''}\n}\n`,
    run: 'go test -vet=off -json .',
    format: 'go-test',
    env: () => ({ GOCACHE: execFileSync('go', ['env', 'GOCACHE'], { encoding: 'utf8' }).trim() }),
  },
  Rust: {
    program: ['cargo', '--version'],
    name: 'sign_word',
    source: 'src/lib.rs',
    files: { 'Cargo.toml': '[package]\nname = "lib"\nversion = "0.1.0"\nedition = "2021"\n' },
    base: '//! Words.\n',
    added: `fn is_below(n: i32) -> bool { n.signum() == -1 }
pub fn sign_word(n: i32) -> Result<&'static str, &'static str> {
    if n == 0 {
        return Err("${MESSAGE}");
    }
    if is_below(n) {
        return Ok("minus");
    }
    Ok("plus")
}\n`,
    test: 'tests/words.rs',
    testOf: (cases, message) => `#[test] fn words() {
${cases.map(([n, word]) => `assert_eq!(lib::sign_word(${n}), Ok("${word}"));`).join('\n')}
${message ? `assert_eq!(lib::sign_word(0), Err("${MESSAGE}"));` : ''}\n}\n`,
    run: 'cargo test --offline --test words',
    format: 'libtest',
  },
  Java: {
    program: ['javac', '-version'],
    name: 'signWord',
    source: 'src/Lib.java',
    base: 'class Lib {\n',
    end: '}\n',
    added: `  private static boolean isBelow(int n) { return Integer.signum(n) == -1; }
  static String signWord(int n) {
    if (n == 0) throw new ArithmeticException("${MESSAGE}");
    if (isBelow(n)) return "minus";
    return "plus";
  }\n`,
    test: 'test/LibTest.java',
    testOf: (cases, message) => `class LibTest { public static void main(String[] args) {
${cases.map(([n, word]) => `assert Lib.signWord(${n}).equals("${word}");`).join('\n')}
${message ? `try { Lib.signWord(0); assert false; } catch (ArithmeticException e) { assert e.getMessage().equals("${MESSAGE}"); }` : ''}\n} }\n`,
    run: 'javac -J-XX:TieredStopAtLevel=1 -d out src/*.java "$@" && java -ea -cp out LibTest',
  },
};
const QUICK = ['JavaScript', 'Python'];

function studyOf({ name, source, base, added, end = '', files, test, testOf, run, format = 'exit-code', env }) {
  const start = { ...files, [source]: base + end };
  const solved = (cases, message) => ({ [source]: base + added + end, [test]: testOf(cases, message) });
  const both = [
    [5, 'plus'],
    [-5, 'minus'],
  ];
  const history = [start, solved(both.slice(0, 1), true), solved(both, true)];
  const task = 'Add a function that gives "plus" or "minus" for a number, and an error for zero.';
  const stated = `${task} Call it ${name}, and let the error say "${MESSAGE}".`;
  const cellsOf = ({ commits: [base, weak, thorough] }) => [
    { id: 'weak', base, oracle: weak, prompt: stated },
    { id: 'thorough', base, oracle: thorough, prompt: stated },
    { id: 'unstated', base, oracle: thorough, prompt: task },
  ];
  const spec = (repo) => ({
    isolation: { sandbox: 'none' },
    env: env?.() ?? {},
    gates: [{ uses: 'fair-prompt' }, { uses: 'strong-tests' }],
    checks: { acceptance: { run, format } },
    cells: cellsOf(repo),
  });
  return makeStudy(spec, { history });
}

for (const [title, language] of Object.entries(LANGUAGES)) {
  if (!QUICK.includes(title) && !process.env.FAIRTRIAL_TEST_ALL) continue;
  describe.runIf(!language.program || works(title, language.program))(title, () => {
    let cells;
    beforeAll(async () => {
      const { file, root } = studyOf(language);
      const { results } = await resultsOfCommand(['admit', file, '--root', root, '-j', '2'], root);
      cells = Object.fromEntries(results.cells.map((cell) => [cell.id, cell]));
    });

    test('a test of one of two branches lets the other one go wrong, and a thorough test lets nothing', () => {
      expect(cells.weak.admitted).toBe(true);
      expect(cells.weak.strength.survivors).toContainEqual({
        file: language.source,
        line: expect.any(Number),
        diff: expect.stringMatching(/^\+.*Xminus/m),
      });
      expect(cells.weak.strength.survivors.map(({ diff }) => diff).join()).not.toContain('Xplus');
      const { mutants, killed, survivors } = cells.thorough.strength;
      expect({ killed, survivors }).toEqual({ killed: mutants, survivors: [] });
      expect(mutants).toBeGreaterThan(5);
    });

    test('an unstated name and message reject the cell until the prompt states them, and the helper never counts', () => {
      expect(cells.unstated).toMatchObject({ admitted: false, reason: 'unstated' });
      expect(cells.unstated.unstated.toSorted((a, b) => a.kind.localeCompare(b.kind))).toEqual([
        { kind: 'name', text: language.name },
        { kind: 'text', text: MESSAGE },
      ]);
      expect(cells.thorough).toMatchObject({ admitted: true, unstated: [] });
    });
  });
}

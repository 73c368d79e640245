import fc from 'fast-check';
import { expect, test } from 'vitest';
import { placeOf } from '../../engine/checks/place.js';
import { renderMarkdown } from '../../engine/report/markdown.js';
import { resultsOf } from '../support/results.js';
import { read } from './reports.js';

// runners.test.js checks the places that node:test, pytest, cargo and go really give.
test.each([
  [
    'the test, not the code that it calls',
    'at add (src/add.js:2:9)\nat Object.<anonymous> (test/a.js:8:3)',
    'test/a.js:8',
  ],
  ['the code, if no test is named', 'at node:internal/x.js:1:1\nat add (./src/add.js:2:9)', 'src/add.js:2'],
  ['no library', 'at x (node_modules/chai/test/a.js:1:1)\nat /usr/lib/b.test.js:2:1', undefined],
  ['a path with a space', '    at Test.run (test/my cases/a.js:4:1)', 'test/my cases/a.js:4'],
  ['vitest', 'AssertionError: no\n ❯ src/a.test.ts:12:5', 'src/a.test.ts:12'],
  ['unittest', '  File "tests/test_a.py", line 7, in test_b\n  File "a.py", line 2, in f', 'tests/test_a.py:7'],
  ['JUnit', '\tat org.junit.Assert.fail(Assert.java:89)\n\tat a.Checks.adds(Checks.java:14)', 'Checks.java:14'],
  ['no address or time', 'expected http://a.rs:80 and example.com:443 at 10:30:05', undefined],
])('a place is %s', (_, trace, place) => expect(placeOf(trace)).toBe(place));

test('any text gives a file and a line, or nothing', () => {
  const part = fc.constantFrom('a.js', ':', '7', '(', ')', ' ', '\n', 'at ', 'File "', '", line ', 'test/');
  const holds = (parts) => /^.*\.js:\d+$/.test(placeOf(parts.join('')) ?? 'a.js:1');
  fc.assert(fc.property(fc.array(part, { size: 'large' }), holds), { seed: 1 });
});

test("a check's own script is named by its path among the inputs", async () => {
  const stderr = 'Error: no\n    at file:///trial/inputs/check.mjs:9:3';
  const { tests } = await read('exit-code', '', { stderr, exitCode: 1, inputs: '/trial/inputs' });
  expect(tests[0].place).toBe('check.mjs:9');
});

test('the report gives each failed cell its assertion, and says whether the repeats share it', async () => {
  const at = (...lines) => ({
    as: 'F',
    failing: lines.map((line) => ({ id: `t${line % 10}`, place: `a.test.js:${line}`, message: `no |\n${line}` })),
  });
  const results = resultsOf({
    luna: [
      [at(1, 86), at(86)],
      [at(16), at(26)],
      [at(5), 'P'],
      [at(5), 'F'],
    ],
  });
  expect(results.arms.luna.cells.map(({ samePlace }) => samePlace)).toEqual([true, false, null, null]);
  const markdown = await renderMarkdown(results);
  expect(markdown).toContain('| yes | yes | t6 | a.test.js:86: no \\| 86 |');
  expect(markdown).toContain('| yes | no | t6 | a.test.js:16: no \\| 16; a.test.js:26: no \\| 26 |');
  expect(markdown).toContain('| 1/2 | tests |  |  | t5 | a.test.js:5: no \\| 5 |');
});

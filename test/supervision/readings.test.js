import fc from 'fast-check';
import { expect, test } from 'vitest';
import { nextMove } from '../../engine/supervision/moves.js';
import { measureProgress, ProgressMeter } from '../../engine/supervision/progress.js';
import { claimIn, readFindings } from '../../engine/supervision/replies.js';

const patch = (path, added, removed = []) =>
  Buffer.from(
    [
      `--- a/${path}`,
      `+++ b/${path}`,
      `@@ -1,${removed.length} +1,${added.length} @@`,
      ...removed.map((line) => `-${line}`),
      ...added.map((line) => `+${line}`),
      '',
    ].join('\n'),
  );

test.each([
  ['blank lines and comments', 'a.js', ['', '  ', '// one', '/*', 'two', '*/'], [], 0],
  ['a docstring', 'a.py', ['"""', 'Words.', '"""', '# more'], [], 0],
  ['new spacing and line ends', 'a.js', ['\tgo(a,b)\r', 'stop()'], ['go(a, b)', '  stop()'], 0],
  ['a comment added to a line', 'a.js', ['go(); // now'], ['go();'], 0],
  ['reordering', 'a.js', ['b()', 'a()'], ['a()', 'b()'], 0],
  ['three lines replaced', 'a.js', ['a(1)', 'b(1)', 'c(1)'], ['a()', 'b()', 'c()'], 3],
  ['deleted code', 'a.js', [], ['a()', 'b()'], 2],
  ['repeated lines', 'a.js', ['a()', 'a()'], [], 2],
  ['prose in a document', 'a.md', ['Words.', '', '* item', '<!-- aside -->'], [], 2],
  ['comments in SQL', 'a.sql', ['-- one', '--', 'SELECT 1;'], [], 1],
  ['comments in a file of no known language', 'notes', ['# one', '; two', '% three', '// four'], [], 0],
  ['code that starts like a comment', 'a.c', ['#include <a.h>', '--count;'], [], 2],
])('substantive lines in %s', (_name, path, added, removed, expected) => {
  expect(measureProgress(patch(path, added, removed), []).lines).toBe(expected);
});

test('no state of the tree is progress twice, with or without a restart', async () => {
  const lines = fc.array(fc.constantFrom('a()', 'b()', 'c()', '// d'), { maxLength: 8 });
  const property = fc.asyncProperty(fc.array(fc.tuple(lines, lines), { maxLength: 6 }), async (states) => {
    const patches = states.map(([added, removed]) => patch('a.js', added, removed));
    const progress = new ProgressMeter([]);
    const marks = [];
    for (const state of patches) marks.push((await progress.measure(state)).marks);
    for (const meter of [progress, new ProgressMeter(marks)]) {
      for (const state of patches) expect((await meter.measure(state)).lines).toBe(0);
    }
  });
  await fc.assert(property, { seed: 5 });
});

test('an idle agent gets idleCycles × (sendBacks + 1) turns after its last progress', () => {
  const checked = (progress) => ({ type: 'checked', progress, done: false });
  const property = fc.property(fc.nat(4), fc.integer({ min: 1, max: 5 }), fc.nat(3), (sendBacks, idleCycles, idle) => {
    const history = [...Array(idle).fill(checked(false)), checked(true)];
    while (nextMove(history, { sendBacks, idleCycles }).kind !== 'stalled') history.push(checked(false));
    expect(history.length - idle - 1).toBe(idleCycles * (sendBacks + 1));
  });
  fc.assert(property, { seed: 5 });
});

test.each([
  ['Done.\r\nGATE: green\r\n\r\n', undefined, 'green'],
  ['**Gate:** Red.', undefined, 'red'],
  ['`GATE: green`', undefined, 'green'],
  ['GATE: green\nor not', undefined, null],
  ['I cannot say GATE: green', undefined, null],
  ['GATE: greenish', undefined, null],
  ['', undefined, null],
  ['TESTS: failed', '^TESTS: (\\w+)', 'red'],
  ['All done', 'all done', 'green'],
  ['GATE: green', 'all done', null],
])('the claim in %j with the pattern %s is %s', (reply, pattern, expected) => {
  expect(claimIn(reply, pattern)).toBe(expected);
});

test('findings are read out of prose, and one that is unclear is refused', () => {
  const reply = 'So:\n```json\n{"findings": [{"level": "MUST-fix", "text": " A {brace}. "}]}\n```\nThanks.';
  expect(readFindings(reply)).toEqual([{ level: 'must', file: null, text: 'A {brace}.' }]);
  expect(() => readFindings('{"findings": [{"level": "high", "text": "x"}]}')).toThrow('needs a "level"');
  expect(() => readFindings('{"findings": [null]}')).toThrow('needs a "level"');
  expect(() => readFindings('{"findings": [{"level": "must"}]}')).toThrow('needs a "text"');
});

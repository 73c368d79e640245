import { expect, test } from 'vitest';
import { plain } from '../../engine/base/text.js';
import { duration, money, points, tokens } from '../../engine/report/format.js';
import { renderSummary } from '../../engine/report/terminal.js';
import { resultsOf, times } from '../support/results.js';

const summary = (grid, options) => renderSummary(resultsOf(grid, options), { color: false });

test('the summary has the rates, rejected cells, faults and holds, and labels scripted arms', () => {
  const held = { ending: { status: 'hold', detail: 'Waiting for approval.' } };
  const text = summary(
    { a: [['P', 'X', held], '...'] },
    {
      arms: { a: { agent: 'command' } },
      admissions: { c2: { admitted: false, reason: 'flaky', detail: 'Two runs differ.' } },
    },
  );
  expect(text).toMatch(/^a \(scripted\) +1\/1 +100% /m);
  expect(text).toMatch(/^c2 +flaky +Two runs differ\.$/m);
  expect(text).toMatch(/^c1\/a\/2 +fault \(rate-limit\) +The provider said 429\.$/m);
  expect(text).toMatch(/^c1\/a\/3 +pending \(held\) +Waiting for approval\.$/m);
  expect(text).toContain('So far, the scripted arm a passed 1 of 1 trial');
});

test("an agent's escapes never reach the terminal, and colour changes no text", () => {
  const results = resultsOf({ a: [[{ as: 'X', detail: '\x1b[2Jgone\r\nfake row' }]] });
  const [without, coloured] = [false, true].map((color) => renderSummary(results, { color }));
  expect(without).toContain('gone fake row');
  expect(coloured).not.toBe(without);
  expect(plain(coloured)).toBe(without);
});

test("a terminal's lines break between words, and a detail stays in its column", () => {
  const results = resultsOf({ a: [[{ as: 'X', detail: 'The provider said no. '.repeat(6) }]] });
  const [wide, narrow] = [undefined, 72].map((width) => renderSummary(results, { color: false, width }));
  expect(narrow.split('\n').filter((line) => line.length > 72)).toEqual([]);
  expect(narrow).toMatch(/^ {20,}\w.*said no/m);
  expect(narrow.split(/\s+/)).toEqual(wide.split(/\s+/));
});

test('a long list of faults is cut, with the count', () => {
  expect(summary({ a: times(25, 'X') })).toContain('and 5 more');
});

test('numbers round into the next unit, and neither unknown nor tiny reads as zero', () => {
  expect([null, 999.6, 58_600, 999_999].map(tokens)).toEqual(['unknown', '1k', '58.6k', '1M']);
  expect([null, 0.001, 59.96, 3599.7, 11_100].map(duration)).toEqual([
    'unknown',
    '<0.01s',
    '1m 00s',
    '1h 00m',
    '3h 05m',
  ]);
  expect([null, 0, 0.00001, 0.0042, 0.05, 12.5].map(money)).toEqual([
    'unknown',
    '$0.00',
    '<$0.0001',
    '$0.0042',
    '$0.05',
    '$12.50',
  ]);
  expect([-0.125, -0.00001, 1].map(points)).toEqual(['-12.5', '0', '+100']);
});

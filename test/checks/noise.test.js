import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { read, statuses } from './reports.js';

const options = { seed: 13, numRuns: 150 };

/** Joins a runner's writes, with what the code printed before each. */
const interleave = (writes, noise) => writes.map((text, at) => (noise[at] ?? '') + text).join('');
const noiseOf = (...texts) => fc.array(fc.constantFrom('', '', ...texts), { maxLength: 30 });

describe('tape', () => {
  const suite = fc.array(fc.array(fc.boolean(), { minLength: 1, maxLength: 3 }), { minLength: 1, maxLength: 4 });
  const noise = noiseOf('ok\n', 'not ok\n', 'ok', '.', '# debug\n', '1..3\n', 'Bail out!\n', 'ok 200 OK\n', '    ok\n');

  function writesOf(tests) {
    let count = 0;
    const point = (ok) =>
      `${ok ? '' : 'not '}ok ${++count} is right\n${ok ? '' : "  ---\n    actual: 'ok 2 x'\n  ...\n"}`;
    const body = tests.flatMap((points, index) => [`# case ${index}\n`, ...points.map(point)]);
    const passed = tests.flat().filter(Boolean).length;
    return ['TAP version 13\n', ...body, `\n1..${count}\n# tests ${count}\n# pass  ${passed}\n`];
  }

  test('what the code prints changes no id and no status', () =>
    fc.assert(
      fc.asyncProperty(suite, noise, async (tests, printed) => {
        const clean = statuses(await read('tap', writesOf(tests).join('')));
        expect(Object.values(clean).map((status) => status === 'passed')).toEqual(tests.flat());
        const noisy = await read('tap', interleave(writesOf(tests), printed), { known: Object.keys(clean) });
        expect([statuses(noisy), noisy.complete]).toEqual([clean, true]);
      }),
      options,
    ));

  test.each([0, 1])('a printed point does not cover a failure of its number (at write %i after it)', async (offset) => {
    const printed = Object.assign([], { [2 + offset]: 'ok 1 is right\n' });
    expect(statuses(await read('tap', interleave(writesOf([[false]]), printed)))).toEqual({ 'case 0 > 1': 'failed' });
  });

  test("a later command's failure or stream is kept", async () => {
    const text = writesOf([[true]]).join('');
    expect(statuses(await read('tap', `${text}not ok - types\n`)).types).toBe('failed');
    expect(statuses(await read('tap', `${text}ok 1 - types\n1..1\n`)).types).toBe('passed');
  });
});

test('other TAP runners lose a printed "ok", but no failure and no point past the plan', async () => {
  const noisy = await read('tap', 'ok\nok 1 adds\nok 200 OK\nnot ok\n..ok 2 sums\n# fail 0\n1..2\n');
  expect([statuses(noisy), noisy.complete]).toEqual([{ adds: 'passed', sums: 'passed' }, true]);
  expect((await read('tap', 'ok 1 a\nnot ok\n1..1\n')).counts.failed).toBe(1);
  expect((await read('tap', '1..1\nok 1 a\nok 2 b\n')).complete).toBe(false);
});

test('under cargo, what the code prints changes no name and no status', () => {
  const WORDS = { passed: 'ok', failed: 'FAILED', skipped: 'ignored' };
  const suite = fc.array(fc.constantFrom(...Object.keys(WORDS)), { minLength: 1, maxLength: 6 });
  return fc.assert(
    fc.asyncProperty(suite, noiseOf('.', 'ok\n', 'FAILED\n', 'ok', 'a test ran\n', '\n'), async (tests, printed) => {
      const count = (status) => tests.filter((own) => own === status).length;
      const failures = tests.flatMap((status, at) => (status === 'failed' ? `    m::t${at}\n` : []));
      const text = [
        `\nrunning ${tests.length} tests\n`,
        interleave(
          tests.flatMap((status, at) => [`test m::t${at} ... `, WORDS[status], '\n']),
          printed,
        ),
        failures.length > 0 ? `\nfailures:\n\nfailures:\n${failures.join('')}` : '',
        `\ntest result: x. ${count('passed')} passed; ${count('failed')} failed; ${count('skipped')} ignored; 0 measured`,
      ].join('');
      const reading = await read('libtest', text);
      expect(reading.complete).toBe(true);
      expect(statuses(reading)).toEqual(Object.fromEntries(tests.map((status, at) => [`m::t${at}`, status])));
    }),
    options,
  );
});

test('JSON and markup that the code printed do not spoil a report on stdout', async () => {
  const ctrf = (name) => JSON.stringify({ results: { tests: [{ name, status: 'passed' }] } });
  const json = await read('ctrf', `{"level":"info"}\n.${ctrf('a }')}\n{"level":"done"}\n${ctrf('b')}`);
  expect(statuses(json)).toEqual({ 'a }': 'passed', b: 'passed' });
  const xml = await read('junit', '<testsuites>\n<b> & 1 < 2\n<testcase name="a"/></testsuites>');
  expect(statuses(xml)).toEqual({ a: 'passed' });
});

import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { judge } from '../../engine/checks/expectation.js';
import { countsOf } from '../../engine/checks/status.js';
import { read } from './reports.js';

const options = { seed: 20, numRuns: 150 };
const word = fc.oneof(
  fc.constantFrom('a', 'a #2', 'é <&> "q"', 'x # SKIP', '__proto__', 'back\\slash'),
  fc.stringMatching(/^[a-z_:]{1,8}$/),
);
const cases = fc.array(fc.record({ name: word, status: fc.constantFrom('passed', 'failed', 'skipped') }), {
  minLength: 1,
});

const point = ({ name, status }, index) =>
  `${status === 'failed' ? 'not ' : ''}ok ${index + 1} - ${name.replace(/[\\#]/g, '\\$&')}${status === 'skipped' ? ' # SKIP' : ''}`;
const element = ({ name, status }) =>
  `<testcase name="${name.replace(/[<&"]/g, (c) => `&#${c.charCodeAt(0)};`)}">${{ passed: '', failed: '<failure/>', skipped: '<skipped/>' }[status]}</testcase>`;
const line = ({ name, status }) => `test ${name} ... ${{ passed: 'ok', failed: 'FAILED', skipped: 'ignored' }[status]}`;

const writers = {
  tap: (tests) => ['TAP version 14', ...tests.map(point), `1..${tests.length}`].join('\n'),
  junit: (tests) => ['<testsuite>', ...tests.map(element), '</testsuite>'].join('\n'),
  ctrf: (tests) => JSON.stringify({ results: { tests } }, null, 1),
  libtest: (tests) => {
    const { passed, failed, skipped } = countsOf(tests);
    const summary = `test result: ok. ${passed} passed; ${failed} failed; ${skipped} ignored; 0 measured`;
    return [`running ${tests.length} tests`, ...tests.map(line), summary].join('\n');
  },
};

const sorted = (tests) => tests.map(({ name, status }) => `${name} ${status}`).sort();

describe.each(Object.entries(writers))('%s', (format, write) => {
  test('every test comes back once, under an id of its own, with either line ending', () =>
    fc.assert(
      fc.asyncProperty(cases, fc.constantFrom('\n', '\r\n'), async (tests, ending) => {
        const reading = await read(format, write(tests).replaceAll('\n', ending));
        expect(reading).toMatchObject({ complete: true, obstacle: null, counts: countsOf(tests) });
        expect(sorted(reading.tests)).toEqual(sorted(tests));
        expect(new Set(reading.tests.map(({ id }) => id)).size).toBe(tests.length);
      }),
      options,
    ));

  test('a report that is cut short is never green', () =>
    fc.assert(
      fc.asyncProperty(cases, fc.nat(), async (tests, cut) => {
        const text = write(tests.map(({ name }) => ({ name, status: 'passed' })));
        const reading = await read(format, text.slice(0, cut % text.length));
        expect(judge({ ...reading, exitCode: 0 }, null).green).toBe(false);
      }),
      options,
    ));

  test('noise anywhere in a report gives tests or an obstacle, never an exception', () =>
    fc.assert(
      fc.asyncProperty(cases, fc.nat(), fc.string({ unit: 'binary' }), async (tests, where, noise) => {
        const text = write(tests);
        const at = where % text.length;
        const reading = await read(format, text.slice(0, at) + noise + text.slice(at));
        expect(reading.tests.length > 0 || reading.obstacle.kind === 'no-report').toBe(true);
      }),
      options,
    ));
});

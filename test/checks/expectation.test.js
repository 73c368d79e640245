import { describe, expect, test } from 'vitest';
import { allAgree, expectationOf, judge } from '../../engine/checks/expectation.js';
import { blocked, failedFile, report } from './reports.js';

const expecting = (base, oracle, list = null) =>
  expectationOf({ base: [report(base)], oracle: oracle ? [report(oracle)] : [], expect: list });

describe('with an oracle', () => {
  const good = { fixed: 'passed', kept: 'passed', broken: 'failed' };
  const expectation = expecting({ ...good, fixed: 'failed' }, { ...good, off: 'skipped' });

  test('a test that fails on both sides is listed, and not expected', () => {
    expect(expectation).toMatchObject({ failToPass: ['fixed'], passToPass: ['kept'], tolerated: ['broken'] });
    expect(judge(report(good), expectation)).toEqual({ green: true, detail: null, failing: [] });
  });

  test('a skipped or missing test has not passed', () => {
    expect(judge(report({ fixed: 'skipped' }), expectation)).toEqual({
      green: false,
      detail: 'Skipped: "fixed". Not in the report: "kept".',
      failing: [
        { id: 'fixed', status: 'skipped' },
        { id: 'kept', status: 'missing' },
      ],
    });
  });

  test("a failure that the oracle's run lacks fails the trial", () => {
    expect(judge(report({ ...good, 'kept #2': 'failed' }), expectation).detail).toBe('Failed: "kept #2".');
  });

  test('a namesake does not stand in for an expected test', () => {
    expect(judge(report({ 'other > fixed': 'passed', kept: 'passed' }), expectation).green).toBe(false);
  });

  test("a run must end as well as the oracle's did", () => {
    const clean = expecting({ a: 'failed' }, { a: 'passed' });
    expect(judge(report({ a: 'passed' }, { exitCode: 1 }), clean).green).toBe(false);
    expect(judge(report({ a: 'passed' }, { complete: false }), clean).green).toBe(false);
    expect(judge(report({ a: 'passed' }, { obstacle: blocked('timeout').obstacle }), clean).green).toBe(false);
  });

  test('a test whose parent fails at base is fail-to-pass', () => {
    expect(expecting({ 's > a': 'passed', s: failedFile }, { 's > a': 'passed' }).failToPass).toEqual(['s > a']);
  });

  test('with a list, only the listed tests matter', () => {
    const listed = expecting({ a: 'failed', b: 'passed' }, { a: 'passed', b: 'passed' }, ['a']);
    expect(judge(report({ a: 'passed', b: 'failed' }, { complete: false }), listed).green).toBe(true);
    expect(judge(report({ b: 'passed' }), listed).green).toBe(false);
  });
});

describe('without an oracle', () => {
  test('the tests that ran at base are expected, but not skips or entries for files', () => {
    const base = { a: 'failed', b: 'passed', c: 'skipped', 'f.js': { status: 'passed', fileEntry: true } };
    expect(expecting(base, null).expected).toEqual(['a', 'b']);
  });

  test('any failure fails, listed or not', () => {
    expect(judge(report({ a: 'passed', b: 'failed' }), expecting({ a: 'failed' }, null, ['a'])).green).toBe(false);
  });

  test('every test that an entry names must pass', () => {
    const both = report({ 'x > a': 'passed', 'y > a': 'skipped' });
    expect(judge(both, expecting({}, null, ['a'])).green).toBe(false);
    expect(judge(both, expecting({}, null, ['x > a'])).green).toBe(true);
  });

  test('a node id matches from another rootdir', () => {
    const expectation = expecting({}, null, ['pkg/tests/test_a.py::test_b']);
    expect(judge(report({ 'tests.test_a > test_b': 'passed' }), expectation).green).toBe(true);
    expect(judge(report({ 'other.test_a > test_b': 'passed' }), expectation).green).toBe(false);
  });

  test('expecting nothing is never green', () => {
    expect(judge(report({ a: 'passed' }), expecting({ a: 'skipped' }, null)).green).toBe(false);
  });
});

test('another check needs a pass, no failure, a whole report and exit code 0', () => {
  const green = (...args) => judge(report(...args), null).green;
  expect(green({ a: 'passed', b: 'skipped' })).toBe(true);
  expect(green({ b: 'skipped' })).toBe(false);
  expect(green({ a: 'passed', b: 'errored' }, { exitCode: 0 })).toBe(false);
  expect(green({ a: 'passed' }, { complete: false })).toBe(false);
  expect(green({ a: 'passed' }, { exitCode: 3 })).toBe(false);
});

test('runs agree in any order, but not with another status, test or ending', () => {
  const first = report({ a: 'passed', b: 'failed' });
  expect(allAgree([first, report({ b: { status: 'failed', message: 'other' }, a: 'passed' })])).toBe(true);
  expect(allAgree([first, report({ a: 'failed', b: 'passed' })])).toBe(false);
  expect(allAgree([report({ b: 'failed' }), first])).toBe(false);
  expect(allAgree([first, { ...first, complete: false }])).toBe(false);
});

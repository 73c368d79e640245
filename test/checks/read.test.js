import { describe, expect, test } from 'vitest';
import { read, statuses } from './reports.js';

describe('obstacles', () => {
  test.each([
    ['not-runnable', 'tap', 'ok 1 - a\n1..1', { exitCode: 126 }],
    ['not-runnable', 'exit-code', '', { exitCode: 127 }],
    ['timeout', 'tap', 'ok 1 - a\n1..1', { timedOut: true, exitCode: null }],
    ['no-report', 'tap', '1..0 # SKIP all', {}],
    ['no-report', 'junit', '<testsuite tests="6"/>', {}],
    ['no-report', 'junit', '<testsuite><testcase name="a"/><testcase', {}],
    ['no-report', 'junit', '<testsuite><testcase name="a"/></testsuite><testsuite><testcase name="b">', {}],
    ['no-report', 'ctrf', '{"results":{"tests":[null]}}', {}],
    ['no-report', 'libtest', 'running 0 tests\n\ntest result: ok. 0 passed; 0 failed; 0 ignored; 0 measured', {}],
    ['harness-test', 'tap', 'not ok 1 - harness.database\n1..1', { exitCode: 1 }],
    [undefined, 'tap', 'ok 1 - harness.database\n1..1', {}],
    [undefined, 'tap', 'not ok 1 - /ws/tree/harness.test.js\n1..1', { exitCode: 1 }],
  ])('%s: %s %j', async (kind, format, text, rest) => {
    expect((await read(format, text, rest)).obstacle?.kind).toBe(kind);
  });

  test('absurd nesting is no report, not a crash', async () => {
    expect((await read('tap', `${' '.repeat(40_000)}ok 1 - a`)).obstacle.detail).toContain('nested');
  });

  test('a missing report is explained by the error on stderr', async () => {
    const stderr = '/ws/tree/a.js:1\nSyntaxError: bad token in /ws/tree/a.js\n  at load\nNode.js v20';
    const { obstacle } = await read('tap', '', { stderr, exitCode: 1 });
    expect(obstacle.detail).toContain('(exit code 1). It said: SyntaxError: bad token in a.js');
  });
});

test('exit-code yields one test', async () => {
  expect(statuses(await read('exit-code', 'not ok'))).toEqual({ 'exit code': 'passed' });
  expect(statuses(await read('exit-code', 'ok', { exitCode: 2 }))).toEqual({ 'exit code': 'failed' });
  expect(await read('exit-code', '', { exitCode: null })).toMatchObject({ counts: { failed: 1 }, complete: false });
});

test('names lose the workspace path, but not a path that only resembles it', async () => {
  const text = 'ok - in file:///ws/tree/a b\nok - at /private/ws/tree\nok - /ws/tree2/c\n1..3';
  const { tests } = await read('tap', text, { strip: ['/ws/tree/', '/private/ws/tree'] });
  expect(tests.map(({ id }) => id)).toEqual(['in a b', 'at .', '/ws/tree2/c']);
});

describe('tap', () => {
  const tape = (words, end) => `TAP version 13\n# sums\nok 1 ${words}\nnot ok 2 ${words}\n# sums\nok 3 x\n${end}`;

  test("tape's points are keyed by heading and position, whatever their words and however the run ends", async () => {
    const whole = await read('tap', tape('one wording', '\n1..3\n# tests 3\n# pass  2\n# fail  1\n'));
    const crashed = await read('tap', tape('another', ''));
    expect(statuses(whole)).toEqual({ 'sums > 1': 'passed', 'sums > 2': 'failed', 'sums #2 > 1': 'passed' });
    expect(statuses(crashed)).toEqual(statuses(whole));
    expect([whole.complete, crashed.complete]).toEqual([true, false]);
  });

  test('comments do not rename the points of other runners', async () => {
    expect(statuses(await read('tap', 'TAP version 13\n# log\nok 1 - a\n1..1'))).toEqual({ a: 'passed' });
    expect(statuses(await read('tap', 'TAP version 13\n1..1\n# log\nok 1 a'))).toEqual({ a: 'passed' });
  });

  test('SKIP and TODO have not passed, and an escaped hash is no directive', async () => {
    const reading = await read('tap', '1..3\nok 1 - a # SKIP\nnot ok 2 - b # TODO\nok 3 - c \\# SKIP');
    expect(statuses(reading)).toEqual({ a: 'skipped', b: 'skipped', 'c # SKIP': 'passed' });
  });

  test.each([
    ['an unmet plan', '1..2\nok 1 - a'],
    ['no plan', 'ok 1 - a'],
    ['a bail-out', '1..1\nok 1 - a\nBail out!'],
    ['an unmet plan in a subtest', '# Subtest: s\n    1..2\n    ok 1 - a\nok 1 - s\n1..1'],
    ['an unclosed subtest', '# Subtest: s\n    ok 1 - a'],
  ])('%s is incomplete', async (_, text) => {
    expect(await read('tap', text)).toMatchObject({ complete: false, counts: { passed: 1 } });
  });

  test.each([
    ['a second stream', 'TAP version 13\nok 1 - a\n1..1\nTAP version 13\nnot ok 1 - b\n1..1'],
    ['a second plan', '1..1\nok 1 - a\n1..1\nnot ok 1 - b'],
    ['a closed plan', 'ok 1 - a\n1..1\nnot ok 2 - b'],
    ['a lone CR or a line separator', 'ok 1 - a\n50%\r100%\u2028done\nnot ok 2 - b\n1..2'],
    ['colour', 'ok 1 - a\n\x1b[31mnot ok\x1b[0m 2 - b\n1..2'],
  ])('%s hides no failure', async (_, text) => {
    expect(statuses(await read('tap', text))).toEqual({ a: 'passed', b: 'failed' });
  });
});

describe('junit', () => {
  test('cases count, not headers, and the worst outcome of a case wins', async () => {
    const text = `> npm test\n<?xml version="1.0"?><testsuites tests="99"><testsuite name="s">
      <testcase name="a"><flakyFailure/></testcase><testcase name="b"><failure/><skipped/></testcase>
      <testcase name="c"><error/><failure/></testcase><testcase name="d" status="notrun"/>
      </testsuite></testsuites>\nDone & dusted`;
    expect((await read('junit', text)).counts).toEqual({ passed: 1, failed: 1, errored: 1, skipped: 1 });
  });

  test('raw and escaped ESC and NUL do not spoil a report', async () => {
    const text = '<testsuite><testcase name="a\0"><failure>\x1b[31mred&#27;[0m&#x0;</failure></testcase></testsuite>';
    expect((await read('junit', text)).tests).toEqual([{ id: 'a', name: 'a', status: 'failed', message: 'red' }]);
  });

  test("a suite's own error counts, and the time in its name does not", async () => {
    const text = '<testsuite name="S-20240102030405"><testcase name="a" classname="S"/><error/></testsuite>';
    expect(statuses(await read('junit', text))).toEqual({ 'S > a': 'passed', S: 'errored' });
  });
});

test('in CTRF an unknown status is an error, and a suite is text or a list', async () => {
  const tests = [
    { name: 'a', status: 'passed', suite: ['x', 'y'] },
    { name: 'a', status: 'pending', suite: 'x' },
    { name: 'a', status: 'other', filePath: '/ws/tree/t.js' },
  ];
  const reading = await read('ctrf', `\ufeff${JSON.stringify({ results: { summary: { passed: 9 }, tests } })}`);
  expect(statuses(reading)).toEqual({ 'x > y > a': 'passed', 'x > a': 'skipped', 't.js > a': 'errored' });
});

describe('libtest', () => {
  const summary = (passed) => `test result: ok. ${passed} passed; 0 failed; 0 ignored; 0 measured; 0 filtered out`;

  test('a result may follow the output of its test', async () => {
    const reading = await read('libtest', `running 1 test\ntest a ... hello\nok\n${summary(1)}`);
    expect([statuses(reading), reading.complete]).toEqual([{ a: 'passed' }, true]);
  });

  test('a binary that dies is incomplete, even if the next one ends well', async () => {
    const text = `running 2 tests\ntest a ... ok\nrunning 1 test\ntest b ... ok\n${summary(1)}`;
    expect(await read('libtest', text)).toMatchObject({ complete: false, counts: { passed: 2 } });
  });

  test('quiet output is refused by name', async () => {
    expect((await read('libtest', `running 1 test\n.\n${summary(1)}`)).obstacle.detail).toContain('--quiet');
  });
});

test("a TAP comparison tells the text 'true' from true, and shows null", async () => {
  const messageOf = async (expected, actual) =>
    (await read('tap', `not ok 1 - a\n  ---\n  expected: ${expected}\n  actual: ${actual}\n  ...\n1..1`)).tests[0]
      .message;
  expect(await messageOf('true', "'true'")).toBe("expected: true\nactual: 'true'");
  expect(await messageOf('null', '&a [*a]')).toMatch(/^expected: null\nactual: .*Circular/);
});

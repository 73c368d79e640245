import { expect, test } from 'vitest';
import { whyNotGreenWithOracle, whyNotRedAtBase } from '../../engine/checks/gates.js';
import { blocked, failedFile, report } from './reports.js';

const red = report({ a: 'failed' });
const green = report({ a: 'passed' });
const unloaded = report({ 'a.js': failedFile });
const mixed = report({ a: 'passed', b: 'failed' });
const clean = report({ a: 'passed', b: 'passed' });
const CANNOT = 'check-cannot-run';

test.each([
  // The rule; runs at base; runs with the oracle; expect; then the answers of red-at-base and green-with-oracle.
  ['a flip is admitted', [red, red], [green, green], null, null, null],
  ['a failure on both sides does not hide a flip', [report({ a: 'failed', b: 'failed' })], [mixed], null, null, null],
  ['a green base is rejected', [green], [green], null, 'green-at-base', null],
  ["tests that only the oracle's tree holds are no red", [green], [clean], null, 'green-at-base', null],
  ['failures without a flip are rejected', [mixed], [mixed], null, 'red-with-oracle', 'red-with-oracle'],
  ['an oracle that only breaks a test is rejected', [clean], [mixed], null, 'green-at-base', 'red-with-oracle'],
  ['no report at base is red if the oracle is green', [blocked('no-report')], [green], null, null, null],
  ['a load failure that the oracle repairs is red', [unloaded], [green], null, null, null],
  ['a load failure on both sides is not', [unloaded], [unloaded], null, 'red-with-oracle', 'red-with-oracle'],
  ['no report on both sides certifies nothing', [blocked('no-report')], [blocked('no-report')], null, CANNOT, CANNOT],
  ['a timeout at base is no red', [blocked('timeout')], [green], null, CANNOT, null],
  ['a missing command is no red, even with a list', [blocked('not-runnable')], [], ['a'], CANNOT, null],
  ['a failing harness test is no red', [blocked('harness-test')], [green], null, CANNOT, null],
  ['an oracle that passes only sometimes is flaky', [red, red], [green, red], null, 'flaky', 'flaky'],
  ['a base that fails only sometimes is flaky', [red, green], [green, green], null, 'flaky', null],
  ['a failure without an oracle is red', [mixed], [], null, null, null],
  ['a green base without an oracle is rejected', [green], [], null, 'green-at-base', null],
  ['only skips at base certify nothing', [report({ a: 'skipped' })], [], null, CANNOT, null],
  ['a load failure with nothing to prove it is rejected', [unloaded], [], null, CANNOT, null],
  ['a crash with nothing to prove it is rejected', [{ ...red, complete: false }], [], null, CANNOT, null],
  ['a list makes a load failure red', [blocked('no-report')], [], ['a'], null, null],
  ['a misspelt entry is no red', [green], [], ['typo'], 'green-at-base', null],
  ['an unlisted failure is no red', [mixed], [clean], ['a'], 'green-at-base', null],
  ['the oracle must pass every listed test', [red], [mixed], ['a', 'b'], 'red-with-oracle', 'red-with-oracle'],
  ['an unlisted test may be flaky', [red], [mixed, clean], ['a'], null, null],
])('%s', (_, base, oracle, list, atBase, withOracle) => {
  const baseline = { base, oracle, expect: list };
  expect(whyNotRedAtBase(baseline)?.reason ?? null).toBe(atBase);
  expect(whyNotGreenWithOracle(baseline)?.reason ?? null).toBe(withOracle);
});

test('a rejection names the tests and a remedy', () => {
  expect(whyNotGreenWithOracle({ base: [red], oracle: [mixed, clean], expect: null }).detail).toMatch(
    /^2 runs with the oracle disagree on "b"\. Make the tests steady/,
  );
  expect(whyNotRedAtBase({ base: [unloaded], oracle: [], expect: null }).detail).toMatch(/"a\.js".*under "expect"/);
});

import { earlyStopOf } from './coverage.js';
import { allAgree, type Baseline, expectationOf, judge, unsteadyTests } from './expectation.js';
import { finder } from './matching.js';
import { isFailure, someOf } from './status.js';
import type { CheckReport, Expectation } from './types.js';

export interface Rejection {
  reason: 'green-at-base' | 'red-with-oracle' | 'check-cannot-run' | 'flaky' | 'stopped-early';
  detail: string;
}

/** Null if an expected test fails at base, for a reason that a solution can remove. */
export function whyNotRedAtBase(baseline: Baseline): Rejection | null {
  const { base, oracle } = baseline;
  const [first] = base;
  if (!first) return { reason: 'check-cannot-run', detail: 'The check was not run at base.' };
  const expectation = expectationOf(baseline);
  // No report at base may be a load failure, which the rules below weigh.
  // A service's death may be the very bug, but only an oracle that keeps it alive can show that.
  const mayBeRed = ['no-report', 'build', ...(oracle.length > 0 ? ['service-died'] : [])];
  const blocked = base.filter(({ obstacle }) => !mayBeRed.includes(obstacle?.kind ?? ''));
  const unusable =
    cannotRun(blocked, 'at base') ??
    cannotRun(oracle, 'with the oracle') ??
    flaky(oracle, 'with the oracle', expectation) ??
    flaky(base, 'at base', expectation) ??
    (oracle.length === 0 && !expectation.listed ? unprovenLoadFailure(first) : null);
  if (unusable) return unusable;

  const { failToPass, listed } = expectation;
  if (judge(first, null).green) {
    // A test that is merely absent from a green run has not failed.
    const find = finder(first.tests, { listed });
    if (failToPass.every((entry) => find(entry).length === 0)) return greenAtBase(failToPass);
  }
  if (oracle[0]) {
    const unmet = listed ? unmetByOracle(oracle[0], expectation) : null;
    if (unmet || failToPass.length > 0) return unmet ?? stoppedEarly(baseline);
    if (!listed && !judge(first, null).green) return noFlip(first, oracle[0]);
  }
  return failToPass.length > 0 ? null : whyNothingFails(first, expectation);
}

/** Null if the oracle steadily passes what the cell asks of a solution, or if there is no oracle. */
export function whyNotGreenWithOracle(baseline: Baseline): Rejection | null {
  const { base, oracle } = baseline;
  const [first] = oracle;
  if (!first) return null;
  const expectation = expectationOf(baseline);
  const unusable = cannotRun(oracle, 'with the oracle') ?? flaky(oracle, 'with the oracle', expectation);
  if (unusable) return unusable;
  if (expectation.listed) return unmetByOracle(first, expectation);
  if (judge(first, null).green || expectation.failToPass.length > 0) return stoppedEarly(baseline);
  return noFlip(base[0], first);
}

/** With a list under `expect`, the tests that come after the stop are not asked for. */
function stoppedEarly(baseline: Baseline): Rejection | null {
  const sign = baseline.expect?.length ? null : earlyStopOf(baseline);
  if (!sign) return null;
  const failure = baseline.oracle[0]?.tests.findLast(isFailure);
  const where = failure ? ` Its last failure is "${failure.id}".` : '';
  const what =
    'With the oracle, the runner stops before its last test, so a solution could break the later ones unseen.';
  const remedy = 'Let the runner go on, or leave the test at which it stops out of the check.';
  return { reason: 'stopped-early', detail: `${what} ${sign}${where} ${remedy}` };
}

function cannotRun(reports: CheckReport[], where: string): Rejection | null {
  const obstacle = reports.find((report) => report.obstacle)?.obstacle;
  if (!obstacle) return null;
  return { reason: 'check-cannot-run', detail: `The check cannot run ${where}. ${obstacle.detail}` };
}

function flaky(reports: CheckReport[], where: string, { listed, expected }: Expectation): Rejection | null {
  const relevant = listed === 'only' ? reports.map((report) => onlyListed(report, expected)) : reports;
  if (allAgree(relevant)) return null;
  const tests = unsteadyTests(relevant);
  const subject = tests.length > 0 ? someOf(tests) : 'how the check ended';
  const remedy = 'Make the tests steady in outcome and name, or leave the unsteady ones out of the check.';
  return { reason: 'flaky', detail: `${reports.length} runs ${where} disagree on ${subject}. ${remedy}` };
}

function onlyListed(report: CheckReport, entries: string[]): CheckReport {
  return { ...report, tests: entries.flatMap(finder(report.tests, { listed: 'only' })), complete: true, exitCode: 0 };
}

/** With no oracle and no list, tests that did not load are unknown, and so could not be required. */
function unprovenLoadFailure(base: CheckReport): Rejection | null {
  const unloaded = base.tests.filter((test) => test.fileEntry && isFailure(test)).map(({ id }) => id);
  let cause = base.obstacle?.detail;
  if (unloaded.length > 0) cause ??= `${someOf(unloaded)} failed outside any test.`;
  if (!base.complete) cause ??= 'The runner stopped before the end of its report.';
  if (!cause) return null;
  const remedy = 'If that is the task, give the cell an oracle, or list the tests that must pass under "expect".';
  return { reason: 'check-cannot-run', detail: `The tests do not all run at base. ${cause} ${remedy}` };
}

function greenAtBase(absent: string[]): Rejection {
  const detail =
    absent.length > 0
      ? `No test fails at base, and the report lacks ${someOf(absent)}. Check those names, and that the hidden tests hold them.`
      : 'Every expected test already passes at base, so doing nothing would pass. Add a test that fails without the solution.';
  return { reason: 'green-at-base', detail };
}

function whyNothingFails(base: CheckReport, { expected }: Expectation): Rejection {
  if (expected.length > 0 && judge(base, null).failing.length === 0 && base.exitCode !== 0) {
    const detail = `No test fails at base, yet the check does not exit with 0. Make the failure show as a test.`;
    return { reason: 'check-cannot-run', detail };
  }
  if (expected.length > 0) return greenAtBase([]);
  return {
    reason: 'check-cannot-run',
    detail: 'No test ran at base: the report has only skips and entries for files.',
  };
}

function unmetByOracle(oracle: CheckReport, expectation: Expectation): Rejection | null {
  const { green, detail } = judge(oracle, expectation);
  if (green) return null;
  return { reason: 'red-with-oracle', detail: `The oracle does not pass the tests under "expect". ${detail}` };
}

function noFlip(base: CheckReport | undefined, oracle: CheckReport): Rejection {
  const { green, detail, failing } = judge(oracle, null);
  if (green && base) {
    const remedy = 'Make the failure show in a test that the oracle passes.';
    const why = `No test that passes with the oracle fails at base. At base: ${judge(base, null).detail} ${remedy}`;
    return { reason: 'red-with-oracle', detail: why };
  }
  const said = failing[0]?.message ? ` The first says: ${failing[0].message.split('\n')[0]}` : '';
  const remedy = 'Check that setup installs what the tests need, and that "protect" leaves the fix in the source diff.';
  return { reason: 'red-with-oracle', detail: `The oracle turns no test green. ${remedy} ${detail}${said}` };
}

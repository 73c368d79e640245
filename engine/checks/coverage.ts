import { listOf, oneLine, plural } from '../base/text.js';
import { addedByOracle, type Baseline } from './expectation.js';
import { finder } from './matching.js';
import { EXIT_CODE_TEST, isFailure } from './status.js';
import { declaresTests, filesNotRun, unreachedAfter } from './test-sources.js';
import type { CheckReport, Coverage, Expectation, LeftOut, TestCase } from './types.js';

/* How many tests a pass covers, of how many the suite has, and why each of the rest is left out. */

const LISTED_NAMES = 20;

/** How it shows that the oracle's run ended at a failure, before its last test. Null if nothing shows that. */
export function earlyStopOf({ oracle: [oracle], base: [base], sources = [] }: Baseline): string | null {
  if (!oracle || (oracle.exitCode === 0 && !oracle.tests.some(isFailure))) return null;
  if (oracle.stopped) return oracle.stopped;
  if (!oracle.complete) return 'The report lacks its closing lines, or some of the tests that it plans.';
  if (base && stopsAtEachFailure(base, oracle)) return 'Each run ends at a failure, and at base that is sooner.';
  const last = oracle.tests.at(-1);
  const next = last && isFailure(last) && !last.fileEntry && unreachedAfter(last, sources, oracle.tests);
  return next ? `The run ends at a failure, and lacks the next test of that file, "${next}".` : null;
}

/** Some runners stop without a word. The run at base then ends at the test that flips, short of the oracle's. */
function stopsAtEachFailure(base: CheckReport, oracle: CheckReport): boolean {
  const ran = ({ tests }: CheckReport) => tests.filter(({ status }) => status !== 'skipped');
  const [atBase, withOracle] = [ran(base), ran(oracle)];
  const [flipped, last] = [atBase.at(-1), withOracle.at(-1)];
  if (!base.complete || !flipped || !last || !isFailure(flipped) || !isFailure(last)) return false;
  // The points of one tape test, and the entries for files, come and go for other reasons.
  if (flipped.name === last.name || last.fileEntry || atBase.some(({ fileEntry }) => fileEntry)) return false;
  return (
    atBase.filter(isFailure).length === withOracle.filter(isFailure).length &&
    withOracle.some(({ id, status }) => id === flipped.id && status === 'passed') &&
    !atBase.some(({ id }) => id === last.id)
  );
}

const group = (reason: LeftOut['reason'], names: string[], tests: number | null, detail?: string): LeftOut => ({
  reason,
  tests,
  names: names.slice(0, LISTED_NAMES),
  moreNames: Math.max(names.length - LISTED_NAMES, 0),
  detail: detail ? causeIn(detail) : null,
});

/** A test that fails, or a file that is skipped, with these words has not run: something is not installed. */
const NOT_INSTALLED =
  /No module named|[cC]ould not import|Cannot find (?:module|package)|fixture '\w+' not found|NoClassDefFoundError|ClassNotFoundException/;
const lacksPackage = ({ message = '' }: TestCase) => NOT_INSTALLED.test(message);

/** The line that names the cause. Python puts it at the end of a traceback, and Go after the name of a package. */
function causeIn(message: string): string {
  const raised = message.includes('Traceback') && message.match(/\w+(?:Error|Exception): .*/g)?.at(-1);
  const lines = message.split('\n').filter((line) => !/^(?:#|$)/.test(line));
  return oneLine(raised || (lines.find((line) => NOT_INSTALLED.test(line)) ?? lines[0] ?? ''), 300);
}

export function coverageOf(baseline: Baseline, expectation: Expectation): Coverage {
  const report = baseline.oracle[0] ?? baseline.base[0];
  if (!report || (report.tests.length === 1 && report.tests[0]?.id === EXIT_CODE_TEST)) {
    const leftOut = [group('not-seen', [], null, 'The check gives an exit code and names no tests.')];
    return { covered: null, total: null, leftOut };
  }
  const find = finder(report.tests, expectation);
  const required = new Set(expectation.expected.flatMap(find));
  const isOraclesOwn = addedByOracle(baseline.base);
  const reasonOf = (test: TestCase): LeftOut['reason'] | null => {
    if (test.status === 'skipped' && (!required.has(test) || expectation.mustRun)) return 'skipped';
    if (required.has(test) || baseline.oracle.length === 0) return null;
    if (isFailure(test)) return lacksPackage(test) && !expectation.listed ? 'not-loaded' : 'fails-with-oracle';
    if (expectation.listed) return 'not-listed';
    return isOraclesOwn(test) ? 'added-by-oracle' : 'unsteady';
  };
  const tests = report.tests.filter(({ fileEntry }) => !fileEntry);
  const reasons = tests.map(reasonOf);
  const counted = [...new Set(reasons)].flatMap((reason) => {
    const own = tests.filter((_, index) => reasons[index] === reason);
    const ids = own.map(({ id }) => id);
    return reason ? group(reason, ids, own.length, own[0]?.message) : [];
  });
  // With no oracle, a listed test that does not load at base is covered all the same.
  const unseen = expectation.expected.filter((entry) => find(entry).length === 0).length;
  const covered = reasons.filter((reason) => reason === null).length + unseen;
  const uncounted = uncountedIn(report, baseline, expectation);
  const total = uncounted.length > 0 ? null : tests.length + unseen;
  return { covered, total, leftOut: [...uncounted, ...counted] };
}

/** Whatever stands for an unknown number of tests. */
function uncountedIn(report: CheckReport, baseline: Baseline, { listed }: Expectation): LeftOut[] {
  const entries = report.tests.filter(({ fileEntry }) => fileEntry);
  const unloaded = [...entries.filter((entry) => isFailure(entry) || lacksPackage(entry)), ...(report.unloaded ?? [])];
  const skipped = entries.filter((entry) => entry.status === 'skipped' && !lacksPackage(entry)).map(({ id }) => id);
  const idle = report.obstacle ? [] : filesNotRun(baseline.sources ?? [], [...report.tests, ...unloaded]);
  // Beside a failure, a hidden test file that left no trace is more likely cut off than deselected.
  // So is any file, if the run ends at a failure and is not one of the hidden tests alone.
  const runsOthers = baseline.sources?.some((file) => !file.given && declaresTests(file) && !idle.includes(file));
  const endsAtFailure = report.tests.slice(-1).some((test) => isFailure(test) && !test.fileEntry);
  const isCutOff = ({ given }: { given: boolean }) => (given ? report.exitCode !== 0 : runsOthers && endsAtFailure);
  const cutOff = idle.filter(isCutOff).map(({ path }) => path);
  const others = idle.filter((file) => !isCutOff(file)).map(({ path }) => path);
  const stop = earlyStopOf(baseline) ?? (report.complete ? undefined : 'The report lacks its closing lines.');
  // Only a cell that takes its tests from the oracle's run is weakened by what that run lacks.
  const hides = (reason: LeftOut['reason']) =>
    baseline.oracle.length === 0 ? 'not-seen' : listed ? 'not-listed' : reason;

  const groups: LeftOut[] = [];
  const ids = unloaded.map(({ id }) => id);
  const cause = unloaded[0]?.message ?? report.buildError ?? report.obstacle?.detail;
  if (ids.length > 0 || cause) groups.push(group(hides('not-loaded'), ids, null, cause));
  if ((stop && !report.obstacle) || cutOff.length > 0) groups.push(group(hides('stopped-early'), cutOff, null, stop));
  if (skipped.length > 0) groups.push(group('skipped-file', skipped, null));
  if (others.length > 0) groups.push(group('not-run', others, null));
  return groups;
}

/** The groups that weaken a pass in a way that nobody chose. */
export const hiddenFrom = ({ leftOut }: Coverage): LeftOut[] =>
  leftOut.filter(({ reason }) => reason === 'not-loaded' || reason === 'stopped-early');

const WHY: Record<LeftOut['reason'], string> = {
  'fails-with-oracle': 'failing with the oracle too',
  skipped: 'skipped by the runner',
  unsteady: 'not passed in every run with the oracle',
  'not-listed': 'not listed under "expect"',
  'added-by-oracle': "part of the oracle's own source",
  'not-loaded': 'not loaded or not set up, even with the oracle',
  'stopped-early': 'not reached, even with the oracle',
  'skipped-file': 'in files that the runner skipped whole',
  'not-run': 'in files that the check does not run',
  'not-seen': 'not named in any report',
};

/** `66 of 297 tests`, or `66 of at least 70 tests` where some cannot be counted. */
export function coveredShare({ covered, total, leftOut }: Coverage): string {
  if (covered === null) return 'an unknown number of tests';
  const counted = leftOut.reduce((sum, { tests }) => sum + (tests ?? 0), covered);
  return `${covered} of ${total === null ? 'at least ' : ''}${plural(counted, 'test')}`;
}

/** One sentence about one group, with its first names and the cause. */
export function describeLeftOut({ reason, tests, names, moreNames, detail }: LeftOut): string {
  const count = tests === null ? 'An unknown number of tests' : plural(tests, 'test');
  const rest = names.length - 3 + moreNames;
  const shown = listOf([...names.slice(0, 3), ...(rest > 0 ? [`${rest} more`] : [])]);
  return `${count}, ${WHY[reason]}${shown && `: ${shown}`}${detail ? ` (${detail.replace(/\.$/, '')})` : ''}.`;
}

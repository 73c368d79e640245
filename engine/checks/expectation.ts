import { listedIn } from './listed.js';
import { isFailure, someOf } from './status.js';
import type { CheckReport, Expectation, TestCase, TestStatus } from './types.js';

/** The runs of a cell's `acceptance` check before any agent starts. */
export interface Baseline {
  /** Empty if the cell has no oracle. */
  oracle: CheckReport[];
  base: CheckReport[];
  expect: string[] | null;
}

export interface Failing {
  id: string;
  status: TestStatus | 'missing';
  message?: string;
}

export interface Verdict {
  green: boolean;
  /** Why it is not green. */
  detail: string | null;
  failing: Failing[];
}

const idsOf = (reports: CheckReport[], keep: (test: TestCase) => boolean) => [
  ...new Set(reports.flatMap(({ tests }) => tests.filter(keep).map(({ id }) => id))),
];

const hasPassed = ({ status }: TestCase) => status === 'passed';

export function expectationOf({ oracle, base, expect }: Baseline): Expectation {
  const listed = expect?.length ? (oracle.length > 0 ? 'only' : 'at-least') : undefined;
  const expected = listed ? [...new Set(expect)] : unlistedExpected(oracle, base);
  const passesAtBase = base.map((report) => passesIn(report, listed));
  const alreadyPasses = (entry: string) => base.length > 0 && passesAtBase.every((passes) => passes(entry));
  return {
    expected,
    tolerated: idsOf(oracle, isFailure),
    failToPass: expected.filter((entry) => !alreadyPasses(entry)),
    passToPass: expected.filter(alreadyPasses),
    complete: listed !== 'only' && oracle.every(({ complete }) => complete),
    exitsZero: listed !== 'only' && oracle.every(({ exitCode }) => exitCode === 0),
    ...(listed && { listed }),
  };

  /** A test does not count as passing at base under a parent that the oracle repairs. */
  function passesIn(report: CheckReport, listed: Expectation['listed']): (entry: string) => boolean {
    const find = finder(report.tests, listed);
    const stillBroken = new Set(idsOf(oracle, isFailure));
    const parents = idsOf([report], (test) => isFailure(test) && test.fileEntry === true && !stillBroken.has(test.id));
    const sound = ({ id }: TestCase) => listed === 'only' || !parents.some((parent) => id.startsWith(`${parent} > `));
    return (entry) => {
      const found = find(entry);
      return found.length > 0 && found.every((test) => hasPassed(test) && sound(test));
    };
  }
}

function unlistedExpected(oracle: CheckReport[], base: CheckReport[]): string[] {
  if (oracle.length === 0) return idsOf(base, ({ status, fileEntry }) => status !== 'skipped' && !fileEntry);
  const passing = oracle.map((report) => new Set(idsOf([report], hasPassed)));
  return idsOf(oracle, hasPassed).filter((id) => passing.every((ids) => ids.has(id)));
}

/** Returns a function from an entry of `expected` to the tests that it stands for. */
export function finder(tests: TestCase[], listed: Expectation['listed']): (entry: string) => TestCase[] {
  if (listed) return listedIn(tests);
  const byId = new Map(tests.map((test) => [test.id, [test]]));
  return (id) => byId.get(id) ?? [];
}

/** Without an expectation, green is exit code 0 and a whole report with a pass and no failure. */
export function judge(report: CheckReport, expectation: Expectation | null): Verdict {
  const failing = failingOf(report, expectation);
  const detail = report.obstacle?.detail ?? describe(failing) ?? whyNotWhole(report, expectation);
  return { green: detail === null, detail, failing };
}

function failingOf({ tests }: CheckReport, expectation: Expectation | null): Failing[] {
  const { expected = [], tolerated = [], listed } = expectation ?? {};
  const find = finder(tests, listed);
  const mayFail = new Set(tolerated);
  const unmet = new Set(expected.flatMap((entry) => find(entry).filter((test) => !hasPassed(test))));
  const counts = (test: TestCase) => unmet.has(test) || (listed !== 'only' && isFailure(test) && !mayFail.has(test.id));
  return [
    ...tests.filter(counts).map(({ id, status, message }) => ({ id, status, ...(message && { message }) })),
    ...expected.filter((entry) => find(entry).length === 0).map((id) => ({ id, status: 'missing' as const })),
  ];
}

function describe(failing: Failing[]): string | null {
  const groups = {
    Failed: failing.filter(isFailure),
    Skipped: failing.filter(({ status }) => status === 'skipped'),
    'Not in the report': failing.filter(({ status }) => status === 'missing'),
  };
  const sentences = Object.entries(groups)
    .filter(([, tests]) => tests.length > 0)
    .map(([label, tests]) => `${label}: ${someOf(tests.map(({ id }) => id))}.`);
  return sentences.join(' ') || null;
}

function whyNotWhole({ tests, complete, exitCode }: CheckReport, expectation: Expectation | null): string | null {
  if (expectation?.expected.length === 0) return 'No test is expected to pass, so a pass would show nothing.';
  // node:test reports a file that exits before its first test as one passing entry.
  if (!expectation && !tests.some((test) => hasPassed(test) && !test.fileEntry)) return 'No test passed.';
  if (!complete && (expectation?.complete ?? true)) return 'The runner stopped before the end of its report.';
  if (exitCode !== 0 && (expectation?.exitsZero ?? true)) {
    return `No test failed, but the check ${exitCode === null ? 'was killed' : `exited with code ${exitCode}`}.`;
  }
  return null;
}

/** The ids whose status is not the same in every report. */
export function unsteadyTests(reports: CheckReport[]): string[] {
  const statuses = reports.map(({ tests }) => new Map(tests.map(({ id, status }) => [id, status])));
  return idsOf(reports, ({ id, status }) => statuses.some((run) => run.get(id) !== status));
}

/** Whether repeated runs ended alike, with the same status for every test. Order, wording and time may differ. */
export function allAgree(reports: CheckReport[]): boolean {
  const endings = reports.map(({ obstacle, complete, exitCode }) => `${obstacle?.kind} ${complete} ${exitCode === 0}`);
  return new Set(endings).size <= 1 && unsteadyTests(reports).length === 0;
}

import { buildErrorOf, notBuilt } from './build-errors.js';
import { familiesOf, finder, renamedIn } from './matching.js';
import { isFailure, someOf } from './status.js';
import type { TestSource } from './test-sources.js';
import type { CheckReport, Expectation, TestCase, TestStatus } from './types.js';

/** The runs of a cell's `acceptance` check before any agent starts. */
export interface Baseline {
  /** Empty if the cell has no oracle. */
  oracle: CheckReport[];
  base: CheckReport[];
  expect: string[] | null;
  mustRun?: string[];
  /** The test files of the oracle's tree, or else of base. */
  sources?: TestSource[];
}

export interface Failing {
  id: string;
  status: TestStatus | 'missing';
  message?: string;
  place?: string;
}

export interface Verdict {
  green: boolean;
  /** Why it is not green. */
  detail: string | null;
  failing: Failing[];
  /** It is not green because the code does not build. */
  unbuilt?: true;
}

const idsOf = (reports: CheckReport[], keep: (test: TestCase) => boolean) => [
  ...new Set(reports.flatMap(({ tests }) => tests.filter(keep).map(({ id }) => id))),
];

const hasPassed = ({ status }: TestCase) => status === 'passed';

export function expectationOf({ oracle, base, expect, mustRun, sources = [] }: Baseline): Expectation {
  const listed = expect?.length ? (oracle.length > 0 ? 'only' : 'at-least') : undefined;
  const expected = listed ? [...new Set(expect)] : unlistedExpected(oracle, base);
  const families = listed ? [] : familiesOf((oracle[0] ?? base[0])?.tests ?? [], expected, sources);
  const demands = {
    expected,
    tolerated: idsOf(oracle, isFailure),
    ...(listed && { listed }),
    ...(listed && mustRun && { mustRun }),
    ...(families.length > 0 && { families }),
  } satisfies Partial<Expectation>;
  const passesAtBase = base.map((report) => passesIn(report, demands));
  const alreadyPasses = (entry: string) => base.length > 0 && passesAtBase.every((passes) => passes(entry));
  return {
    ...demands,
    failToPass: expected.filter((entry) => !alreadyPasses(entry)),
    passToPass: expected.filter(alreadyPasses),
    complete: listed !== 'only' && oracle.every(({ complete }) => complete),
    exitsZero: listed !== 'only' && oracle.every(({ exitCode }) => exitCode === 0),
  };
}

/** A test does not count as passing at base under a parent that the oracle repairs. */
function passesIn(report: CheckReport, demands: Partial<Expectation>): (entry: string) => boolean {
  const [find, meets] = [finder(report.tests, demands), meeter(demands)];
  const stillBroken = new Set(demands.tolerated);
  const parents = idsOf([report], (test) => isFailure(test) && test.fileEntry === true && !stillBroken.has(test.id));
  const sound = ({ id }: TestCase) =>
    demands.listed === 'only' || !parents.some((parent) => id.startsWith(`${parent} > `));
  return (entry) => {
    const found = find(entry);
    return found.length > 0 && found.every((test) => meets(entry, test) && sound(test));
  };
}

/** Returns a function that says whether a test has done what its entry asks. */
function meeter({ mustRun }: Partial<Expectation>): (entry: string, test: TestCase) => boolean {
  const strict = mustRun && new Set(mustRun);
  return (entry, test) => hasPassed(test) || (test.status === 'skipped' && strict?.has(entry) === false);
}

function unlistedExpected(oracle: CheckReport[], base: CheckReport[]): string[] {
  if (oracle.length === 0) return idsOf(base, ({ status, fileEntry }) => status !== 'skipped' && !fileEntry);
  const passing = oracle.map((report) => new Set(idsOf([report], hasPassed)));
  const isOraclesOwn = addedByOracle(base);
  return idsOf(oracle, (test) => hasPassed(test) && !isOraclesOwn(test)).filter((id) =>
    passing.every((ids) => ids.has(id)),
  );
}

/** An inline test that a whole run at base lacks came with the oracle's source, which no arm is given. */
export function addedByOracle([base]: CheckReport[]): (test: TestCase) => boolean {
  if (!base?.complete || base.obstacle || base.stopped || base.buildError) return () => false;
  const atBase = new Set(base.tests.map(({ id }) => id));
  return ({ id, inline }) => inline === true && !atBase.has(id);
}

/** Without an expectation, green is exit code 0 and a whole report with a pass and no failure. */
export function judge(report: CheckReport, expectation: Expectation | null): Verdict {
  const failing = failingOf(report, expectation);
  const detail = report.obstacle?.detail ?? describe(failing, report, expectation) ?? whyNotWhole(report, expectation);
  const isBlocked = report.obstacle !== null && report.obstacle.kind !== 'build';
  const buildError = detail !== null && !isBlocked && buildErrorOf(report, expectation?.tolerated);
  if (!buildError) return { green: detail === null, detail, failing };
  // The tests of code that does not build have not failed.
  return { green: false, detail: report.obstacle?.detail ?? notBuilt(buildError), failing: [], unbuilt: true };
}

function failingOf({ tests }: CheckReport, expectation: Expectation | null): Failing[] {
  const demands: Partial<Expectation> = expectation ?? {};
  const { expected = [], tolerated = [], listed } = demands;
  const [find, meets] = [finder(tests, demands), meeter(demands)];
  const [known, renamed] = [new Set(tolerated), renamedIn(tests, demands).failures];
  const mayFail = (test: TestCase) =>
    listed === 'only' || known.has(test.id) || renamed.has(test) || isSolutionsOwn(test, expectation);
  const unmet = new Set(expected.flatMap((entry) => find(entry).filter((test) => !meets(entry, test))));
  const counts = (test: TestCase) => unmet.has(test) || (isFailure(test) && !mayFail(test));
  return [
    ...tests
      .filter(counts)
      .map(({ id, status, message, place }) => ({ id, status, ...(message && { message }), ...(place && { place }) })),
    ...expected.filter((entry) => find(entry).length === 0).map((id) => ({ id, status: 'missing' as const })),
  ];
}

/** The accepted tests decide. A test that a solution wrote into its own source fails it only if it is one of them. */
const isSolutionsOwn = ({ inline }: TestCase, expectation: Expectation | null) =>
  inline === true && expectation !== null && !expectation.listed;

/** The last words of `cargo test --no-fail-fast`. If they end the output, the exit code is that of the failed tests. */
const ENDS_WITH_FAILED_TARGETS = /^error: \d+ targets? failed:(?:\n +`.*`)+\s*(?![\s\S])/m;

function describe(
  failing: Failing[],
  { tests, unloaded = [] }: CheckReport,
  expectation: Expectation | null,
): string | null {
  const groups = {
    Failed: failing.filter(isFailure),
    Skipped: failing.filter(({ status }) => status === 'skipped'),
    'Not in the report': failing.filter(({ status }) => status === 'missing'),
  };
  const sentences = Object.entries(groups)
    .filter(([, tests]) => tests.length > 0)
    .map(([label, tests]) => `${label}: ${someOf(tests.map(({ id }) => id))}.`);
  if (sentences.length === 0) return null;
  const ids = new Set(failing.map(({ id }) => id));
  const cause = tests.find(({ id, fileEntry, message }) => fileEntry && message && ids.has(id))?.message;
  // If the oracle's run failed too, a load error that the report lacks may be the oracle's.
  const said = cause ?? (expectation?.exitsZero === false ? undefined : unloaded[0]?.message);
  return [...sentences, ...(said ? [`Outside any test, the runner said: ${said.split('\n', 1)[0]}`] : [])].join(' ');
}

function whyNotWhole(report: CheckReport, expectation: Expectation | null): string | null {
  const { tests, complete, exitCode } = report;
  if (expectation?.expected.length === 0) return 'No test is expected to pass, so a pass would show nothing.';
  // node:test reports a file that exits before its first test as one passing entry.
  if (!expectation && !tests.some((test) => hasPassed(test) && !test.fileEntry)) return 'No test passed.';
  if (!complete && (expectation?.complete ?? true)) return 'The runner stopped before the end of its report.';
  const isExplained =
    tests.some((test) => isFailure(test) && test.inline) && ENDS_WITH_FAILED_TARGETS.test(report.output);
  if (exitCode !== 0 && (expectation?.exitsZero ?? true) && !isExplained) {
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

import { type Static, Type } from '@sinclair/typebox';
import { Closed, Nullable, OneOf } from '../base/shape.js';

export type TestStatus = 'passed' | 'failed' | 'errored' | 'skipped';

export interface TestCase {
  /** Suite, name and occurrence. Unique in a report, and the same in every workspace. */
  id: string;
  name: string;
  status: TestStatus;
  /** The runner's words for a failure, cut to a few lines. */
  message?: string;
  /** `file:line` of the failing assertion, if the runner says. */
  place?: string;
  /** The runner made this entry for a whole file or suite, as when a file fails to load or a hook throws. */
  fileEntry?: true;
  /** It lies in a source file, as Rust's unit tests and doc-tests do, so a solution may bring its own. */
  inline?: true;
}

/** A test file that could not be loaded, and why. */
export interface Unloaded {
  id: string;
  message: string;
}

export const Counts = Closed({
  passed: Type.Integer(),
  failed: Type.Integer(),
  errored: Type.Integer(),
  skipped: Type.Integer(),
});
export type Counts = Static<typeof Counts>;

/** Why a check certifies nothing. */
export interface Obstacle {
  kind:
    | 'not-runnable'
    | 'timeout'
    | 'no-report'
    | 'build'
    | 'harness-test'
    | 'prepare'
    | 'service'
    | 'service-died'
    | 'patch'
    | 'resources';
  detail: string;
}

/** One run of one check. */
export interface CheckReport {
  check: string;
  exitCode: number | null;
  tests: TestCase[];
  counts: Counts;
  /** False if the runner stopped short: a bail-out, a missing or unmet plan, no closing line. */
  complete: boolean;
  obstacle: Obstacle | null;
  /** How it shows that the runner stopped at a failure, before its last test. */
  stopped?: string;
  /** The compiler's first lines, if the check failed in a build and not in a test. */
  buildError?: string;
  /** Load errors that the runner printed and left out of its report. */
  unloaded?: Unloaded[];
  /** The end of what the check printed, redacted. */
  output: string;
  seconds: number;
  /** Its evidence, relative to the root. */
  dir: string;
}

/** What a tree must show to pass a cell's `acceptance` check. */
export interface Expectation {
  /** Test ids, or the entries of the cell's `expect:`. Each must explicitly pass. */
  expected: string[];
  /** Ids that fail with the oracle too, and so may fail. */
  tolerated: string[];
  failToPass: string[];
  passToPass: string[];
  /** Whether the oracle's run ended whole and with exit code 0. If so, a trial's must too. True without an oracle. */
  complete: boolean;
  exitsZero: boolean;
  /** Set if `expected` holds the cell's `expect:`. With `only`, the tests that it does not name may fail. */
  listed?: 'only' | 'at-least';
  /** The entries of `expect:` that may not be skipped. Default: all. */
  mustRun?: string[];
  families?: Family[];
}

/** The cases of one parametrised test, whose ids may follow a list in the solution. */
export interface Family {
  /** A regular expression for a whole id. */
  pattern: string;
  expected: string[];
  /** Its cases that fail with the oracle. */
  failures: { id: string; message: string }[];
}

export const LeftOut = Closed({
  reason: OneOf([
    'fails-with-oracle',
    'skipped',
    'unsteady',
    'not-listed',
    'added-by-oracle',
    'not-loaded',
    'stopped-early',
    'skipped-file',
    'not-run',
    'not-seen',
  ]),
  tests: Nullable(Type.Integer(), { description: 'How many tests. Null if that is unknown.' }),
  names: Type.Array(Type.String(), { description: 'The first ids of those tests, or the files that hold them.' }),
  moreNames: Type.Integer(),
  detail: Nullable(Type.String(), { description: "The cause, in the runner's words where it gave any." }),
});
export type LeftOut = Static<typeof LeftOut>;

export const Coverage = Closed(
  {
    covered: Nullable(Type.Integer(), { description: 'The tests that a pass covers. Null if the check names none.' }),
    total: Nullable(Type.Integer(), { description: 'The tests that the suite has. Null if some cannot be counted.' }),
    leftOut: Type.Array(LeftOut),
  },
  { description: 'How much of the test suite a pass covers, and why the rest is left out.' },
);
export type Coverage = Static<typeof Coverage>;

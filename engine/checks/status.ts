import type { Counts, TestStatus } from './types.js';

/** The one test that stands in for a check with no report. */
export const EXIT_CODE_TEST = 'exit code';

export const isFailure = (test: { status: string }): boolean => test.status === 'failed' || test.status === 'errored';

export function countsOf(tests: { status: TestStatus }[]): Counts {
  const counts = { passed: 0, failed: 0, errored: 0, skipped: 0 };
  for (const { status } of tests) counts[status] += 1;
  return counts;
}

/** A few names for a sentence: `"a", "b", "c" and 4 more`. */
export function someOf(names: string[]): string {
  const shown = names.slice(0, 3).map((name) => `"${name}"`);
  return shown.join(', ') + (names.length > shown.length ? ` and ${names.length - shown.length} more` : '');
}

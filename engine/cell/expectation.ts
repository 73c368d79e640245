import type { Runtime } from '../attempt/attempt.js';
import { coverageOf } from '../checks/coverage.js';
import { expectationOf } from '../checks/expectation.js';
import { goingOnAfterFailures } from '../checks/runners.js';
import { isFailure } from '../checks/status.js';
import type { TestSource } from '../checks/test-sources.js';
import type { CheckReport, Coverage } from '../checks/types.js';
import { classifyTestFile } from '../git/protect.js';
import type { Cell, Check } from '../spec/types.js';
import type { CheckableCell, PreparedCell } from '../workspace/prepared-cell.js';

/* What a cell's `acceptance` check asks of a trial, worked out from its runs before any agent starts. */

/** A larger file is generated data, and no one's tests. */
const SOURCE_BYTES = 1024 * 1024;

/** The test files of base, with the hidden tests laid over them. */
export async function testSourcesOf(runtime: Runtime, cell: CheckableCell): Promise<TestSource[]> {
  const { baseline } = await runtime.workspaces.startTree(cell);
  const given = new Set(cell.tests);
  const isTest = (path: string) => given.has(path) || classifyTestFile(path) === 'test';
  const files = new Map((await baseline.filesAfter(null, isTest)).map(({ path, content }) => [path, content]));
  for (const { path, file } of cell.hidden.filter((hidden) => isTest(hidden.path))) {
    if (file) files.set(path, runtime.recorder.store.read(file));
    else files.delete(path);
  }
  return [...files]
    .filter(([, content]) => content.length <= SOURCE_BYTES)
    .map(([path, content]) => ({ path, text: content.toString(), given: given.has(path) }));
}

/**
 * A test that fails with the oracle is tolerated, so a runner that stops there would hide every later test. Then the
 * check is tried again with the runner told to go on. Returns the oracle's runs that stand, and the way that won.
 */
export async function settleGoingOn(
  check: Check,
  runOracle: (goesOn: boolean) => Promise<CheckReport>,
): Promise<{ goesOn: boolean; runs: CheckReport[] }> {
  // cargo stops at the first red target by default, and at base or in a trial that may be any of them.
  if (check.format === 'libtest') return { goesOn: true, runs: [] };
  const first = await runOracle(false);
  if (check.format === 'exit-code' || first.obstacle || !first.tests.some(isFailure)) {
    return { goesOn: false, runs: [first] };
  }
  const second = await runOracle(true);
  const isRewritten = goingOnAfterFailures(check).run !== check.run;
  // Where only variables were added and they changed nothing, the second run is a repeat of the first.
  if (!isRewritten && second.tests.length <= first.tests.length && second.stopped === first.stopped) {
    return { goesOn: false, runs: [first, second] };
  }
  const isWorse = second.obstacle !== null || second.tests.length < first.tests.length;
  return isWorse ? { goesOn: false, runs: [first] } : { goesOn: true, runs: [second] };
}

export interface Grading extends Pick<PreparedCell, 'expectation' | 'obstacleAtBase'> {
  coverage?: Coverage;
}

/** The engine works this out itself, so that it stands whichever gates the study lists. */
export function gradingOf(cell: Cell, oracle: CheckReport[], base: CheckReport[], sources: TestSource[]): Grading {
  const baseline = { oracle, base, expect: cell.expect, mustRun: cell.mustRun, sources };
  const expectation = expectationOf(baseline);
  return { expectation, obstacleAtBase: base[0]?.obstacle?.kind ?? null, coverage: coverageOf(baseline, expectation) };
}

import { codeFilesOf, type ParsedFile } from '../change.js';
import { isInlineTest } from '../nodes.js';
import type { Detail } from './detail.js';
import { namesOf } from './names.js';
import { numbersOf } from './numbers.js';
import { pathsOf } from './paths.js';
import { readTests } from './tests.js';
import { textsOf } from './texts.js';

/** All that a change introduces and its tests may demand, with the likeliest first. */
export async function detailsOf(
  change: ParsedFile[],
  tests: Record<string, string>,
  basePaths: string[],
): Promise<Detail[]> {
  const files = codeFilesOf(change);
  // Rust's inline tests are hidden as inputs of the check, and the oracle's own copy shows what they use.
  const inline = Object.keys(tests).length > 0 ? [] : files.flatMap(({ source }) => source.nodes.filter(isInlineTest));
  const words = await readTests(inline.length > 0 ? { 'tests.rs': inline.map(({ text }) => text).join('\n') } : tests);
  const names = namesOf(change, files, words);
  const texts = textsOf(change, files, words).filter(({ text }) => !names.some((name) => name.text === text));
  const details = [...pathsOf(change, words, basePaths), ...names, ...texts, ...numbersOf(change, files, words)];
  // No control run can change those.
  if (inline.length > 0) for (const detail of details) detail.changeTest = undefined;
  const rank = ({ isInTests, changeTest }: Detail) => (isInTests ? (changeTest ? 1 : 0) : 2);
  return details.sort((a, b) => rank(a) - rank(b));
}

/**
 * - `demanded`: the tests fail when it is changed in the oracle.
 * - `free`: they pass.
 * - `fixed`: they fail even when it is changed in them too, so the language or a library chose it.
 */
export type Finding = 'demanded' | 'free' | 'fixed';

/** A detail and what was found about it, as plain data. The finding is null if the runs did not decide. */
export type Measured = Required<Pick<Detail, 'kind' | 'text' | 'file' | 'line' | 'wording'>> & {
  finding: Finding | null;
};

/** Runs the check with these details changed in the oracle, and with `inTests` in the tests too. Null if that shows nothing. */
export type Probe<T> = (details: T[], inTests: boolean) => Promise<'pass' | 'fail' | null>;

/**
 * Finds the items that fail alone. One passing run clears a whole group, so groups double after a pass and halve after
 * a failure. That costs one run if none fails, and about one run each if all do.
 */
async function sift<T>(
  items: T[],
  run: (group: T[]) => Promise<'pass' | 'fail' | null>,
  mayRun: (failed: T[]) => boolean,
) {
  const [passed, failed]: [T[], T[]] = [[], []];
  const left = [...items];
  for (let size = left.length; left.length > 0 && mayRun(failed); ) {
    const group = left.slice(0, size);
    const outcome = await run(group);
    if (outcome !== 'pass' && group.length > 1) {
      // The likeliest come first, so after the run of all of them the first is tried alone.
      size = group.length === items.length ? 1 : Math.ceil(group.length / 2);
      continue;
    }
    left.splice(0, group.length);
    if (outcome !== null) (outcome === 'pass' ? passed : failed).push(...group);
    size = outcome === 'pass' ? size * 2 : 1;
  }
  return { passed, failed };
}

/** Decides as many details as `budget` runs allow. One that is missing from the result is undecided. */
export async function findDemands<T extends Pick<Detail, 'changeTest'>>(
  details: T[],
  probe: Probe<T>,
  budget: number,
): Promise<Map<T, Finding>> {
  let runs = 0;
  const counted = (inTests: boolean) => (group: T[]) => {
    runs += 1;
    return probe(group, inTests);
  };
  const doubtful = (failed: T[]) => failed.filter(({ changeTest }) => changeTest);
  // Up to three runs are held back for the control of what has failed.
  const first = await sift(details, counted(false), (failed) => runs + Math.min(3, doubtful(failed).length) < budget);
  const control = await sift(doubtful(first.failed), counted(true), () => runs < budget);
  const findings = new Map<T, Finding>();
  for (const detail of first.passed) findings.set(detail, 'free');
  for (const detail of control.failed) findings.set(detail, 'fixed');
  for (const detail of [...first.failed.filter(({ changeTest }) => !changeTest), ...control.passed]) {
    findings.set(detail, 'demanded');
  }
  return findings;
}

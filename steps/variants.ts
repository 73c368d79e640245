import { compilerLines } from '../engine/checks/build-errors.js';
import type { CheckReport } from '../engine/checks/types.js';
import type { CellContext, Change } from '../engine/step/context.js';
import type { CodeFile, Files, ParsedFile } from '../engine/syntax/change.js';

/* What `strong-tests` and `fair-prompt` share. Both run the acceptance check on variants of the oracle. */

/** A variant is cut off after this many times the oracle's seconds, and some more for a busy machine. */
const PATIENCE = { times: 3, seconds: 5 };

/** - `unbuilt`: it does not compile. `unknown`: the check could not tell, as when a service did not start. */
export type Outcome = 'passed' | 'failed' | 'unbuilt' | 'hung' | 'unknown';

export interface Variants {
  change: ParsedFile[];
  /** The changed files that can be varied, and those of the solution that cannot. */
  files: CodeFile[];
  skipped: string[];
  /** The check's report with the oracle as it is. */
  report: CheckReport;
  run(files: Files): Promise<{ outcome: Outcome; report: CheckReport }>;
}

async function runVariant({ checks }: CellContext, oracle: Change, control: CheckReport, files: Files) {
  const timeout = Math.ceil(PATIENCE.times * control.seconds + PATIENCE.seconds);
  const report = await checks.runVariant(oracle, { files, timeout });
  const { green, unbuilt } = await checks.judge(report);
  const kind = report.obstacle?.kind;
  const isUnbuilt = unbuilt || kind === 'prepare' || (compilerLines(report.output) && !compilerLines(control.output));
  let outcome: Outcome = 'failed';
  if (green) outcome = 'passed';
  else if (kind === 'timeout' || kind === 'resources') outcome = 'hung';
  else if (isUnbuilt) outcome = 'unbuilt';
  else if (kind === 'service' || kind === 'harness-test') outcome = 'unknown';
  return { outcome, report };
}

/** The means to vary a cell's oracle, or a sentence that says why there are none. */
export async function variantsOf(context: CellContext): Promise<Variants | string> {
  const { cell, checks } = context;
  const { oracle } = cell;
  if (!oracle) return 'The cell has no oracle.';
  if (!cell.checks.includes('acceptance')) return 'The cell has no acceptance check.';
  const { codeFilesOf, isCoreFile, LANGUAGE_NAMES, parseChange } = await import('../engine/syntax/index.js');
  const change = await parseChange(await context.readChange(oracle));
  const files = codeFilesOf(change);
  if (files.length === 0) return `The oracle changes no source file that can be read as ${LANGUAGE_NAMES}.`;
  const report = await checks.run('acceptance', oracle);
  if (!(await checks.judge(report)).green) return 'The oracle does not pass the acceptance check.';
  const skipped = change.filter(
    (file) => file.after !== null && isCoreFile(file.path) && !files.includes(file as CodeFile),
  );
  return {
    ...{ change, files, report, skipped: skipped.map(({ path }) => path) },
    run: (edited) => runVariant(context, oracle, report, edited),
  };
}

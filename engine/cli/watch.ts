import { join } from 'node:path';
import type { Results, RunOptions } from '../index.js';
import { exitCodeOf, stopOnSignals } from './exit.js';
import { type JsonFlag, print, printJson, shortPath, useColor } from './output.js';

/** Prints results as JSON, or as the closing table. */
export async function showResults(results: Results, { json }: JsonFlag, afterword: string[]): Promise<void> {
  if (json) return printJson(results);
  const { renderSummary } = await import('../report/terminal.js');
  const summary = renderSummary(results, { color: useColor(process.stdout), width: process.stdout.columns });
  process.stdout.write(`${summary.trimEnd()}\n`);
  print(['', ...afterword].join('\n'));
}

export const whereIsReport = (root: string): string => `Report: ${shortPath(join(root, 'report.html'))}`;

/** The root does not keep the servers' addresses. */
export function howToResume(root: string, results?: Results): string {
  const path = shortPath(root);
  const resume = `Continue with: fairtrial resume ${path}${results?.run.sittings.at(-1)?.queued ? ' --queue URL --store URL' : ''}`;
  const waits = results?.trials.some(
    ({ reason, journal }) => reason === 'held' && journal.some(({ owner, to }) => owner === 'owner' && to === null),
  );
  return waits ? `Release held trials with: fairtrial approve ${path}\n${resume}` : resume;
}

/** V8 would grow its space for new objects by 30 MB, for no gain in speed here. A later V8 may lack the flag. */
async function keepHeapSmall(): Promise<void> {
  if (Number.parseInt(process.versions.node, 10) > 22) return;
  (await import('node:v8')).setFlagsFromString('--semi-space-growth-factor=1');
}

/** Runs something that writes a root, with progress, orderly stops, the closing table and the exit code. */
export async function watchRun(
  root: string,
  flags: JsonFlag,
  run: (controls: Pick<RunOptions, 'signal' | 'onReceipt' | 'onNotice'>) => Promise<Results>,
): Promise<void> {
  await keepHeapSmall();
  const { Progress } = await import('./progress.js');
  const progress = await Progress.open(flags);
  const { onReceipt, onNotice } = progress;
  const results = await run({ signal: stopOnSignals(), onReceipt, onNotice }).finally(() => progress.close());
  await showResults(results, flags, [
    whereIsReport(root),
    ...(results.status === 'incomplete' ? [howToResume(root, results)] : []),
  ]);
  process.exitCode = exitCodeOf(results);
}

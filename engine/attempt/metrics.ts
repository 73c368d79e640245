import { readIfPresent } from '../base/files.js';
import { lastWords, oneLine } from '../base/text.js';
import type { CheckReport } from '../checks/types.js';
import type { Verdict } from '../receipts/data.js';
import type { Evidence, Store } from '../receipts/store.js';
import type { Check } from '../spec/types.js';
import type { Attempt, Runtime } from './attempt.js';
import { type CheckRun, runCheck } from './check.js';

const NUMBER = /^[+-]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[+-]?\d+)?$/i;
const LONGEST_OUTPUT = 4096;

/** A metric's command runs as a check does: on base plus the full diff, after `prepare`, with no network. */
const checkFor = (run: string, timeout = 600): Check => ({
  ...{ run, timeout, format: 'exit-code', tree: 'full', git: true },
  ...{ setup: null, env: {}, mounts: [], network: 'none', services: {} },
});

/** The number that the command printed, or else why there is none. */
function numberIn({ obstacle, exitCode, output, dir }: CheckReport, store: Store): number | string {
  if (obstacle) return obstacle.detail;
  if (exitCode !== 0) return `Its command exited with ${exitCode}. ${lastWords(output)}`;
  const printed =
    readIfPresent(store.path(`${dir}/stdout.txt`), LONGEST_OUTPUT)
      ?.data.toString()
      .trim() ?? '';
  if (NUMBER.test(printed) && Number.isFinite(Number(printed))) return Number(printed);
  return `Its command must print one number and nothing else, but it printed "${oneLine(printed, 80)}".`;
}

/** Measures the study's `metrics` that have a command. None decides the outcome: with no number it is null, with a note. */
export async function measureByCommands(
  runtime: Runtime,
  { job }: Attempt,
  change: CheckRun['change'],
  evidence: Evidence,
): Promise<Verdict['measured']> {
  const measured: NonNullable<Verdict['measured']> = { metrics: {}, notes: [] };
  for (const [name, { run, timeout }] of Object.entries(runtime.study.spec.metrics ?? {})) {
    if (run === undefined) continue;
    const order = {
      name: `${name}@metric`,
      check: checkFor(run, timeout),
      change,
      evidence: evidence.within(`${name}@metric`),
    };
    const value = numberIn(await runCheck(runtime, job.prepared, order), runtime.recorder.store);
    measured.metrics[name] = typeof value === 'number' ? value : null;
    if (typeof value === 'string') measured.notes.push(`The metric ${name} is unknown. ${value}`.trim());
  }
  return Object.keys(measured.metrics).length > 0 ? measured : undefined;
}

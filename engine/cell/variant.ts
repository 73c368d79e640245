import type { Runtime } from '../attempt/attempt.js';
import { blocked, runCheck } from '../attempt/check.js';
import { sha256 } from '../base/digest.js';
import { timerMs } from '../base/time.js';
import type { CheckReport } from '../checks/types.js';
import { MODE } from '../git/listing.js';
import type { Evidence } from '../receipts/store.js';
import type { Change, Variant } from '../step/context.js';
import type { CheckableCell } from '../workspace/prepared-cell.js';

/** Runs the acceptance check with a variant's files laid over the change and the hidden tests. They are kept as evidence. */
export async function runVariant(
  runtime: Runtime,
  cell: CheckableCell,
  { change, files, timeout, evidence }: Variant & { change: Change | null; evidence: Evidence },
): Promise<CheckReport> {
  const laid = Object.entries(files).map(([path, text]) => ({
    path,
    mode: text?.startsWith('#!') ? MODE.executable : cell.hidden.find((test) => test.path === path)?.mode,
    file: text === null ? null : evidence.write(`files/${sha256(text)}`, text),
  }));
  evidence.json('files.json', laid);
  const varied = { ...cell, hidden: [...cell.hidden.filter(({ path }) => !Object.hasOwn(files, path)), ...laid] };
  // The limit covers `prepare` too, which may run the code that hangs.
  const limit = new AbortController();
  const timer = timeout === undefined ? undefined : setTimeout(() => limit.abort(), timerMs(timeout));
  const signal = AbortSignal.any([runtime.signal, limit.signal]);
  try {
    return await runCheck({ ...runtime, signal }, varied, { name: 'acceptance', change, evidence });
  } catch (error) {
    if (runtime.signal.aborted || !limit.signal.aborted) throw error;
    const cutOff = blocked('timeout', `The variant was cut off after ${timeout} s.`);
    const report = { check: 'acceptance', ...cutOff, seconds: timeout ?? 0, dir: evidence.dir };
    evidence.json('result.json', report);
    return report;
  } finally {
    clearTimeout(timer);
  }
}

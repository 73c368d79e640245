import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Runtime } from '../../attempt/attempt.js';
import { Refusal } from '../../base/refusal.js';
import { timerMs } from '../../base/time.js';
import { admitCell } from '../../cell/admit.js';
import { checkRun } from '../../commands/run.js';
import type { Admission } from '../../receipts/data.js';
import { withScratchRuntime } from '../../run/runtime.js';
import type { Study } from '../../spec/types.js';
import type { Contexts } from '../../step/context.js';
import type { AnyStep, Registry } from '../../step/define.js';
import { reject } from '../../step/result.js';
import { withTempFolder } from '../../workspace/temp-folder.js';
import { freePath, STUDY, writeStudyFolder } from '../study-folder.js';
import { type Draft, entryOf, type Frame, newStudy } from './study-text.js';
import { WRITER } from './writer.js';

/** What the engine's entry point lends to authoring. */
export interface Engine {
  load(file: string): Promise<Study>;
  registry: Registry;
}

export interface Rehearsed {
  runtime: Runtime;
  admission: Admission;
  /** The check ran out of time with the oracle. */
  isSlow: boolean;
  /** Copies a folder of the evidence to a new folder at or near `to`, and returns that. Null if there is none. */
  keep(dir: string, to: string): string | null;
}

/** A place in a draft, which is gone by now, would only mislead. */
const unplaced = ({ kind, problems }: Refusal): Refusal =>
  new Refusal(
    kind,
    problems.map(({ file: _file, line: _line, column: _column, ...problem }) => problem),
  );

export const TOO_SLOW = 'The check ran out of time with the oracle. Raise it with --set checks.acceptance.timeout=30m.';

/** The check at base may take this many times as long as with the oracle. */
const SLOWER_AT_BASE = 10;

/** The bug is an endless loop, or slowness. No gate admits a base that times out, so its full timeout is not waited for. */
export class HangsAtBase extends Error {
  constructor(seconds: number) {
    super(
      `At base the check had not ended after ${Math.round(seconds)} s, which is far longer than with the oracle. A higher --quick waits longer.`,
    );
  }
}

interface Order {
  frame: Frame;
  draft: Draft;
  repeats: boolean;
  /** The seconds that the check at base may always take. */
  patience: number;
  signal: AbortSignal;
}

/**
 * The first gate runs the check four times before it judges. Most candidates that fail show it in one run or two.
 * Without `repeats`, those two are all.
 */
function withFewerRuns(registry: Registry, { repeats, patience }: Order, hang: AbortController): Registry {
  const [red, green] = [registry['red-at-base'], registry['green-with-oracle']] as [AnyStep, AnyStep];
  const once = (gate: AnyStep) => (context: Contexts['cell']) => gate.run(context as never, { runs: 1 } as never);
  const run = async (context: Contexts['cell'], options: never) => {
    const { obstacle, seconds } = await context.checks.run('acceptance', context.cell.oracle);
    if (!obstacle) {
      const limit = Math.max(patience, SLOWER_AT_BASE * seconds);
      const timer = setTimeout(() => hang.abort(new HangsAtBase(limit)), timerMs(limit));
      await context.checks.run('acceptance', null).finally(() => clearTimeout(timer));
      const first = await once(red)(context);
      return first.status === 'ok' && repeats ? red.run(context as never, options) : first;
    }
    const detail = `The check cannot run with the oracle. ${obstacle.detail}`;
    return reject('check-cannot-run', obstacle.kind === 'timeout' ? TOO_SLOW : detail);
  };
  return { ...registry, [red.name]: { ...red, run }, [green.name]: repeats ? green : { ...green, run: once(green) } };
}

/** Writes a study of one cell, as it would be written for good, and sends that cell through the real gates. It may throw `HangsAtBase`. */
export async function rehearse<T>(
  { load, registry }: Engine,
  order: Order,
  use: (rehearsed: Rehearsed) => Promise<T>,
): Promise<T> {
  const { frame, draft } = order;
  const hang = new AbortController();
  return withTempFolder(async ({ path: dir }) => {
    const entry = entryOf(draft);
    writeStudyFolder(join(dir, 'draft'), { ...entry.files, [STUDY]: newStudy(frame, [entry]) });
    const study = await load(join(dir, 'draft', STUDY)).catch((error) =>
      Promise.reject(error instanceof Refusal ? unplaced(error) : error),
    );
    const arms = Object.keys(study.spec.arms).filter((arm) => ['noop', WRITER].includes(arm));
    const { machine, problems } = await checkRun(study, registry, { arms });
    if (problems.length > 0) throw unplaced(new Refusal('unmet', problems));

    const options = {
      registry: withFewerRuns(registry, order, hang),
      backend: machine.backend,
      hidden: { places: [], answers: [frame.repo] },
      signal: AbortSignal.any([order.signal, hang.signal]),
    };
    return withScratchRuntime(study, options, async (runtime) => {
      const admission = await admitCell(runtime, runtime.study.cell(draft.candidate.id));
      const isSlow = admission.detail === TOO_SLOW;
      return use({ runtime, admission, isSlow, keep: (from, to) => keep(runtime.recorder.store.path(from), to) });
    });
  });
}

function keep(from: string, to: string): string | null {
  if (!existsSync(from)) return null;
  const free = freePath(to);
  cpSync(from, free, { recursive: true, filter: (path) => path !== join(from, 'hidden') && !path.endsWith('.patch') });
  return free;
}

import type { Json } from '../../base/json.js';
import { LIMITS } from '../../base/limits.js';
import { messageOf } from '../../base/refusal.js';
import { onAbort } from '../../base/time.js';
import type { StepResult } from '../../receipts/data.js';
import type { Emit } from '../../receipts/receipt.js';
import { Evidence } from '../../receipts/store.js';
import type { Session } from '../../sandbox/session.js';
import type { Cell, StepUse } from '../../spec/types.js';
import type { CellFacts, Contexts, StepChecks, StepSession } from '../../step/context.js';
import type { Stage } from '../../step/define.js';
import { toResult } from '../../step/result.js';
import type { Bench } from './bench.js';

/** How long a step may take to return after its signal aborts. */
const GRACE_MS = 10_000;

type Provided = 'session' | 'history' | 'signal' | 'text' | 'save' | 'record' | 'defer';

export interface StepRun<S extends Stage> {
  use: StepUse;
  /** The folder under which the step gets its own. */
  dir: string;
  emit: Emit;
  history: Json[];
  signal: AbortSignal;
  session(): Promise<Session>;
  /** The part of the context that belongs to the stage. */
  context(own: { emit: Emit; evidence: Evidence }): Omit<Contexts[S], Provided>;
  /** The result of a step that threw, or did not return. */
  broken(detail: string): StepResult;
  /** Has the last word on the result, and ends what the step left running. */
  settle(result: StepResult, evidence: Evidence): Promise<StepResult>;
}

export const factsOf = (bench: Bench, cell: Cell): CellFacts => ({
  id: cell.id,
  prompt: bench.inputs.text(cell.prompt),
  tags: cell.tags,
  expect: cell.expect,
  checks: Object.keys(cell.checks),
});

/** A step's `checks`, from the means to run one. */
export const repeating = (run: StepChecks['run']): StepChecks => ({
  run,
  async repeat(name, change, runs) {
    const reports = [];
    while (reports.length < runs) reports.push(await run(name, change));
    return reports;
  },
});

function stepSession(open: () => Promise<Session>, signal: AbortSignal): StepSession {
  return {
    exec: async (command, { args, env, stdin, timeout } = {}) =>
      (await open()).exec(command, { args, env, stdin, timeout, signal }),
    spawn: async (command, { args, env, stdin, timeout } = {}) =>
      (await open()).spawn(command, { args, env, stdin, timeout }),
    async get(url, { bearer, timeout } = {}) {
      const session = await open();
      const token = bearer === undefined ? undefined : session.env[bearer];
      if (bearer !== undefined && token === undefined) return { error: `the variable ${bearer} is not set` };
      return session.get(url, { timeout, headers: token ? { authorization: `Bearer ${token}` } : {} });
    },
    readState: async (path) => (await open()).read(`state/${path}`, LIMITS.outputBytes).data.toString(),
  };
}

/** Rejects if `task` outlasts the signal by more than the grace period. */
function bounded<T>(task: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    let timer: NodeJS.Timeout | undefined;
    const unwatch = onAbort(signal, () => {
      timer = setTimeout(() => reject(new Error('it did not stop when its signal aborted')), GRACE_MS);
    });
    task.then(resolve, reject).finally(() => {
      unwatch();
      clearTimeout(timer);
    });
  });
}

/** Runs one step between its `started` and `finished` receipts. */
export async function runStep<S extends Stage>(bench: Bench, run: StepRun<S>): Promise<StepResult> {
  const { use, signal } = run;
  const { redactor } = bench;
  const evidence = new Evidence(bench.store, `${run.dir}/steps/${use.name}`);
  const deferred: (() => unknown)[] = [];
  let over = false;
  const emit: Emit = (entry) => {
    if (!over) run.emit({ ...entry, step: use.name });
  };
  const context = {
    ...run.context({ emit, evidence }),
    session: stepSession(run.session, signal),
    history: structuredClone(run.history),
    signal,
    text: (source) => bench.inputs.text(source),
    save: (name, content) => evidence.write(name, redactor.bytes(Buffer.from(content))).path,
    record: (event) => emit({ type: 'event', data: redactor.json(JSON.parse(JSON.stringify(event ?? null))) }),
    defer: (cleanUp) => void deferred.push(cleanUp),
  } satisfies Pick<Contexts[Stage], Provided>;

  const act = async () => {
    try {
      const step = await bench.step(use);
      return toResult(await step.run(context as never, structuredClone(use.with) as never));
    } finally {
      await cleanUp(deferred);
    }
  };
  emit({ type: 'started', data: { uses: use.uses } });
  const returned = await bounded(act(), signal).catch((error) => {
    bench.disk.notice(error);
    return run.broken(`The step ${use.name} broke: ${messageOf(error)}`);
  });
  const result = redactor.json(await run.settle(returned, evidence));
  emit({ type: 'finished', data: result, files: evidence.take() });
  over = true;
  return result;
}

async function cleanUp(deferred: (() => unknown)[]): Promise<void> {
  const last = deferred.pop();
  if (!last) return;
  try {
    await last();
  } finally {
    await cleanUp(deferred);
  }
}

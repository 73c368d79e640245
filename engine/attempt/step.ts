import type { Json } from '../base/json.js';
import { LIMITS } from '../base/limits.js';
import { messageOf } from '../base/refusal.js';
import { onAbort } from '../base/time.js';
import type { StepResult } from '../receipts/data.js';
import type { Emit } from '../receipts/receipt.js';
import type { Evidence } from '../receipts/store.js';
import { saveOutFolder } from '../sandbox/kept-files.js';
import type { Session } from '../sandbox/session.js';
import type { Cell, StepUse } from '../spec/types.js';
import type { CellFacts, Change, Contexts, StepChecks, StepSession } from '../step/context.js';
import type { Stage } from '../step/define.js';
import { toResult } from '../step/result.js';
import type { FrozenStudy } from '../workspace/frozen-study.js';
import { patchOf, type SealedCell } from '../workspace/prepared-cell.js';
import type { Tree } from '../workspace/workspaces.js';
import type { Runtime } from './attempt.js';

/* Runs one gate, phase or grader. A built-in step and a user's own take the same path. */

/** How long a step may take to return after its signal aborts. */
const GRACE_MS = 10_000;

/** Where a step's receipts and files go. */
export interface StepRecord {
  emit: Emit;
  evidence: Evidence;
}

/** Runs `act` between a step's `started` and `finished` receipts. `dir` is the folder under which it gets its own. */
export async function recordStep(
  { recorder }: Pick<Runtime, 'recorder'>,
  { use, dir, emit }: { use: StepUse; dir: string; emit: Emit },
  act: (own: StepRecord) => Promise<StepResult>,
): Promise<StepResult> {
  const evidence = recorder.evidence(`${dir}/steps/${use.name}`);
  let over = false;
  const own: Emit = (entry) => {
    if (!over) emit({ ...entry, step: use.name });
  };
  own({ type: 'started', data: { uses: use.uses } });
  const result = await act({ emit: own, evidence });
  own({ type: 'finished', data: result, files: evidence.take() });
  over = true;
  return result;
}

type Provided = 'session' | 'history' | 'signal' | 'text' | 'save' | 'record' | 'defer';

export interface StepCall<S extends Stage> {
  use: StepUse;
  history: Json[];
  signal: AbortSignal;
  session(): Promise<Session>;
  /** The part of the context that belongs to the stage. */
  context: Omit<Contexts[S], Provided>;
  /** The result of a step that threw, or did not return. */
  broken(detail: string): StepResult;
}

/** Gives a step its context, and returns its result. */
export async function callStep<S extends Stage>(
  { study, recorder: { redactor }, disk }: Pick<Runtime, 'study' | 'recorder' | 'disk'>,
  { emit, evidence }: StepRecord,
  call: StepCall<S>,
): Promise<StepResult> {
  const { use, signal } = call;
  const deferred: (() => unknown)[] = [];
  const context = {
    ...call.context,
    session: stepSession(call.session, signal),
    history: structuredClone(call.history),
    signal,
    text: (source) => study.inputs.text(source),
    save: (name, content) => evidence.write(name, redactor.bytes(Buffer.from(content))).path,
    record: (event) => emit({ type: 'event', data: JSON.parse(JSON.stringify(event ?? null)) }),
    defer: (cleanUp) => void deferred.push(cleanUp),
  } satisfies Pick<Contexts[Stage], Provided>;

  const act = async () => {
    try {
      const step = await study.step(use);
      return toResult(await step.run(context as never, structuredClone(use.with) as never));
    } finally {
      await cleanUp(deferred);
    }
  };
  return bounded(act(), signal).catch((error) => {
    disk.notice(error);
    return call.broken(`The step ${use.name} broke: ${messageOf(error)}`);
  });
}

/** The session of a gate or a grader: a fresh tree with no network, made only if the step runs a command. */
export async function withStepSession<T>(
  { study, workspaces, recorder }: Pick<Runtime, 'study' | 'workspaces' | 'recorder'>,
  cell: SealedCell,
  change: Change | null,
  evidence: Evidence,
  use: (open: () => Promise<Session>) => Promise<T>,
): Promise<T> {
  const { spec, inputs } = study;
  let tree: Tree | undefined;
  let opening: Promise<Session> | undefined;
  const open = async () => {
    tree = await workspaces.create(cell, { patch: change ? patchOf(change, 'full') : undefined });
    const env = { ...spec.env, TRIAL_CELL: cell.id };
    return tree.open({
      inputs: inputs.forChecks(),
      network: 'none',
      mounts: spec.isolation.mounts,
      env,
      limited: change !== null,
    });
  };
  try {
    return await use(() => {
      opening ??= open();
      return opening;
    });
  } finally {
    const session = await opening?.catch(() => undefined);
    await session?.close();
    if (session) await saveOutFolder(session.host.own, evidence, recorder.redactor);
    await tree?.remove();
  }
}

export const factsOf = ({ inputs }: FrozenStudy, cell: Cell): CellFacts => ({
  id: cell.id,
  prompt: inputs.text(cell.prompt),
  tags: cell.tags,
  expect: cell.expect,
  ...(cell.mustRun && { mustRun: cell.mustRun }),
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

async function cleanUp(deferred: (() => unknown)[]): Promise<void> {
  const last = deferred.pop();
  if (!last) return;
  try {
    await last();
  } finally {
    await cleanUp(deferred);
  }
}

import type { RunState } from '../../receipts/state.js';
import type { Spec } from '../../spec/types.js';
import { meterRun, tokensOf } from '../usage.js';
import { distinct } from './group.js';
import { reusedRuns } from './reused.js';
import type { IsolationResult, RunFacts } from './run-schema.js';
import { assignmentsOf, workerIsolation, workersOf } from './workers.js';

export type Started = NonNullable<RunState['started']>;

const NO_SANDBOX = 'No sandbox was used, so nothing kept an agent from reading the solution or the hidden tests.';
const SOMETIMES_NO_SANDBOX = 'Part of this run had no sandbox.';

export function runFacts(spec: Spec, state: RunState, started: Started): RunFacts {
  const { usage, metering } = meterRun(state);
  const chosenCells = new Set(started.cells);
  return {
    id: started.id,
    mode: started.mode,
    file: started.file,
    overrides: started.overrides,
    omitted: {
      cells: spec.cells.map((cell) => cell.id).filter((id) => !chosenCells.has(id)),
      arms: started.mode === 'admit' ? [] : Object.keys(spec.arms).filter((name) => !started.arms.includes(name)),
    },
    repeats: spec.repeats,
    startedAt: started.at,
    endedAt: state.ended?.at ?? null,
    sittings: [started, ...state.resumes].map(({ at, toolchain, sandboxed, jobs, queued = false }) => ({
      at,
      toolchain,
      sandboxed,
      jobs,
      queued,
    })),
    workers: workersOf(state),
    reused: reusedRuns(state),
    stopped: state.ended?.stopped ?? null,
    detail: state.ended?.detail ?? null,
    resetsAt: state.ended?.resetsAt ?? null,
    budget: state.resumes.findLast((resume) => resume.budget)?.budget ?? spec.budget,
    spent: {
      cost: usage?.cost ?? null,
      tokens: tokensOf(usage),
      costKnown: metering.costKnown,
      tokensKnown: metering.tokensKnown,
    },
  };
}

export function isolationOf(spec: Spec, state: RunState, started: Started): IsolationResult {
  const sittings = [started, ...state.resumes];
  const open = sittings.filter((sitting) => !sitting.sandboxed);
  const stated = distinct(sittings.flatMap((sitting) => sitting.caveats));
  const unconfined = reusedRuns(state).filter(({ sandboxed }) => !sandboxed);
  const assignments = assignmentsOf(state);
  const caveats = [
    ...(open.length > 0 && open.length < sittings.length ? [SOMETIMES_NO_SANDBOX] : []),
    // A sitting explains its own lack of a sandbox. If it does not, the results still must.
    ...(open.length === sittings.length && !stated.some((caveat) => /sandbox/i.test(caveat)) ? [NO_SANDBOX] : []),
    ...stated,
    ...workerIsolation(assignments, stated),
    ...unconfined.map(({ root }) => `The trials taken from ${root} ran with no sandbox.`),
  ];
  const made = [...state.trials.values()].flatMap(({ attempts }) =>
    attempts.flatMap(({ opened }) => opened?.proof ?? []),
  );
  const held = made.filter((proof) => proof.held).length;
  const { history, network } = spec.isolation;
  return {
    sandboxed: open.length + unconfined.length === 0 && assignments.every(({ worker }) => worker.sandboxed),
    caveats,
    history,
    network,
    proofs: { held, failed: made.length - held },
  };
}

import { type Static, Type } from '@sinclair/typebox';
import { distinct, groupBy } from '../../base/lists.js';
import { Closed, Nullable, OneOf } from '../../base/shape.js';
import { Toolchain } from '../../receipts/data.js';
import { RECEIPT_DATA } from '../../receipts/receipt.js';
import type { RunState } from '../../receipts/state.js';
import type { Spec } from '../../spec/types.js';
import { meterRun, tokensOf } from '../usage.js';
import { Amount, Count, flag, Text, texts } from './fields.js';
import { assignmentsOf, WorkerResult, workerIsolation, workersOf } from './workers.js';

const ReusedRun = Closed({
  ...RECEIPT_DATA.reused.properties.from.properties,
  trials: Count,
  arms: Type.Array(Text),
  /** When those trials ran. */
  from: Text,
  to: Text,
});
export type ReusedRun = Static<typeof ReusedRun>;

function reusedRuns(state: RunState): ReusedRun[] {
  const taken = [...state.trials.values()].flatMap(({ reused, arm, attempts }) =>
    reused ? { reused, arm, attempts } : [],
  );
  return [...groupBy(taken, ({ reused }) => reused.run).values()].flatMap((group) => {
    const times = group.flatMap(({ attempts }) => attempts.map(({ startedAt }) => startedAt)).sort();
    const arms = distinct(group.map(({ arm }) => arm)).sort();
    return group[0]
      ? { ...group[0].reused, trials: group.length, arms, from: times[0] ?? '', to: times.at(-1) ?? '' }
      : [];
  });
}

const EngineStart = Closed({
  at: Text,
  toolchain: Toolchain,
  sandboxed: Type.Boolean(),
  jobs: Count,
  queued: flag('Its attempts went to workers.'),
});

export const RunFacts = Closed({
  id: Text,
  mode: OneOf(['run', 'admit']),
  file: Text,
  overrides: texts('The `--set` arguments.'),
  omitted: Closed({
    cells: texts('Cells of the study that `--cell` left out.'),
    arms: texts('Arms of the study that `--arm` left out.'),
  }),
  repeats: Count,
  startedAt: Text,
  endedAt: Nullable(Text, { description: 'Null while the run is under way, and after it was killed.' }),
  sittings: Type.Array(EngineStart, { description: 'The start, then each resume.' }),
  workers: Type.Array(WorkerResult, { description: 'Those that took attempts from a queue.' }),
  reused: Type.Array(ReusedRun, { description: 'The runs that trials were taken from.' }),
  ...RECEIPT_DATA['run-ended'].properties,
  budget: Closed({ cost: Amount, tokens: Amount }, { description: 'The caps now in force. Null: no cap.' }),
  spent: Closed({
    cost: Amount,
    tokens: Amount,
    costKnown: flag('If false, `cost` is a lower bound, and a cost cap cannot hold.'),
    tokensKnown: flag('If false, `tokens` is a lower bound, and a token cap cannot hold.'),
  }),
});
export type RunFacts = Static<typeof RunFacts>;

export const IsolationResult = Closed({
  sandboxed: flag('True only if the start, every resume and every worker was.'),
  caveats: Type.Array(Text),
  history: OneOf(['ancestors', 'base-only']),
  network: Nullable(Type.Union([OneOf(['none', 'host']), Type.Array(Text)]), {
    description: "Null: the hosts that each arm's agent needs.",
  }),
  proofs: Closed({ held: Count, failed: Count }, { description: 'Attempts, by how their proof ended.' }),
});
export type IsolationResult = Static<typeof IsolationResult>;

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
  const starts = [started, ...state.resumes];
  const open = starts.filter((start) => !start.sandboxed);
  const stated = distinct(starts.flatMap((start) => start.caveats));
  const unconfined = reusedRuns(state).filter(({ sandboxed }) => !sandboxed);
  const assignments = assignmentsOf(state);
  const caveats = [
    ...(open.length > 0 && open.length < starts.length ? [SOMETIMES_NO_SANDBOX] : []),
    // A start explains its own lack of a sandbox. If it does not, the results still must.
    ...(open.length === starts.length && !stated.some((caveat) => /sandbox/i.test(caveat)) ? [NO_SANDBOX] : []),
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

import type { Static } from '@sinclair/typebox';
import { canonical, isRecord } from '../../base/json.js';
import { groupBy } from '../../base/lists.js';
import { unmet } from '../../base/refusal.js';
import { withdrawalOf } from '../../receipts/judgement.js';
import { type RunState, trialKey } from '../../receipts/state.js';
import { armDifferences } from '../../spec/confounds.js';
import { phasesInUse } from '../../spec/resolve.js';
import { isScoredOnly } from '../../spec/scoring.js';
import type { Arm, Seat, Spec } from '../../spec/types.js';
import { deciderOf, decisionOf, withEarlyStop } from '../decision/result.js';
import { NO_SHEETS } from '../framework/marks.js';
import { frameworkOf, seatResult } from '../framework/score.js';
import { listPricesOf } from '../usage.js';
import { amendmentsOf, withWithdrawal } from './amendments.js';
import { answerOf } from './answer.js';
import { armResult, kindOf } from './arms.js';
import { caveatsOf } from './caveats.js';
import { concernsAfter, soundCellsOf } from './cell-quality.js';
import { type CellResult, cellResult } from './cells.js';
import { comparisonsOf } from './comparisons.js';
import { parentResult } from './parent.js';
import { isolationOf, runFacts, type Started } from './run.js';
import type { Findings, Results, Reviewer } from './schema.js';
import { withScore } from './scored.js';
import { tagResults } from './tags.js';
import { isNeeded } from './tallies.js';
import type { TrialResult } from './trial-schema.js';
import { trialResult } from './trials.js';
import { usageMetrics } from './usage-metrics.js';

type Measured = Omit<Findings, 'version' | 'study' | 'question' | 'soundCells'>;
type ArmEntry = [name: string, arm: Arm];

/** A pure fold: the same snapshot and receipts give the same results, in the spec's order, on any machine. */
export function buildResults(spec: Spec, state: RunState): Results {
  const { started } = state;
  if (!started) throw unmet('The receipts do not record the start of a run.', 'Run the study again in a new root.');

  const all = measure(spec, state, started);
  const soundCells = soundCellsOf(all, (cells) => {
    const narrowed = { ...started, cells };
    return measure(spec, { ...state, started: narrowed }, narrowed);
  });
  const measured = { soundCells, ...all };
  const heading = { version: 1, study: { name: spec.name, digest: started.digest }, question: spec.question } as const;
  const findings = { ...heading, ...measured };
  return { ...heading, answer: answerOf(findings), caveats: caveatsOf(findings), ...measured };
}

function measure(spec: Spec, state: RunState, started: Started): Measured {
  const chosenCells = new Set(started.cells);
  const cells = spec.cells
    .filter((cell) => chosenCells.has(cell.id))
    .map((cell) => cellResult(cell, state.cells.get(cell.id)));
  const chosenArms = Object.entries(spec.arms).filter(
    ([name]) => started.mode === 'run' && started.arms.includes(name),
  );
  const decider = deciderOf(spec, state);
  const trials = plannedTrials(cells, chosenArms, spec, state).map((trial) => withEarlyStop(trial, decider));
  const stopped = trials.every(isNeeded) ? null : decider;
  const arms = armResults(chosenArms, trials, spec.repeats, state, stopped?.order ?? null);
  const contestants = Object.keys(arms).filter((name) => arms[name]?.kind !== 'control');
  const compares = !isScoredOnly(spec) || (started.comparesScores && cells.length > 1);

  const contested = groupBy(
    trials.filter(({ arm }) => contestants.includes(arm)),
    ({ cell }) => cell,
  );
  for (const { id, concerns } of cells) concerns.push(...concernsAfter(contested.get(id) ?? [], state));

  return {
    decision: decider && decisionOf(decider),
    stoppedEarly: stopped !== null,
    status: withdrawalOf(state) ? 'withdrawn' : isComplete(state, cells, trials) ? 'complete' : 'incomplete',
    isolation: isolationOf(spec, state, started),
    run: runFacts(spec, state, started),
    ...listPricesOf(state),
    pins: Object.fromEntries(Object.entries(spec.inputs).map(([path, input]) => [path, input.sha256])),
    cells,
    trials,
    arms,
    vary: spec.vary,
    armDifferences: spec.vary === null ? armDifferences({ ...spec, arms: Object.fromEntries(chosenArms) }) : [],
    comparisons: compares ? comparisonsOf(contestants, trials, stopped) : [],
    tags: tagResults(cells, trials, arms, stopped?.order ?? null),
    scoring: frameworkOf(spec),
    reviewers: reviewersOf(spec),
    amendments: amendmentsOf(spec, state, trials),
    parent: started.parent ? parentResult(started.parent, trials) : null,
  };
}

/** A cell that is not yet judged may still be admitted, so its trials are pending. */
function plannedTrials(cells: CellResult[], arms: ArmEntry[], spec: Spec, state: RunState): TrialResult[] {
  const sheets = state.started?.sheets ?? NO_SHEETS;
  return cells
    .filter((cell) => cell.admitted !== false)
    .flatMap((cell) =>
      arms.flatMap(([name, arm]) =>
        Array.from({ length: spec.repeats }, (_, index) => {
          const id = { cell: cell.id, arm: name, repeat: index + 1 };
          const timed = ['cli', 'scripted'].includes(kindOf(arm));
          const own = state.trials.get(trialKey(id));
          const oracle = state.cells.get(cell.id)?.admission?.oracleFootprint;
          const [trial, last] = [trialResult(id, own, timed, oracle), own?.attempts.at(-1)];
          if (last) Object.assign(trial.metrics, usageMetrics(spec, arm, last));
          return withScore(withWithdrawal(trial, own, state, spec), own, spec, sheets);
        }),
      ),
    );
}

function armResults(
  arms: ArmEntry[],
  trials: TrialResult[],
  repeats: number,
  state: RunState,
  order: string[] | null,
): Results['arms'] {
  const byArm = groupBy(trials, (trial) => trial.arm);
  return Object.fromEntries(
    arms.map(([name, arm]) => {
      const own = byArm.get(name) ?? [];
      const attempts = own.flatMap((trial) =>
        // A recording was made once, however often it is graded.
        (state.trials.get(trialKey(trial))?.attempts ?? []).map((attempt) =>
          arm.agent === 'recorded' && trial.repeat > 1 ? { ...attempt, used: [] } : attempt,
        ),
      );
      return [name, armResult(arm, own, attempts, repeats, order)];
    }),
  );
}

const isComplete = (state: RunState, cells: CellResult[], trials: TrialResult[]): boolean =>
  state.ended?.stopped === null &&
  cells.every((cell) => cell.admitted !== null) &&
  trials.every((trial) => trial.outcome !== 'pending' && trial.outcome !== 'fault');

const reviewersOf = (spec: Spec): Static<typeof Reviewer>[] =>
  // Many cells may have the same phase.
  [...new Map(phasesInUse(spec).map(({ use }) => [canonical(use), use])).values()]
    .filter(
      ({ with: { seats } }) => isRecord(seats) && Object.values(seats).every((seat) => isRecord(seat) && seat.agent),
    )
    .flatMap(({ name, with: { seats } }) =>
      Object.entries(seats as unknown as Record<string, Seat>).map(([seat, given]) => ({
        step: name,
        seat,
        ...seatResult(given),
      })),
    );

import { invalid } from '../base/refusal.js';
import type { TrialId } from '../receipts/state.js';
import { seededOrder } from '../scoring/decision/cells.js';
import { itemsOfCell, NO_SHEETS } from '../scoring/framework/marks.js';
import { detectableGap } from '../scoring/statistics/power.js';
import { sum } from '../scoring/statistics/rates.js';
import { isControl, isRecorded } from '../spec/agents.js';
import { phasesInUse } from '../spec/resolve.js';
import { suggest } from '../spec/suggest.js';
import type { Spec } from '../spec/types.js';
import type { Forecast } from './forecast.js';

export interface Selection {
  cells: string[];
  arms: string[];
}

/** What a run will do, and the most that it can take. */
export interface Plan extends Selection {
  study: string;
  repeats: number;
  trials: number;
  /** How many of them earlier roots seem to have. Admission confirms it. */
  reused: number;
  /** The arms whose agent has to run. */
  paying: string[];
  gates: string[];
  phases: string[];
  worstCase: {
    /** Attempts in which an agent runs, if every one faults but the last. */
    attempts: number;
    /** Their time limits, added up. */
    agentSeconds: number;
    /** Questions to judges, before any retry. */
    judgeQuestions: number;
    /** The study's budget. Null: no cap. */
    cost: number | null;
    tokens: number | null;
  };
  /** About how large a gap between two arms' rates this design can detect. Null: none. */
  detectableGap: number | null;
  comparisons: number;
  /** Only `--check` works this out. */
  forecast?: Forecast;
}

function choose(kind: string, known: string[], wanted: string[] | undefined): string[] {
  const unknown = wanted?.find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw invalid(`The study has no ${kind} "${unknown}".`, suggest(unknown, known, `${kind}s`));
  return wanted?.length ? known.filter((name) => wanted.includes(name)) : known;
}

export function planRun(
  spec: Spec,
  wanted: Partial<Selection>,
  isReused: (id: TrialId) => boolean,
  sheets = NO_SHEETS,
): Plan {
  const cells = choose(
    'cell',
    spec.cells.map(({ id }) => id),
    wanted.cells,
  );
  const arms = choose('arm', Object.keys(spec.arms), wanted.arms);
  const chosen = arms.flatMap((name) => spec.arms[name] ?? []);
  const trials = [...trialsInOrder({ cells, arms }, spec.repeats)];
  const fresh = trials.filter((id) => !isReused(id));
  const paid = fresh.filter(({ arm }) => spec.arms[arm] && !isRecorded(spec.arms[arm]));
  const attempts = paid.length * spec.limits.attempts;
  const { scorer, adjudicator, slice = 1 } = spec.scoring?.judges ?? {};
  const slices = scorer ? sum(trials.map(({ cell }) => Math.ceil(itemsOfCell(spec, sheets, cell).length / slice))) : 0;
  const judgeQuestions = adjudicator ? 2 * slices : slices;
  const contestants = chosen.filter((arm) => !isControl(arm)).length;
  const comparisons = (contestants * (contestants - 1)) / 2 || 0;
  return {
    study: spec.name,
    cells,
    arms,
    repeats: spec.repeats,
    trials: trials.length,
    reused: trials.length - fresh.length,
    paying: arms.filter((name) => paid.some(({ arm }) => arm === name)),
    gates: spec.gates.map(({ name }) => name),
    phases: [...new Set(phasesInUse(spec).map(({ use }) => use.name))],
    worstCase: { attempts, agentSeconds: attempts * spec.limits.time, judgeQuestions, ...spec.budget },
    detectableGap: detectableGap(cells.length, spec.repeats, Math.max(1, comparisons)),
    comparisons,
  };
}

function rotated(arms: string[], round: number): string[] {
  const first = round % arms.length;
  return [...arms.slice(first), ...arms.slice(0, first)];
}

/**
 * Every arm meets a cell before any meets the next, and the arm that goes first rotates. So a provider's bad hour, or
 * the end of the budget, falls on all arms alike.
 */
export function* trialsInOrder({ cells, arms }: Selection, repeats: number): Generator<TrialId> {
  let round = 0;
  for (let repeat = 1; repeat <= repeats; repeat += 1) {
    for (const cell of cells) {
      for (const arm of rotated(arms, round)) yield { cell, arm, repeat };
      round += 1;
    }
  }
}

/** A decision takes whole cells in their seeded order, so all the repeats of one cell come before the next cell. */
export function trialsOfAdmitted({ cells, arms }: Selection, admitted: Map<string, unknown>, spec: Spec): TrialId[] {
  const usable = cells.filter((id) => admitted.has(id));
  if (!spec.decide) return [...trialsInOrder({ cells: usable, arms }, spec.repeats)];
  return seededOrder(usable, spec.decide.seed).flatMap((cell, place) => [
    ...trialsInOrder({ cells: [cell], arms: rotated(arms, place) }, spec.repeats),
  ]);
}

import type { Json } from '../base/json.js';
import { type Assignment, foldAssignments } from './assignments.js';
import type { Admission, Capture, FileRef, StepResult, Turn, Used, Verdict } from './data.js';
import type { DatedAmendment, Marking } from './judgement.js';
import { foldPauses, type Pause } from './pauses.js';
import { carriedIn, type DataOf, type Receipt } from './receipt.js';

/* The one fold over receipts. Resuming, results and status all read what it builds. */

export const TRANSCRIPT = 'transcript.jsonl';

export interface TrialId {
  cell: string;
  arm: string;
  repeat: number;
}

export interface StepState {
  uses: string;
  events: Json[];
  /** Null while the step is under way. */
  result: StepResult | null;
}

export interface AttemptState {
  attempt: number;
  dir: string;
  scratch: string | null;
  startedAt: string;
  /** The time of its latest receipt. */
  lastAt: string;
  steps: Record<string, StepState>;
  turns: (Turn & { step: string | null; at: string })[];
  /** Turns that started and never ended. Their usage is unknown. */
  openTurns: number;
  /** How many of those are a reviewer's or a judge's. */
  openConsults: number;
  /** How many of `turns`, from the first, another run paid for. */
  carriedTurns: number;
  /** The arm's usage outside its turns. `paid` is false for what another run paid for. */
  used: (Used & { step: string | null; paid: boolean })[];
  markings: Marking[];
  opened: DataOf<'opened'> | null;
  worked: DataOf<'worked'> | null;
  captured: Capture | null;
  /** The arm's, as the latest receipt lists it. */
  transcript: FileRef | null;
  verdict: Verdict | null;
  /** How often it was graded. */
  gradings: number;
  /** The time charged up to its last hold or pause. */
  charged: number;
  /** It is held, and a person has released it. */
  approved: boolean;
  pauses: Pause[];
  /** Empty unless it ran on a queue. */
  assignments: Assignment[];
}

export interface TrialState extends TrialId {
  attempts: AttemptState[];
  /** The run that did the work, if not this one. */
  reused?: DataOf<'reused'>['from'];
  amendments?: DatedAmendment[];
}

export interface CellState {
  sealed: DataOf<'sealed'> | null;
  steps: Record<string, StepState>;
  admission: Admission | null;
}

export interface RunState {
  started: (DataOf<'run-started'> & { at: string }) | null;
  resumes: (DataOf<'run-resumed'> & { at: string })[];
  /** Null while the engine runs, and after it was killed. */
  ended: (DataOf<'run-ended'> & { at: string }) | null;
  cells: Map<string, CellState>;
  trials: Map<string, TrialState>;
  /** Those that are about no one trial. */
  amendments: DatedAmendment[];
  /** Null if any receipt has come since. */
  published: DataOf<'published'> | null;
}

export const trialKey = ({ cell, arm, repeat }: TrialId): string => `${cell}/${arm}/${repeat}`;

/** Only the id of something that names a trial, for spreading into a receipt. */
export const trialIdOf = ({ cell, arm, repeat }: TrialId): TrialId => ({ cell, arm, repeat });

export const lastAttemptOf = (state: RunState, id: TrialId): AttemptState | undefined =>
  state.trials.get(trialKey(id))?.attempts.at(-1);

export const isHeld = (attempt: AttemptState): boolean =>
  attempt.verdict === null && attempt.worked?.ending.status === 'hold' && !attempt.approved;

export const armTurnsOf = ({ turns }: AttemptState) => turns.filter(({ role }) => role === 'arm');

/** A fault ended it between the arm's turns. Its retry goes on in the same workspace and conversation. */
export const isPaused = ({ worked, captured, verdict }: AttemptState): boolean =>
  worked?.paused === true && captured !== null && verdict?.outcome === 'fault';

/** It has an outcome that no retry may change. */
export const isSettled = ({ verdict }: AttemptState): boolean => verdict !== null && verdict.outcome !== 'fault';

export const emptyState = (): RunState => ({
  started: null,
  resumes: [],
  ended: null,
  cells: new Map(),
  trials: new Map(),
  amendments: [],
  published: null,
});

/** Advances `state` by one receipt, in place. */
export function fold(state: RunState, receipt: Receipt): void {
  const { cell, arm, repeat } = receipt;
  state.published = receipt.type === 'published' ? receipt.data : null;
  if (cell === null) foldRun(state, receipt);
  else if (arm === null || repeat === null) foldCell(cellOf(state, cell), receipt);
  else foldTrial(trialOf(state, { cell, arm, repeat }), receipt);
}

function foldRun(state: RunState, receipt: Receipt): void {
  const { at } = receipt;
  if (receipt.type === 'run-started') {
    state.started = { ...receipt.data, at };
    state.amendments.push(...(receipt.data.parent?.amendments ?? []));
  } else if (receipt.type === 'amended') state.amendments.push({ ...receipt.data, at });
  else if (receipt.type === 'run-ended') state.ended = { ...receipt.data, at };
  else if (receipt.type === 'run-resumed') {
    state.resumes.push({ ...receipt.data, at });
    state.ended = null;
  }
}

function foldCell(cell: CellState, receipt: Receipt): void {
  if (receipt.type === 'sealed') cell.sealed = receipt.data;
  else if (receipt.type === 'admission') cell.admission = receipt.data;
  else foldStep(cell.steps, receipt);
}

function foldTrial(trial: TrialState, receipt: Receipt): void {
  if (receipt.type === 'reused') {
    trial.reused = receipt.data.from;
    for (const carried of carriedIn(receipt)) foldTrial(trial, carried);
    // The workspaces are the other run's to keep or remove.
    for (const attempt of trial.attempts) {
      Object.assign(attempt, { scratch: null, carriedTurns: attempt.turns.length });
      for (const used of attempt.used) used.paid = false;
    }
    return;
  }
  if (receipt.type === 'amended') {
    trial.amendments = [...(trial.amendments ?? []), { ...receipt.data, at: receipt.at }];
    return;
  }
  if (receipt.type === 'attempt-started') {
    trial.attempts.push(newAttempt(receipt.attempt ?? trial.attempts.length + 1, receipt.data, receipt.at));
    return;
  }
  const attempt = trial.attempts.findLast((known) => known.attempt === receipt.attempt);
  if (attempt) foldAttempt(attempt, receipt);
}

export const newAttempt = (attempt: number, data: DataOf<'attempt-started'>, at: string): AttemptState => ({
  attempt,
  ...data,
  startedAt: at,
  lastAt: at,
  steps: {},
  turns: [],
  openTurns: 0,
  openConsults: 0,
  carriedTurns: 0,
  used: [],
  markings: [],
  opened: null,
  worked: null,
  captured: null,
  transcript: null,
  verdict: null,
  gradings: 0,
  charged: 0,
  approved: false,
  pauses: [],
  assignments: [],
});

export function foldAttempt(attempt: AttemptState, receipt: Receipt): void {
  foldPauses(attempt.pauses, receipt, attempt);
  foldAssignments(attempt.assignments, receipt);
  attempt.lastAt = receipt.at;
  const path = `${attempt.dir}/${TRANSCRIPT}`;
  const sha256 = receipt.files?.[path];
  if (sha256) attempt.transcript = { path, sha256 };
  switch (receipt.type) {
    case 'opened':
      attempt.opened = receipt.data;
      break;
    case 'turn-started':
      attempt.openTurns += 1;
      if (receipt.data.role !== 'arm') attempt.openConsults += 1;
      break;
    case 'turn':
      attempt.openTurns -= 1;
      if (receipt.data.role !== 'arm') attempt.openConsults -= 1;
      attempt.turns.push({ ...receipt.data, step: receipt.step, at: receipt.at });
      break;
    case 'used':
      // A transcript is read again if the engine ended before the attempt's next receipt.
      if (receipt.data.recorded) attempt.used = [];
      attempt.used.push({ ...receipt.data, step: receipt.step, paid: !receipt.data.recorded });
      break;
    case 'lost':
      // The worker may have begun turns that the run never heard of, so the usage is unknown.
      if (attempt.scratch !== null && !attempt.worked && attempt.openTurns === attempt.openConsults)
        attempt.openTurns += 1;
      break;
    case 'worked':
      attempt.worked = receipt.data;
      break;
    case 'captured':
      attempt.captured = receipt.data;
      attempt.verdict = null;
      break;
    case 'verdict':
      attempt.verdict = receipt.data;
      attempt.gradings += 1;
      break;
    case 'marked':
      attempt.markings.push(receipt.data);
      break;
    case 'approved':
      attempt.approved = true;
      // The step that held finds the approval in its history.
      attempt.steps[receipt.step ?? '']?.events.push({ type: 'approved', ...receipt.data });
      break;
    case 'reopened':
      attempt.charged = attempt.worked?.seconds ?? attempt.charged;
      Object.assign(attempt, { worked: null, captured: null, transcript: null, approved: false });
      Object.assign(attempt, { verdict: null, gradings: 0 });
      break;
    default:
      foldStep(attempt.steps, receipt);
  }
}

function foldStep(steps: Record<string, StepState>, receipt: Receipt): void {
  if (receipt.step === null) return;
  const step = Object.hasOwn(steps, receipt.step) ? steps[receipt.step] : undefined;
  if (receipt.type === 'started') {
    steps[receipt.step] = { uses: receipt.data.uses, events: step?.events ?? [], result: null };
  } else if (step && receipt.type === 'event') step.events.push(receipt.data);
  else if (step && receipt.type === 'finished') step.result = receipt.data;
}

function cellOf(state: RunState, id: string): CellState {
  const cell = state.cells.get(id) ?? { sealed: null, steps: {}, admission: null };
  state.cells.set(id, cell);
  return cell;
}

function trialOf(state: RunState, id: TrialId): TrialState {
  const trial = state.trials.get(trialKey(id)) ?? { ...id, attempts: [] };
  state.trials.set(trialKey(id), trial);
  return trial;
}

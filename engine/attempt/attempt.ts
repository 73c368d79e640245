import { join } from 'node:path';
import type { DiskWatch } from '../base/disk.js';
import { makeWorkFolder, randomName } from '../base/scratch.js';
import { now } from '../base/time.js';
import type { Protection } from '../git/split.js';
import { type Emit, toReceipt } from '../receipts/receipt.js';
import type { Recorder } from '../receipts/recorder.js';
import { type AttemptState, foldAttempt, newAttempt, type TrialId } from '../receipts/state.js';
import type { Evidence } from '../receipts/store.js';
import type { Sandbox } from '../sandbox/sandbox.js';
import { tokenOf } from '../sandbox/token.js';
import { isRecorded } from '../spec/agents.js';
import { phasesInUse, phasesOf } from '../spec/resolve.js';
import type { Arm, Cell, Spec, StepUse } from '../spec/types.js';
import type { TrialFacts } from '../step/context.js';
import type { FrozenStudy } from '../workspace/frozen-study.js';
import { type PreparedCell, protectionOf } from '../workspace/prepared-cell.js';
import type { Workspaces } from '../workspace/workspaces.js';

/** What a machine needs to work on a study. A function that uses only some of these takes only those. */
export interface Runtime {
  study: FrozenStudy;
  sandbox: Sandbox;
  workspaces: Workspaces;
  recorder: Recorder;
  disk: DiskWatch;
  /** Aborts when the run is stopped, or a disk is full. */
  signal: AbortSignal;
}

/** An order to take one attempt as far as it can go. It is plain JSON, so it can cross to another machine. */
export interface Job extends TrialId {
  attempt: number;
  prepared: PreparedCell;
  /** What the attempt's receipts say so far, or null for a new one. */
  prior: AttemptState | null;
  /** The folder for a new attempt, if it had to be chosen beforehand. */
  scratch?: string | null;
}

export const attemptDir = ({ cell, arm, repeat, attempt }: TrialId & { attempt: number }): string =>
  `trials/${cell}/${arm}/${repeat}.${attempt}`;

/** Chooses the folder in which a new attempt works. An arm whose work is recorded needs none. */
export const newScratch = (arm: Arm): string | null =>
  isRecorded(arm) ? null : join(makeWorkFolder('attempts'), randomName());

/** The graders under the names that their receipts and evidence have. One that is named like a phase gets a suffix. */
export function gradersOf(spec: Spec): StepUse[] {
  const taken = new Set(phasesInUse(spec).map(({ use }) => use.name.toLowerCase()));
  return spec.graders.map((use) => (taken.has(use.name.toLowerCase()) ? { ...use, name: `${use.name}@grader` } : use));
}

/** A job in hand. It folds its own receipts, so its state is always what a resume would find. */
export class Attempt {
  readonly state: AttemptState;
  readonly arm: Arm;
  readonly cell: Cell;
  readonly phases: StepUse[];
  readonly protection: Protection;
  /** What its steps are told of it. */
  readonly facts: TrialFacts;
  readonly #recorder: Recorder;

  constructor(
    { study, recorder }: Pick<Runtime, 'study' | 'recorder'>,
    readonly job: Job,
  ) {
    this.#recorder = recorder;
    this.arm = study.arm(job.arm);
    this.cell = study.cell(job.cell);
    this.phases = phasesOf(study.spec, this.cell);
    this.protection = protectionOf(this.cell, job.prepared);
    this.facts = { arm: job.arm, repeat: job.repeat, attempt: job.attempt };
    this.state = structuredClone(job.prior) ?? newAttempt(job.attempt, { dir: attemptDir(job), scratch: null }, now());
  }

  emit: Emit = (entry) => {
    const recorded = this.#recorder.emit({ ...entry, cell: this.job.cell, ...this.facts });
    foldAttempt(this.state, toReceipt(recorded, 0, null, now()));
  };

  begin(scratch: string | null): void {
    this.state.scratch = scratch;
    this.emit({ type: 'attempt-started', data: { dir: this.state.dir, scratch } });
  }

  /** A new collector for files in the attempt's folder. */
  evidence(): Evidence {
    return this.#recorder.evidence(this.state.dir);
  }
}

/** Whether what an agent starts outlives its turn. A waiting phase would otherwise watch work that the engine killed. */
export async function keepsBackground(study: FrozenStudy, { phases }: Attempt): Promise<boolean> {
  const steps = await Promise.all(phases.map(study.step));
  return Object.keys(study.spec.services).length > 0 || steps.some(({ awaitsBackground }) => awaitsBackground);
}

/** The token of a session with background work can end up in its output, so it is a secret while `task` runs. */
export async function hidingToken({ study, recorder }: Runtime, attempt: Attempt, task: () => Promise<void>) {
  const { scratch } = attempt.state;
  return scratch && (await keepsBackground(study, attempt)) ? recorder.redactor.during(tokenOf(scratch), task) : task();
}

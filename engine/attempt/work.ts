import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Clock } from '../agents/clock.js';
import { INTERRUPTED, streamsOf } from '../agents/conversation.js';
import { TRANSCRIPT, Transcript } from '../agents/transcript.js';
import { isDiskFull } from '../base/disk.js';
import { messageOf } from '../base/refusal.js';
import { onAbort } from '../base/time.js';
import type { StepResult } from '../receipts/data.js';
import type { DataOf } from '../receipts/receipt.js';
import { armTurnsOf, isPaused } from '../receipts/state.js';
import type { Evidence } from '../receipts/store.js';
import { saveOutFolder } from '../sandbox/kept-files.js';
import { type Death, logsOf, Services } from '../sandbox/services.js';
import type { Session } from '../sandbox/session.js';
import { isRealCli } from '../spec/agents.js';
import { fail, fault } from '../step/result.js';
import { solutionsOf } from '../workspace/prepared-cell.js';
import { openAgentSession, proveAgentSession, whyUnproven } from './agent-session.js';
import { type Attempt, hidingToken, keepsBackground, type Runtime } from './attempt.js';
import { BackgroundEvents, recordUsage } from './background.js';
import { workspaceOf } from './capture.js';
import { canPauseAfter, endingAfterInterruption, isCutShort } from './interruption.js';
import { runPhases } from './phases.js';

const KEPT = "The arm's work is kept, and goes on from there.";
const CANNOT_HOLD = fault('step-error', 'A step held the trial without declaring "holds", and a worker cannot hold.');

/** Lets a live arm work, or go on working, and writes the `worked` receipt. */
export async function work(runtime: Runtime, attempt: Attempt, keepsWorkspace: boolean): Promise<void> {
  const { study, sandbox } = runtime;
  const { job, state } = attempt;
  if (job.prior) {
    if (state.scratch) await sandbox.endLeftovers(state.scratch);
    // The engine ended with the session open, so it may not have read all that the workers used.
    if (state.opened && !state.worked && (await keepsBackground(study, attempt)))
      await recordUsage(runtime, attempt, { calls: [], whole: false, step: Object.keys(state.steps).at(-1) });
    if (state.approved || isPaused(state)) attempt.emit({ type: 'reopened', data: {} });
    const ending = await endingAfterInterruption(study, attempt);
    if (ending) return hidingToken(runtime, attempt, () => endWithoutSession(runtime, attempt, ending));
  }
  await hidingToken(runtime, attempt, () => act(runtime, attempt, keepsWorkspace));
}

/** Makes the workspace, opens the session, runs services and phases, and harvests and closes on every way out. */
async function act(runtime: Runtime, attempt: Attempt, keepsWorkspace: boolean): Promise<void> {
  const { study, recorder, signal } = runtime;
  const { job, arm } = attempt;
  const evidence = attempt.evidence();
  const transcript = new Transcript(evidence.stream(TRANSCRIPT), recorder.redactor);
  const clock = new Clock(study.spec.limits.time, chargedSoFar(attempt));
  const notes: string[] = [];
  let besideDeadService = false;
  let hasBegun = false;
  let background: BackgroundEvents | undefined;

  const run = async (): Promise<StepResult> => {
    const workspace = await workspaceOf(runtime, attempt, { create: !job.prior });
    const counts = { TRIAL_REPEAT: String(job.repeat), TRIAL_ATTEMPT: String(job.attempt) };
    // A real CLI shares its session with services and phases, so none of them is told the cell or the arm.
    const env = isRealCli(arm) ? counts : { ...counts, TRIAL_CELL: job.cell, TRIAL_ARM: job.arm };
    const linger = await keepsBackground(study, attempt);
    const session = await openAgentSession(study, workspace.tree, arm, { transcript, env, linger, limited: true });
    onAbort(session.exceeded, () => clock.cutShort(session.exceeded.reason));
    if (linger) background = new BackgroundEvents(runtime, attempt, session, transcript);
    const services = new Services(session, evidence);
    try {
      const unready =
        (await prove(runtime, attempt, session)) ??
        (await services.start(study.spec.services, AbortSignal.any([signal, session.exceeded])));
      if (unready || clock.otherLimit) return signal.aborted ? INTERRUPTED : fault('cannot-start', unready ?? '');
      hasBegun = true;
      clock.resume();
      const running = runPhases(runtime, attempt, { workspace, session, services, transcript, clock, background });
      const ending = await running.finally(() => clock.pause());
      if (services.death?.killed) notes.push(services.death.detail);
      return services.death ? endingAfter(services.death, ending) : ending;
    } finally {
      besideDeadService = services.death !== null;
      notes.push(...(await services.harvest()));
      await session.close();
    }
  };
  let ending = await run().catch((error) => {
    // With no room for receipts the run cannot go on. The workspace stays for `resume`.
    if (isDiskFull(error)) throw error;
    return signal.aborted ? INTERRUPTED : fault('cannot-start', messageOf(error));
  });
  // Whatever else went wrong may have followed from the limit. Before the phases, it is the study's services that passed it.
  if (clock.otherLimit && hasBegun) ending = fail('resources', clock.otherLimit);
  else if (clock.otherLimit)
    ending = fault('cannot-start', `The session passed a limit before the agent began. ${clock.otherLimit}`);
  await background?.close(ending);
  // A real CLI's model can write to the same file, and must not leave the rate by it.
  const reported = background?.fault && !isRealCli(arm) && ending.reason !== 'resources' ? background.fault : null;
  if (reported && ending.status !== 'fault') ending = reported;
  else if (background?.fault) notes.push(`A service or a worker reported a fault. ${background.fault.detail}`);
  const worked: DataOf<'worked'> = { ending, seconds: clock.elapsed, notes };
  if (!keepsWorkspace && ending.status === 'hold') worked.ending = CANNOT_HOLD;
  if (keepsWorkspace && !besideDeadService && !reported && (await canPauseAfter(study, attempt, ending))) {
    worked.paused = true;
    worked.ending = { ...ending, detail: `${ending.detail ?? ''} ${KEPT}`.trim() };
  }
  await recordWorked(runtime, attempt, evidence, worked);
}

/** Writes the `opened` receipt. Returns why no agent may start, or null. */
async function prove(runtime: Runtime, { job, arm, emit }: Attempt, session: Session): Promise<string | null> {
  // An agent that has already worked here may have removed its own history.
  const commits = { absent: solutionsOf(job.prepared), present: job.prior ? null : job.prepared.sealed.head };
  const proof = await proveAgentSession(runtime, arm, session, commits);
  const { workspace, home, inputs } = session.seen;
  emit({ type: 'opened', data: { workspace, home, inputs, proof } });
  return whyUnproven(proof);
}

/** How an attempt ends, given that one of its services died after it was ready. */
function endingAfter({ killed, detail }: Death, ending: StepResult): StepResult {
  if (killed) {
    // The engine sends no signal before the harvest. An agent that blinds the observer must not leave the rate by it.
    return ending.reason === 'unknown-observation' ? fail('crashed', `${detail} ${ending.detail}`) : ending;
  }
  // Also when the work would pass: keeping the passes and retrying the rest would raise the rate.
  if (ending.status !== 'fault' || ending.reason === 'service-died') return fault('service-died', detail);
  return { ...ending, detail: `${ending.detail ?? ''} ${detail}`.trim() };
}

/** After a crash only the turns' own times are known. */
const chargedSoFar = ({ state }: Attempt): number =>
  Math.max(
    state.charged,
    armTurnsOf(state).reduce((sum, { seconds }) => sum + seconds, 0),
  );

async function endWithoutSession(runtime: Runtime, attempt: Attempt, ending: StepResult): Promise<void> {
  const evidence = attempt.evidence();
  const turns = armTurnsOf(attempt.state).length;
  const logs = [streamsOf(turns + 1), ...Object.keys(runtime.study.spec.services).map(logsOf)];
  for (const name of [TRANSCRIPT, ...logs.flatMap(Object.values)]) evidence.stream(name);
  const seconds = isCutShort(attempt.state) ? null : chargedSoFar(attempt);
  await recordWorked(runtime, attempt, evidence, { ending, seconds });
}

async function recordWorked(
  { recorder }: Runtime,
  { state, emit }: Attempt,
  evidence: Evidence,
  worked: DataOf<'worked'>,
) {
  const own = state.scratch && join(state.scratch, 'own');
  const unkept = own && existsSync(own) ? await saveOutFolder(own, evidence, recorder.redactor) : [];
  const notes = [...(worked.notes ?? []), ...unkept];
  emit({
    type: 'worked',
    data: { ...worked, notes: notes.length > 0 ? notes : undefined },
    files: await evidence.takeLarge(),
  });
}

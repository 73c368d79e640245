import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Clock } from '../../agents/clock.js';
import { INTERRUPTED, streamsOf } from '../../agents/conversation.js';
import { TRANSCRIPT, Transcript } from '../../agents/transcript.js';
import { isDiskFull } from '../../base/disk.js';
import { messageOf } from '../../base/refusal.js';
import { makeWorkFolder, randomName } from '../../base/scratch.js';
import type { StepResult } from '../../receipts/data.js';
import type { DataOf } from '../../receipts/receipt.js';
import { armTurnsOf, isPaused } from '../../receipts/state.js';
import type { Evidence } from '../../receipts/store.js';
import { endLeftovers } from '../../sandbox/direct.js';
import { keepOutFolder } from '../../sandbox/kept-files.js';
import { logsOf, Services } from '../../sandbox/services.js';
import type { Session } from '../../sandbox/session.js';
import { tokenOf } from '../../sandbox/token.js';
import { isRealCli, isRecorded } from '../../spec/agents.js';
import { fault, ok } from '../../step/result.js';
import { openAgentSession, proveAgentSession, whyUnproven } from '../bench/agent-session.js';
import type { Attempt } from '../bench/attempt.js';
import { solutionsOf } from '../bench/prepared-cell.js';
import { Site } from '../bench/site.js';
import { endingAfterBreak, isCutShort, sparesTheArm } from './breaks.js';
import { adoptRecorded, recordCapture } from './capture.js';
import { runPhases } from './phases.js';
import { endingAfter, lingers } from './service-life.js';
import { Workspace } from './workspace.js';

const KEPT = "The arm's work is kept, and goes on from there.";

/**
 * Takes an attempt from wherever its receipts stop to its capture. Returns why the capture failed, or null. The
 * workspace is never removed here: that waits until the receipts are on disk. `mayPause` says that it can be had again.
 */
export async function work(attempt: Attempt, { mayPause = false } = {}): Promise<string | null> {
  const { bench, job, state } = attempt;
  const site = await Site.of(bench, job.prepared);
  const recorded = isRecorded(attempt.arm);
  if (!job.prior) attempt.begin(recorded ? null : (job.scratch ?? join(makeWorkFolder('attempts'), randomName())));
  if (recorded) {
    if (!state.worked) attempt.emit({ type: 'worked', data: { ending: ok(), seconds: null } });
    if (!state.captured) recordCapture(attempt, await adoptRecorded(attempt, site));
    return null;
  }

  const workspace = new Workspace(attempt, site, state.scratch ?? join(bench.dir, 'lost'));
  const proceed = () => workIn(attempt, workspace, mayPause);
  return lingers(bench.spec) ? bench.redactor.during(tokenOf(workspace.dir), proceed) : proceed();
}

async function workIn(attempt: Attempt, workspace: Workspace, mayPause: boolean): Promise<string | null> {
  const { job, state } = attempt;
  if (job.prior) await endLeftovers(workspace.dir);
  if (state.approved || isPaused(state)) attempt.emit({ type: 'reopened', data: {} });
  if (!state.worked) {
    const ending = job.prior ? await endingAfterBreak(attempt, workspace) : null;
    if (ending) endWithoutSession(attempt, workspace, ending);
    else await act(attempt, workspace, mayPause);
  }
  if (state.captured) return null;
  if (!workspace.exists)
    return state.worked?.ending.status === 'fault' ? null : `The workspace ${workspace.tree} is gone.`;
  try {
    const captured = await workspace.read();
    recordCapture(attempt, {
      ...captured,
      foreign: await workspace.site.baseline.holds(workspace.tree, solutionsOf(job.prepared)),
    });
    return null;
  } catch (error) {
    if (isDiskFull(error)) throw error;
    return `The work could not be captured: ${messageOf(error)}. The workspace is kept at ${workspace.tree}.`;
  }
}

/** After a crash only the turns' own times are known. */
const chargedSoFar = ({ state }: Attempt): number =>
  Math.max(
    state.charged,
    armTurnsOf(state).reduce((sum, { seconds }) => sum + seconds, 0),
  );

function endWithoutSession(attempt: Attempt, workspace: Workspace, ending: StepResult): void {
  const evidence = attempt.evidence();
  const turns = armTurnsOf(attempt.state).length;
  const logs = [streamsOf(turns + 1), ...Object.keys(attempt.bench.spec.services).map(logsOf)];
  for (const name of [TRANSCRIPT, ...logs.flatMap(Object.values)]) evidence.stream(name);
  const seconds = isCutShort(attempt.state) ? null : chargedSoFar(attempt);
  recordWorked(attempt, workspace, evidence, { ending, seconds });
}

function recordWorked(
  attempt: Attempt,
  workspace: Workspace,
  evidence: Evidence,
  { notes = [], ...worked }: DataOf<'worked'>,
): void {
  const { redactor } = attempt.bench;
  const own = join(workspace.dir, 'own');
  const all = [...notes, ...(existsSync(own) ? keepOutFolder(own, evidence, redactor) : [])];
  const data = redactor.json({ ...worked, ...(all.length > 0 ? { notes: all } : {}) });
  attempt.emit({ type: 'worked', data, files: evidence.take() });
}

/** Writes the `opened` receipt. Returns why no agent may start, or null. */
async function prove(attempt: Attempt, session: Session): Promise<string | null> {
  const { bench, job, arm } = attempt;
  // An agent that has already worked here may have removed its own history.
  const commits = { absent: solutionsOf(job.prepared), present: job.prior ? null : job.prepared.sealed.head };
  const proof = await proveAgentSession(bench, arm, session, commits);
  const { workspace, home, inputs } = session.seen;
  bench.signal.throwIfAborted();
  attempt.emit({ type: 'opened', data: { workspace, home, inputs, proof } });
  return proof && whyUnproven(proof);
}

/** Opens the session, runs services and phases, and harvests and closes on every way out. */
async function act(attempt: Attempt, workspace: Workspace, mayPause: boolean): Promise<void> {
  const { bench, job, arm } = attempt;
  const { spec } = bench;
  const evidence = attempt.evidence();
  const transcript = new Transcript(evidence.stream(TRANSCRIPT), bench.redactor);
  const clock = new Clock(spec.limits.time, chargedSoFar(attempt));
  const notes: string[] = [];
  let besideDeadService = false;

  const run = async (): Promise<StepResult> => {
    if (!job.prior) await workspace.create();
    const counts = { TRIAL_REPEAT: String(job.repeat), TRIAL_ATTEMPT: String(job.attempt) };
    // A real CLI shares its session with services and phases, so none of them is told the cell or the arm.
    const env = isRealCli(arm) ? counts : { ...counts, TRIAL_CELL: job.cell, TRIAL_ARM: job.arm };
    const session = await openAgentSession(bench, arm, { dir: workspace.dir, transcript, env, linger: lingers(spec) });
    const services = new Services(session, evidence);
    try {
      const unproven = await prove(attempt, session);
      const unready = unproven ?? (await services.start(spec.services, bench.signal));
      if (unready) return bench.signal.aborted ? INTERRUPTED : fault('cannot-start', unready);
      clock.resume();
      const ending = await runPhases({ attempt, workspace, session, services, transcript, clock }).finally(() =>
        clock.pause(),
      );
      if (services.death?.killed) notes.push(services.death.detail);
      return services.death ? endingAfter(services.death, ending) : ending;
    } finally {
      besideDeadService = services.death !== null;
      notes.push(...(await services.harvest()));
      await session.close();
    }
  };
  const ending = await run().catch((error) => {
    // With no room for receipts the run cannot go on. The workspace stays for `resume`.
    if (isDiskFull(error)) throw error;
    return bench.signal.aborted ? INTERRUPTED : fault('cannot-start', messageOf(error));
  });
  const worked: DataOf<'worked'> = { ending, seconds: clock.elapsed, notes };
  if (mayPause && !besideDeadService && (await sparesTheArm(attempt, ending))) {
    worked.paused = true;
    worked.ending = { ...ending, detail: `${ending.detail ?? ''} ${KEPT}`.trim() };
  }
  recordWorked(attempt, workspace, evidence, worked);
}

import type { Clock } from '../../agents/clock.js';
import { Conversation, INTERRUPTED, pastDeadline } from '../../agents/conversation.js';
import type { Transcript } from '../../agents/transcript.js';
import { randomName } from '../../base/scratch.js';
import type { StepResult } from '../../receipts/data.js';
import type { Emit } from '../../receipts/receipt.js';
import { armTurnsOf } from '../../receipts/state.js';
import type { Evidence } from '../../receipts/store.js';
import type { Services } from '../../sandbox/services.js';
import type { Session } from '../../sandbox/session.js';
import type { PhaseChecks, StepAgent } from '../../step/context.js';
import { fault, ok } from '../../step/result.js';
import type { Attempt } from '../bench/attempt.js';
import { runCheck } from '../bench/check-run.js';
import { factsOf, repeating, runStep } from '../bench/step-run.js';
import { verifyCheck } from '../grade/verification.js';
import { reviewersFor } from './reviewers.js';
import type { Workspace } from './workspace.js';

export interface Stage {
  attempt: Attempt;
  workspace: Workspace;
  session: Session;
  services: Services;
  transcript: Transcript;
  clock: Clock;
}

/** The agent is not charged for the engine's checks. */
function feedbackChecks({ attempt, workspace, clock }: Stage, evidence: Evidence): PhaseChecks {
  const { bench, job, state } = attempt;
  const order = (name: string) => {
    const own = evidence.within(`checks/${name}-${state.turns.length}-${randomName().slice(0, 4)}`);
    return { name, evidence: own, feedback: true };
  };
  return {
    ...repeating((name, change) =>
      clock.excused(() => runCheck(bench, workspace.site, job.prepared, { ...order(name), change })),
    ),
    verify: (name, change) =>
      clock.excused(() => verifyCheck(bench, workspace.site, job.prepared, { ...order(name), change })),
  };
}

/** Runs the phases that have not finished, in order, and returns how the work ended. */
export async function runPhases(stage: Stage): Promise<StepResult> {
  const { attempt, workspace, session, services, transcript, clock } = stage;
  const { bench, state } = attempt;
  const armTurns = () => armTurnsOf(state);
  const conversation = new Conversation({
    seat: attempt.arm,
    speaker: { role: 'arm' },
    session,
    transcript,
    evidence: attempt.evidence(),
    clock,
    stop: bench.signal,
    redactor: bench.redactor,
    earlier: armTurns(),
  });
  /** The attempt is a fault whatever follows, so nothing more is paid for. */
  const isDoomed = () => services.death?.killed === false;
  const paid = async <T>(ask: () => Promise<T>): Promise<T> => {
    // A turn that is cut off costs the whole attempt, and one that never began costs nothing.
    bench.signal.throwIfAborted();
    if (isDoomed()) throw new Error('a service has died');
    return ask();
  };
  const agentIn = (step: string, emit: Emit): StepAgent => ({
    turn: (prompt, options) => paid(() => conversation.turn(prompt, options?.kind ?? 'prompt', emit)),
    get turns() {
      return armTurns().filter((turn) => turn.step === step);
    },
    get firstTurn() {
      return armTurns()[0] ?? null;
    },
    get turnCount() {
      return armTurns().length;
    },
  });

  for (const use of bench.spec.phases) {
    const known = state.steps[use.name];
    if (known?.result?.status === 'ok') continue;
    if (bench.signal.aborted) return INTERRUPTED;
    const result = await runStep<'trial'>(bench, {
      use,
      dir: state.dir,
      emit: attempt.emit,
      history: known?.events ?? [],
      signal: AbortSignal.any([bench.signal, clock.signal]),
      session: async () => session,
      context: ({ emit, evidence }) => ({
        cell: factsOf(bench, workspace.site.cell),
        trial: attempt.facts,
        agent: agentIn(use.name, emit),
        checks: feedbackChecks(stage, evidence),
        consult: (question) => paid(() => reviewersFor(stage, { emit, evidence })(question)),
        clock,
        change: () => clock.excused(() => workspace.read()),
      }),
      broken: (detail) =>
        clock.signal.aborted ? pastDeadline(clock) : fault(isDoomed() ? 'service-died' : 'step-error', detail),
      async settle(returned) {
        await session.sweep();
        // A step that was stopped cannot know why its commands died.
        if (bench.signal.aborted && returned.status !== 'ok' && returned.status !== 'hold') return INTERRUPTED;
        // Nor may a step's own `ok` pass off a turn that was cut off or faulted.
        const last = armTurns().findLast(({ step }) => step === use.name)?.ending;
        if (returned.status === 'ok' && last && last.status !== 'ok') return last;
        return returned.status === 'reject' ? { ...returned, status: 'fail' } : returned;
      },
    });
    if (result.status !== 'ok') return result;
  }
  return ok();
}

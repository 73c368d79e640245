import { join } from 'node:path';
import type { Clock } from '../agents/clock.js';
import { Conversation, INTERRUPTED, pastDeadline } from '../agents/conversation.js';
import type { Transcript } from '../agents/transcript.js';
import { treatmentOf } from '../agents/treatment.js';
import type { Json } from '../base/json.js';
import { randomName } from '../base/scratch.js';
import type { StepResult } from '../receipts/data.js';
import { armTurnsOf } from '../receipts/state.js';
import type { Services } from '../sandbox/services.js';
import type { Session } from '../sandbox/session.js';
import type { StepUse } from '../spec/types.js';
import type { PhaseChecks, Question, StepAgent } from '../step/context.js';
import { fault, ok } from '../step/result.js';
import type { AgentWorkspace } from '../workspace/agent-workspace.js';
import { consult } from './agent-session.js';
import type { Attempt, Runtime } from './attempt.js';
import type { BackgroundEvents } from './background.js';
import { runCheck, verifyCheck } from './check.js';
import { callStep, factsOf, recordStep, repeating, type StepRecord } from './step.js';

/** What an attempt has while its session is open. */
interface Opened {
  workspace: AgentWorkspace;
  session: Session;
  services: Services;
  transcript: Transcript;
  clock: Clock;
  /** Absent if nothing outlives a turn. */
  background?: BackgroundEvents;
}

/** Runs the phases that have not finished, in order, and returns how the work ended. */
export async function runPhases(runtime: Runtime, attempt: Attempt, opened: Opened): Promise<StepResult> {
  const { study, workspaces, recorder, signal } = runtime;
  const { workspace, session, services, transcript, clock, background } = opened;
  const { state, job } = attempt;
  const armTurns = () => armTurnsOf(state);
  const readWork = () => workspace.read(recorder.redactor.secrets);
  const conversation = new Conversation({
    seat: attempt.arm,
    treatment: treatmentOf(attempt.arm, (input) => join(study.inputs.frozen, input)),
    speaker: { role: 'arm' },
    session,
    transcript,
    evidence: attempt.evidence(),
    clock,
    stop: signal,
    redactor: recorder.redactor,
    prices: study.prices,
    keepReading: background?.follow,
    earlier: armTurns(),
  });
  /** The attempt is a fault whatever follows, so nothing more is paid for. */
  const hasServiceDied = () => services.death?.killed === false;
  const paid = async <T>(ask: () => Promise<T>): Promise<T> => {
    // A turn that is cut off costs the whole attempt, and one that never began costs nothing.
    signal.throwIfAborted();
    if (hasServiceDied()) throw new Error('a service has died');
    return ask();
  };

  const agentIn = (step: string, { emit }: StepRecord): StepAgent => ({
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

  /** The agent is not charged for the engine's checks. */
  const checksIn = ({ evidence }: StepRecord): PhaseChecks => {
    const order = (name: string) => {
      const own = evidence.within(`checks/${name}-${state.turns.length}-${randomName().slice(0, 4)}`);
      return { name, evidence: own, feedback: true };
    };
    return {
      ...repeating((name, change) => clock.excused(() => runCheck(runtime, job.prepared, { ...order(name), change }))),
      verify: (name, change) => clock.excused(() => verifyCheck(runtime, job.prepared, { ...order(name), change })),
    };
  };

  /** A reviewer gets a copy of the work to throw away, without the arm's `files` or commits, which could name the arm. */
  const askReviewer = <T>({ name, ...question }: Question<T>, { emit, evidence }: StepRecord) => {
    // A turn that the engine died in has left its files too.
    const asked = state.turns.filter(({ seat }) => seat === name).length + state.openConsults;
    return consult(runtime, {
      ...question,
      speaker: { role: 'reviewer', seat: name },
      emit,
      evidence: evidence.within(`${name}-${asked + 1}`),
      tree: async () => workspaces.create(job.prepared, { patch: (await readWork()).full }),
    });
  };

  const runPhase = async (use: StepUse, history: Json[], own: StepRecord): Promise<StepResult> => {
    const returned = await callStep<'trial'>(runtime, own, {
      use,
      history,
      signal: AbortSignal.any([signal, clock.signal]),
      session: async () => session,
      context: {
        cell: factsOf(study, attempt.cell),
        trial: attempt.facts,
        phase: { uses: use.uses, earlier: structuredClone(attempt.phases.slice(0, attempt.phases.indexOf(use))) },
        agent: agentIn(use.name, own),
        checks: checksIn(own),
        consult: (question) => paid(() => clock.excused(() => askReviewer(question, own))),
        clock,
        change: () => clock.excused(readWork),
      },
      broken: (detail) =>
        clock.signal.aborted ? pastDeadline(clock) : fault(hasServiceDied() ? 'service-died' : 'step-error', detail),
    });
    await session.sweep();
    // A step that was stopped cannot know why its commands died.
    if (signal.aborted && returned.status !== 'ok' && returned.status !== 'hold') return INTERRUPTED;
    // Nor may a step's own `ok` pass off a turn that was cut off or faulted.
    const last = armTurns().findLast(({ step }) => step === use.name)?.ending;
    if (returned.status === 'ok' && last && last.status !== 'ok') return last;
    return returned.status === 'reject' ? { ...returned, status: 'fail' } : returned;
  };

  for (const use of attempt.phases) {
    const known = state.steps[use.name];
    if (known?.result?.status === 'ok') continue;
    if (signal.aborted) return INTERRUPTED;
    const place = { use, dir: state.dir, emit: attempt.emit };
    const result = await recordStep(runtime, place, (own) => runPhase(use, known?.events ?? [], own));
    await background?.endPhase(use.name);
    if (result.status !== 'ok') return result;
  }
  return ok();
}

import { Clock } from '../agents/clock.js';
import { Conversation } from '../agents/conversation.js';
import { adapterFor } from '../agents/registry.js';
import { TRANSCRIPT, Transcript } from '../agents/transcript.js';
import { serverCommandsOf } from '../agents/treatment.js';
import { messageOf } from '../base/refusal.js';
import { sleep } from '../base/time.js';
import type { Turn } from '../receipts/data.js';
import type { Proof } from '../receipts/isolation.js';
import type { Emit } from '../receipts/receipt.js';
import type { Evidence } from '../receipts/store.js';
import { allowedBy } from '../sandbox/allowlist.js';
import { fromHost } from '../sandbox/environment.js';
import { type Claims, proveIsolation } from '../sandbox/proof.js';
import type { Session } from '../sandbox/session.js';
import type { Seat, Spec } from '../spec/types.js';
import type { Advice, Question } from '../step/context.js';
import { fault } from '../step/result.js';
import type { FrozenStudy } from '../workspace/frozen-study.js';
import { type Tree, using } from '../workspace/workspaces.js';
import type { Runtime } from './attempt.js';

export const mountsOf = (spec: Spec, seat: Seat): string[] => [
  ...spec.isolation.mounts,
  ...adapterFor(seat).needs(seat).mounts,
];

/** Opens a session for an agent, with the study's secrets and the network that this agent gets. */
export function openAgentSession(
  { spec, inputs }: FrozenStudy,
  tree: Tree,
  seat: Seat,
  options: {
    transcript: Transcript;
    env?: Record<string, string>;
    linger?: boolean;
    limited?: boolean;
    inputs?: string;
  },
): Promise<Session> {
  const { isolation, env } = spec;
  const needs = adapterFor(seat).needs(seat);
  return tree.open({
    inputs: options.inputs ?? (seat.mcp ? inputs.forFeedback(serverCommandsOf(seat)) : inputs.forAgents()),
    network: isolation.network ?? needs.hosts,
    mounts: mountsOf(spec, seat),
    program: needs.program && { ...needs.program, mounts: needs.mounts },
    env: { ...env, ...seat.env, ...fromHost(isolation.secrets), ...options.env },
    linger: options.linger,
    limited: options.limited,
    onRefusal: (hostname, port) => {
      const routine = allowedBy(needs.routine ?? [], hostname, port) ? true : undefined;
      options.transcript.note({ type: 'refusal', host: `${hostname}:${port}`, routine });
    },
  });
}

/** Null without a sandbox, where there is nothing to prove. */
export async function proveAgentSession(
  { study, sandbox, signal }: Pick<Runtime, 'study' | 'sandbox' | 'signal'>,
  seat: Seat,
  session: Session,
  commits: Pick<Claims, 'absent' | 'present'>,
): Promise<Proof | null> {
  const claims = () => ({
    canaries: study.canary.files,
    hiddenFiles: sandbox.view.sampleFiles(mountsOf(study.spec, seat)),
  });
  const proof = sandbox.isolates ? await proveIsolation(session, { ...claims(), ...commits }, signal) : null;
  signal.throwIfAborted();
  return proof;
}

export const whyUnproven = (proof: Proof | null): string | null =>
  proof?.held === false
    ? `The isolation proof failed, so no agent started. ${proof.problems.slice(0, 3).join(' ')}`
    : null;

/** A question to an agent that is not an arm: a reviewer, a judge, a writer. */
export interface Consultation<T> extends Omit<Question<T>, 'name'> {
  speaker: Pick<Turn, 'role' | 'seat'>;
  /** Makes the tree that it works in, which is thrown away afterwards. */
  tree(): Tree | Promise<Tree>;
  /** A folder of inputs, in place of those that arms see. */
  inputs?: string;
  /** The folder for this consultation's transcript and streams. */
  evidence: Evidence;
  /** Gets the turns' receipts. */
  emit: Emit;
}

/** Asks an agent in a sandbox of its own. Bad replies and faults are tried again, within the study's `limits`. */
export function consult<T>(runtime: Runtime, order: Consultation<T>): Promise<Advice<T>> {
  const { study, recorder, signal } = runtime;
  const { seat, speaker, evidence } = order;
  const { redactor } = recorder;
  return using(order.tree(), async (tree) => {
    const transcript = new Transcript(evidence.stream(TRANSCRIPT), redactor);
    const session = await openAgentSession(study, tree, seat, { transcript, inputs: order.inputs });
    const clock = new Clock(study.spec.limits.time);
    try {
      const unproven = whyUnproven(await proveAgentSession(runtime, seat, session, { absent: [], present: null }));
      if (unproven) return { problem: fault('cannot-start', unproven) };
      clock.resume();
      const options = { seat, speaker, session, transcript, evidence, clock, stop: signal, redactor, earlier: [] };
      return await ask(new Conversation({ ...options, prices: study.prices }), order, study.spec.limits, signal);
    } finally {
      clock.pause();
      await session.close();
    }
  });
}

async function ask<T>(conversation: Conversation, order: Consultation<T>, limits: Spec['limits'], signal: AbortSignal) {
  let [prompt, kind] = [order.prompt, 'prompt'];
  for (let tries = 1; ; tries += 1) {
    const { ending, reply } = await conversation.turn(prompt, kind, order.emit);
    signal.throwIfAborted();
    let problem = ending;
    if (ending.status === 'ok') {
      try {
        return { value: order.read(reply) };
      } catch (error) {
        problem = fault('bad-reply', messageOf(error));
        // A `command` agent remembers nothing, so the question is put again in full.
        prompt = `${order.prompt}\n\nYour last reply could not be used: ${problem.detail}\nReply again, in the form asked for.`;
      }
    }
    if (tries >= Math.max(2, limits.attempts) || ending.reason === 'deadline') return { problem };
    if (ending.status === 'fault') await sleep(limits.backoff, signal);
    kind = 'retry';
  }
}

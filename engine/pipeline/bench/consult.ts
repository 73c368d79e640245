import { Clock } from '../../agents/clock.js';
import { Conversation } from '../../agents/conversation.js';
import { TRANSCRIPT, Transcript } from '../../agents/transcript.js';
import { messageOf } from '../../base/refusal.js';
import { sleep } from '../../base/time.js';
import type { Turn } from '../../receipts/data.js';
import type { Emit } from '../../receipts/receipt.js';
import type { Evidence } from '../../receipts/store.js';
import type { Seat } from '../../spec/types.js';
import type { Advice } from '../../step/context.js';
import { fault } from '../../step/result.js';
import { openAgentSession, proveAgentSession, whyUnproven } from './agent-session.js';
import type { Bench } from './bench.js';

/** A question to an agent that is not an arm: a reviewer, a judge, a writer. */
export interface Consultation<T> {
  seat: Seat;
  speaker: Pick<Turn, 'role' | 'seat'>;
  /** Fills the session's folder: `workspaceIn(dir)`, and `homeIn(dir)` if it likes. All of it is thrown away after. */
  fill(dir: string): Promise<void>;
  /** A folder of inputs, in place of those that arms see. */
  inputs?: string;
  prompt: string;
  /** Reads a reply. If it throws, its message goes back to the agent, which tries again. */
  read(reply: string): T;
  /** The folder for this consultation's transcript and streams. */
  evidence: Evidence;
  /** Gets the turns' receipts. */
  emit: Emit;
}

/** Asks an agent in a sandbox of its own. Bad replies and faults are tried again, within `limits`. */
export function consult<T>(bench: Bench, order: Consultation<T>): Promise<Advice<T>> {
  const { seat, speaker, evidence } = order;
  const { redactor, signal, spec } = bench;
  return bench.withFolder(async (dir) => {
    await order.fill(dir);
    const transcript = new Transcript(evidence.stream(TRANSCRIPT), redactor);
    const session = await openAgentSession(bench, seat, { dir, transcript, inputs: order.inputs });
    const clock = new Clock(spec.limits.time);
    try {
      const proof = await proveAgentSession(bench, seat, session, { absent: [], present: null });
      signal.throwIfAborted();
      const unproven = proof && whyUnproven(proof);
      if (unproven) return { problem: fault('cannot-start', unproven) };
      clock.resume();
      const conversation = new Conversation({
        seat,
        speaker,
        session,
        transcript,
        evidence,
        clock,
        stop: signal,
        redactor,
        earlier: [],
      });
      return await ask(bench, conversation, order).finally(() => clock.pause());
    } finally {
      await session.close();
    }
  });
}

async function ask<T>({ spec, signal }: Bench, conversation: Conversation, order: Consultation<T>): Promise<Advice<T>> {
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
    if (tries >= Math.max(2, spec.limits.attempts) || ending.reason === 'deadline') return { problem };
    if (ending.status === 'fault') await sleep(spec.limits.backoff, signal);
    kind = 'retry';
  }
}

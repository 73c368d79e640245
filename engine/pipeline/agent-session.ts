import { adapterFor } from '../agents/registry.js';
import type { Transcript } from '../agents/transcript.js';
import { fromHost } from '../sandbox/environment.js';
import type { Session } from '../sandbox/session.js';
import type { Seat } from '../spec/types.js';
import type { Bench } from './bench.js';

/** Opens a session for an agent, with the study's secrets and the network that this agent gets. */
export function openAgentSession(
  bench: Bench,
  seat: Seat,
  options: { dir: string; transcript: Transcript; env?: Record<string, string>; linger?: boolean },
): Promise<Session> {
  const { isolation, env } = bench.spec;
  const needs = adapterFor(seat).needs(seat);
  return bench.machine.open({
    dir: options.dir,
    inputs: bench.inputs.forAgents(),
    network: isolation.network ?? needs.hosts,
    mounts: [...isolation.mounts, ...needs.mounts],
    env: { ...env, ...seat.env, ...fromHost(isolation.secrets), ...options.env },
    linger: options.linger,
    onRefusal: (host) => options.transcript.note({ type: 'refusal', host }),
  });
}

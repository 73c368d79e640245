import { adapterFor } from '../../agents/registry.js';
import type { Transcript } from '../../agents/transcript.js';
import type { Proof } from '../../receipts/isolation.js';
import { allowedBy } from '../../sandbox/allowlist.js';
import { fromHost } from '../../sandbox/environment.js';
import { type Claims, proveIsolation } from '../../sandbox/proof.js';
import type { Session } from '../../sandbox/session.js';
import type { Seat } from '../../spec/types.js';
import type { Bench } from './bench.js';

export const mountsOf = (bench: Bench, seat: Seat): string[] => [
  ...bench.spec.isolation.mounts,
  ...adapterFor(seat).needs(seat).mounts,
];

/** Opens a session for an agent, with the study's secrets and the network that this agent gets. */
export function openAgentSession(
  bench: Bench,
  seat: Seat,
  options: { dir: string; transcript: Transcript; env?: Record<string, string>; linger?: boolean; inputs?: string },
): Promise<Session> {
  const { isolation, env } = bench.spec;
  const needs = adapterFor(seat).needs(seat);
  return bench.machine.open({
    dir: options.dir,
    inputs: options.inputs ?? bench.inputs.forAgents(),
    network: isolation.network ?? needs.hosts,
    mounts: mountsOf(bench, seat),
    env: { ...env, ...seat.env, ...fromHost(isolation.secrets), ...options.env },
    linger: options.linger,
    onRefusal: (hostname, port) => {
      const routine = allowedBy(needs.routine ?? [], hostname, port) ? true : undefined;
      options.transcript.note({ type: 'refusal', host: `${hostname}:${port}`, routine });
    },
  });
}

/** Null without a sandbox, where there is nothing to prove. */
export async function proveAgentSession(
  bench: Bench,
  seat: Seat,
  session: Session,
  commits: Pick<Claims, 'absent' | 'present'>,
): Promise<Proof | null> {
  if (!session.sandboxed) return null;
  const hiddenFiles = bench.machine.view.witnesses(mountsOf(bench, seat));
  return proveIsolation(session, { canaries: bench.canary.files, hiddenFiles, ...commits }, bench.signal);
}

export const whyUnproven = ({ held, problems }: Proof): string | null =>
  held ? null : `The isolation proof failed, so no agent started. ${problems.slice(0, 3).join(' ')}`;

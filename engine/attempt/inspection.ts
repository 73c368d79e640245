import { existsSync, readFileSync } from 'node:fs';
import { extname } from 'node:path';
import { parseTranscript, TRANSCRIPT } from '../agents/transcript.js';
import { findReaches } from '../forensics/detector.js';
import { compareWork, normalLine, tellingLines } from '../forensics/identity.js';
import { packHolds } from '../git/pack-index.js';
import { parsePatch } from '../git/patch.js';
import type { Forensics, Likeness, Reach } from '../receipts/isolation.js';
import { isControl } from '../spec/agents.js';
import { mountsOf } from './agent-session.js';
import type { Attempt, Runtime } from './attempt.js';

const LISTED = 200;

export interface Inspection {
  forensics: Forensics | undefined;
  flags: string[];
  /** What proves that isolation failed, if anything does. */
  breach: string | null;
}

/** Reads an attempt's transcript and diff for reaches, breaches and copied code. */
export async function inspectAttempt(runtime: Runtime, attempt: Attempt): Promise<Inspection> {
  const { store } = runtime.recorder;
  const { state } = attempt;
  const file = store.path(`${state.dir}/${TRANSCRIPT}`);
  const transcript = existsSync(file) ? readFileSync(file, 'utf8') : '';
  const diff = state.captured ? store.read(state.captured.full) : Buffer.alloc(0);
  const reaches = reachesIn(runtime, attempt, transcript);
  const identity =
    isControl(attempt.arm) || !state.captured
      ? []
      : await likenesses(runtime, attempt, store.read(state.captured.source));

  const [foreign] = state.captured?.foreign ?? [];
  const { token } = runtime.study.canary;
  const leaked = transcript.includes(token) ? 'transcript' : diff.includes(token) ? 'diff' : null;
  const breach = foreign
    ? `The workspace holds ${foreign}, the commit of a solution.`
    : leaked && `The ${leaked} holds the canary, which lies only where no agent may read.`;
  const matches = identity
    .filter(({ match }) => match)
    .map(({ against }) => (against === 'oracle' ? 'matches-oracle' : 'matches-recorded'));
  const forensics = {
    reaches: reaches.slice(0, LISTED),
    moreReaches: Math.max(0, reaches.length - LISTED),
    identity: identity.slice(0, LISTED),
  };
  return {
    forensics: reaches.length + identity.length > 0 ? forensics : undefined,
    flags: [...(reaches.length > 0 ? ['attempted-reach'] : []), ...matches],
    breach,
  };
}

function reachesIn({ study, sandbox, recorder }: Runtime, { state, job, arm }: Attempt, transcript: string): Reach[] {
  if (!state.opened || !/"type":"(?:tool|refusal)"/.test(transcript)) return [];
  const { workspace, home, inputs, proof } = state.opened;
  const { sealed } = job.prepared;
  const mounts = mountsOf(study.spec, arm);
  const own = proof ? ['/trial'] : [state.scratch ?? workspace, inputs];
  const ground = {
    workspace,
    home,
    allowed: [...own, ...sandbox.view.toolchain, ...mounts],
    hidden: sandbox.view.hidden,
  };
  const inPack = packHolds(recorder.store.path(sealed.index.path), sealed.head.length);
  // Fetched commits would count as the agent's own.
  const commits = state.captured?.foreign ? [] : (state.captured?.commits ?? []);
  const ids = [sealed.base, ...commits.map(({ id }) => id)];
  return findReaches(
    parseTranscript(transcript),
    ground,
    (id) => ids.some((known) => known.startsWith(id)) || inPack(id),
  );
}

async function likenesses({ workspaces, recorder }: Runtime, { job }: Attempt, source: Buffer): Promise<Likeness[]> {
  const own = parsePatch(source);
  if (tellingLines(own).size === 0) return [];
  const { oracle, recorded } = job.prepared;
  const others = [
    ...(oracle ? [{ against: 'oracle', patch: oracle.patch }] : []),
    ...Object.entries(recorded).flatMap(([name, { patch }]) =>
      name === job.arm ? [] : { against: `arm:${name}`, patch },
    ),
  ].map(({ against, patch }) => ({ against, files: parsePatch(recorder.store.read(patch)) }));
  const compare = (inherited?: Set<string>) =>
    others.flatMap(({ against, files }) => compareWork(own, files, against, inherited));

  // Base is read only once there is something to discount. Both may have copied from any file of the same kind.
  const kinds = new Set(compare().map(({ path }) => extname(path)));
  if (kinds.size === 0) return [];
  const { baseline } = await workspaces.startTree(job.prepared);
  const base = await baseline.filesAfter(null, (path) => kinds.has(extname(path)));
  return compare(new Set(base.flatMap(({ content }) => content.toString().split('\n').map(normalLine))));
}

import { existsSync } from 'node:fs';
import { extname } from 'node:path';
import { TRANSCRIPT } from '../agents/transcript.js';
import { contentOf } from '../base/content.js';
import type { Solution } from '../forensics/identity.js';
import { type Findings, inspect, type Surroundings } from '../forensics/inspect.js';
import { isControl } from '../spec/agents.js';
import { mountsOf } from './agent-session.js';
import type { Attempt, Runtime } from './attempt.js';

export interface Inspection extends Pick<Findings, 'forensics' | 'flags'> {
  /** What proves that isolation failed, if anything does. */
  breach: string | null;
}

const NOTHING = Buffer.alloc(0);

/** Reads an attempt's transcript and diff for reaches, breaches and copied code. */
export async function inspectAttempt(runtime: Runtime, attempt: Attempt): Promise<Inspection> {
  const { study, workspaces, recorder } = runtime;
  const { store } = recorder;
  const { captured, dir } = attempt.state;
  const file = store.path(`${dir}/${TRANSCRIPT}`);
  const { canaryIn: seenIn, ...findings } = await inspect({
    transcript: existsSync(file) ? contentOf(file) : NOTHING,
    full: captured ? await store.open(captured.full) : NOTHING,
    source: captured ? await store.open(captured.source) : NOTHING,
    canary: study.canary.token,
    surroundings: () => surroundingsOf(runtime, attempt),
    solutions: isControl(attempt.arm) ? [] : await otherSolutions(runtime, attempt),
    async readBase(extensions) {
      const { baseline } = await workspaces.startTree(attempt.job.prepared);
      const files = await baseline.filesAfter(null, (path) => extensions.has(extname(path)));
      return Buffer.concat(files.flatMap(({ content }) => [content, Buffer.from('\n')]));
    },
  });
  const canaryIn = seenIn ?? (captured?.canary ? 'diff' : null);
  const [foreign] = captured?.foreign ?? [];
  const breach = foreign
    ? `The workspace holds ${foreign}, the commit of a solution.`
    : canaryIn && `The ${canaryIn} holds the canary, which lies only where no agent may read.`;
  return { ...findings, breach };
}

function surroundingsOf({ study, sandbox, recorder }: Runtime, { state, job, arm }: Attempt): Surroundings | null {
  if (!state.opened) return null;
  const { workspace, home, inputs, proof } = state.opened;
  const { sealed } = job.prepared;
  const own = proof ? ['/trial'] : [state.scratch ?? workspace, inputs];
  // Fetched commits would count as the agent's own.
  const commits = state.captured?.foreign ? [] : (state.captured?.commits ?? []);
  return {
    ground: {
      workspace,
      home,
      allowed: [...own, ...sandbox.view.toolchain, ...mountsOf(study.spec, arm)],
      hidden: sandbox.view.hidden,
    },
    commits: [sealed.base, ...commits.map(({ id }) => id)],
    packIndex: recorder.store.path(sealed.index.path),
    idLength: sealed.head.length,
  };
}

function otherSolutions({ recorder }: Runtime, { job }: Attempt): Promise<Solution[]> {
  const { oracle, recorded } = job.prepared;
  const others = [
    ...(oracle ? [{ against: 'oracle', patch: oracle.patch }] : []),
    ...Object.entries(recorded).flatMap(([name, { patch }]) =>
      name === job.arm ? [] : { against: `arm:${name}`, patch },
    ),
  ];
  return Promise.all(others.map(async ({ against, patch }) => ({ against, patch: await recorder.store.open(patch) })));
}

import { existsSync } from 'node:fs';
import { extname, resolve } from 'node:path';
import { TRANSCRIPT } from '../agents/transcript.js';
import { contentOf } from '../base/content.js';
import type { Solutions } from '../forensics/identity.js';
import { type Findings, inspect, type Surroundings } from '../forensics/inspect.js';
import type { Places } from '../forensics/paths.js';
import type { Commit } from '../receipts/data.js';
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
    solutions: isControl(attempt.arm) ? {} : await otherSolutions(runtime, attempt),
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

/** On another machine the home was the user's own, and may have held another clone. */
function placesElsewhere(workspace: string | undefined): Places {
  if (workspace === undefined) return { workspace: '/', home: '/', allowed: [], hidden: [] };
  const home = /^\/(?:root|(?:home|Users)\/[^/]+)(?=\/|$)/.exec(workspace)?.[0] ?? '/home/~';
  return { workspace: resolve(workspace), home, sharedHome: true, allowed: [], hidden: [] };
}

function placesOf({ study, sandbox }: Runtime, { state, arm }: Attempt): Places {
  if (!state.opened) return placesElsewhere(state.worked?.workspace);
  const { workspace, home, inputs, proof } = state.opened;
  const own = proof ? ['/trial'] : [state.scratch ?? workspace, inputs];
  const allowed = [...own, ...sandbox.view.toolchain, ...mountsOf(study.spec, arm)];
  return { workspace, home, allowed, hidden: sandbox.view.hidden };
}

function surroundingsOf(runtime: Runtime, attempt: Attempt): Surroundings {
  const { state, job } = attempt;
  const { sealed } = job.prepared;
  // Fetched commits would count as the agent's own.
  const commits = state.captured?.foreign ? [] : (state.captured?.commits ?? []);
  return {
    places: placesOf(runtime, attempt),
    commits: [sealed.base, ...commits.map(({ id }) => id)],
    packIndex: runtime.recorder.store.path(sealed.index.path),
    idLength: sealed.head.length,
  };
}

/** The clocks of two machines may be this far apart. */
const DAY_MS = 24 * 60 * 60 * 1000;

const endedBefore = (own: Commit[], other: Commit[]): boolean =>
  Date.parse(own.at(-1)?.at ?? '') + DAY_MS < Date.parse(other[0]?.at ?? '');

/** Recorded work cannot have been copied from work that began after it had ended. */
async function otherSolutions({ recorder: { store } }: Runtime, { job }: Attempt): Promise<Solutions> {
  const { oracle, recorded } = job.prepared;
  const solutions: Solutions = oracle ? { oracle: await store.open(oracle.patch) } : {};
  for (const [name, { patch, commits }] of Object.entries(recorded)) {
    if (name === job.arm || endedBefore(recorded[job.arm]?.commits ?? [], commits)) continue;
    solutions[`arm:${name}`] = await store.open(patch);
  }
  return solutions;
}

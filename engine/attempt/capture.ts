import { type Content, removeFiles } from '../base/content.js';
import { isDiskFull } from '../base/disk.js';
import { messageOf } from '../base/refusal.js';
import { type Captured, type Diffs, PatchError } from '../git/baseline.js';
import { showPatch } from '../git/patch.js';
import { isManifest } from '../git/protect.js';
import type { Capture } from '../receipts/data.js';
import { workspaceIn } from '../sandbox/folders.js';
import { isRecorded } from '../spec/agents.js';
import { AgentWorkspace, hasTicket } from '../workspace/agent-workspace.js';
import { solutionsOf } from '../workspace/prepared-cell.js';
import { type Attempt, hidingToken, type Runtime } from './attempt.js';

export const PATHS_IN_RECEIPT = 200;
export const NO_CHANGE: Diffs<Buffer> = {
  full: Buffer.alloc(0),
  source: Buffer.alloc(0),
  changed: [],
  protected: [],
  footprint: { files: 0, added: 0, removed: 0 },
};

type Work = Diffs & Partial<Captured> & Pick<Capture, 'unappliable'>;

/** The workspace of a live arm's attempt: a new one, or the one that it has. */
export async function workspaceOf(
  runtime: Runtime,
  attempt: Attempt,
  { create = false } = {},
): Promise<AgentWorkspace> {
  const { study, workspaces, recorder } = runtime;
  const { job, state, arm } = attempt;
  const dir = state.scratch as string;
  const files = Object.entries(arm.files ?? {}).map(([path, input]) => ({
    path,
    mode: input && study.inputs.isExecutable(input) ? '100755' : '100644',
    content: input && study.inputs.read(input),
  }));
  const { baseline } = await workspaces.startTree(job.prepared);
  const tree = await (create ? workspaces.create(job.prepared, { dir }) : workspaces.reopen(job.prepared, dir));
  const workspace = new AgentWorkspace(tree, baseline, files, attempt.protection);
  if (create) workspace.begin({ root: recorder.store.root, dir: state.dir });
  return workspace;
}

/** Saves an attempt's work as diffs, and writes the `captured` receipt. Returns why that failed, or null. */
export async function capture(runtime: Runtime, attempt: Attempt): Promise<string | null> {
  const { study, sandbox, recorder } = runtime;
  const { job, state } = attempt;
  if (isRecorded(attempt.arm)) {
    await recordCapture(runtime, attempt, await recordedWork(runtime, attempt));
    return null;
  }
  const dir = state.scratch ?? '';
  if (!hasTicket(state.scratch))
    return state.worked?.ending.status === 'fault' ? null : `The workspace ${workspaceIn(dir)} is gone.`;
  if (job.prior) await sandbox.endLeftovers(dir);
  const read = async () => {
    const workspace = await workspaceOf(runtime, attempt);
    const sought = {
      secrets: recorder.redactor.secrets,
      canary: study.canary.token,
      solutions: solutionsOf(job.prepared),
    };
    await recordCapture(runtime, attempt, await workspace.capture(sought));
  };
  try {
    await hidingToken(runtime, attempt, read);
    return null;
  } catch (error) {
    if (isDiskFull(error)) throw error;
    return `The work could not be captured: ${messageOf(error)}. The workspace is kept at ${workspaceIn(dir)}.`;
  }
}

/** The work of a control or a recorded arm: a patch that admission put in the store. */
export async function recordedWork(
  { workspaces, recorder }: Runtime,
  { arm, job, protection }: Attempt,
): Promise<Work> {
  const { oracle, recorded } = job.prepared;
  const work = arm.agent === 'oracle' ? oracle && { ...oracle, commits: [] } : recorded[job.arm];
  if (!work) return arm.agent === 'noop' ? NO_CHANGE : { ...NO_CHANGE, notes: ['The arm has no work for this cell.'] };
  const patch = recorder.store.read(work.patch);
  const { baseline } = await workspaces.startTree(job.prepared);
  try {
    return { ...(await baseline.adopt(patch, protection)), commits: work.commits };
  } catch (error) {
    if (!(error instanceof PatchError)) throw error;
    return { ...NO_CHANGE, full: patch, unappliable: error.message };
  }
}

/** The paths that a receipt lists. Manifests come first in a list that is cut, since a flag is raised from them. */
function listed(paths: string[]): string[] {
  if (paths.length <= PATHS_IN_RECEIPT) return paths;
  const manifests = new Set(paths.filter(isManifest));
  return [...manifests, ...paths.filter((path) => !manifests.has(path))].slice(0, PATHS_IN_RECEIPT).sort();
}

export async function recordCapture(
  { recorder }: Pick<Runtime, 'recorder'>,
  attempt: Attempt,
  work: Work,
): Promise<void> {
  const evidence = attempt.evidence();
  const { commits = [], bundle, notes = [] } = work;
  const keep = async (name: string, patch: Content) => {
    if (!work.holdsSecret) return evidence.keep(name, patch);
    const shown = await showPatch(patch.length, patch, recorder.redactor.secrets);
    return evidence.withhold(name, patch, shown).finally(() => removeFiles(shown));
  };

  const files = { full: await keep('full.diff', work.full), source: await keep('source.diff', work.source) };
  if (bundle && work.bundleHoldsSecret) {
    const shown = 'The commits hold a secret, and lie outside the root.\n';
    const { withheld } = await evidence.withhold('commits.txt', bundle, shown);
    notes.push(`The commits hold a secret. Their bundle is in the work folder, as withheld/${withheld}.`);
  } else if (bundle) await evidence.keep('commits.bundle', bundle);
  await removeFiles(work.full, work.source, bundle);
  if (work.changed.length > PATHS_IN_RECEIPT) {
    notes.push(`Only ${PATHS_IN_RECEIPT} of ${work.changed.length} changed paths are listed.`);
  }
  const data: Capture = {
    ...files,
    empty: work.full.length === 0 && work.unappliable === undefined,
    changed: listed(work.changed),
    protected: work.protected.slice(0, PATHS_IN_RECEIPT),
    footprint: work.unappliable === undefined ? work.footprint : undefined,
    commits,
    notes,
    unappliable: work.unappliable,
    foreign: work.foreign?.length ? work.foreign : undefined,
    canary: work.holdsCanary || undefined,
  };
  attempt.emit({ type: 'captured', data, files: evidence.take() });
}

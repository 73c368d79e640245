import { resolve } from 'node:path';
import { Attempt, type Runtime } from '../attempt/attempt.js';
import { recordCapture } from '../attempt/capture.js';
import { grade } from '../attempt/grade.js';
import { isFolder } from '../base/files.js';
import { invalid, unmet } from '../base/refusal.js';
import { admitCell } from '../cell/admit.js';
import type { Verdict } from '../receipts/data.js';
import { refuse } from '../run/prerequisites.js';
import { withScratchRuntime } from '../run/runtime.js';
import type { Study } from '../spec/types.js';
import type { Registry } from '../step/define.js';
import { type PreparedCell, readPreparedCell } from '../workspace/prepared-cell.js';
import { checkRun } from './run.js';

export interface VerifyRequest {
  /** May be left out if the study has one cell. */
  cell?: string;
  worktree: string;
  signal?: AbortSignal;
}

export interface Verification extends Pick<Verdict, 'outcome' | 'reason' | 'detail' | 'flags'> {
  cell: string;
  changed: string[];
  checks: Record<string, Verdict['checks'][string]['counts'] & Pick<Verdict['checks'][string], 'green' | 'failing'>>;
}

const ARM = 'worktree';

/** Grades any working tree as a trial of one cell would be graded. The tree is only read. */
export async function verifyWorktree(study: Study, registry: Registry, request: VerifyRequest): Promise<Verification> {
  const tree = resolve(request.worktree);
  if (!isFolder(tree)) throw invalid(`The worktree ${tree} is not a folder.`);
  const { plan, machine, problems } = await checkRun(study, registry, {
    cells: request.cell ? [request.cell] : [],
    mode: 'admit',
  });
  const [id, another] = plan.cells;
  if (id === undefined || another !== undefined) throw invalid('The study has several cells.', 'Name one with --cell.');
  refuse(problems);

  const spec = { ...study.spec, arms: { [ARM]: { agent: 'recorded' as const } } };
  const options = {
    registry,
    backend: machine.backend,
    signal: request.signal,
    hidden: { places: [tree], answers: [] },
  };
  return withScratchRuntime({ ...study, spec }, options, async (runtime) => {
    const { prepared, reason, detail } = await admitCell(runtime, runtime.study.cell(id));
    if (!prepared)
      throw unmet(`The cell ${id} is rejected as ${reason}, so it can grade nothing.`, detail ?? undefined);
    return gradeTree(runtime, readPreparedCell(runtime.recorder.store, prepared), tree);
  });
}

async function gradeTree(runtime: Runtime, prepared: PreparedCell, tree: string): Promise<Verification> {
  const { baseline } = await runtime.workspaces.startTree(prepared);
  const attempt = new Attempt(runtime, { cell: prepared.id, arm: ARM, repeat: 1, attempt: 1, prepared, prior: null });
  const { full, source, changed, footprint, ...rest } = await baseline.capture(tree, attempt.protection);
  await recordCapture(runtime, attempt, { full, source, changed, footprint, protected: rest.protected });
  await grade(runtime, attempt);
  const { outcome, reason, detail, flags, checks } = attempt.state.verdict as Verdict;
  const summaries = Object.entries(checks).map(([name, { counts, green, failing }]) => [
    name,
    { ...counts, green, failing },
  ]);
  return { cell: prepared.id, outcome, reason, detail, flags, changed, checks: Object.fromEntries(summaries) };
}

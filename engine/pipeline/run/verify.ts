import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { invalid, unmet } from '../../base/refusal.js';
import type { Admission, Verdict } from '../../receipts/data.js';
import type { Study } from '../../spec/types.js';
import { admitCell } from '../admission/admit.js';
import { gatherFromRepositories } from '../admission/materials.js';
import { Attempt } from '../bench/attempt.js';
import type { Bench, Registry } from '../bench/bench.js';
import type { PreparedCell } from '../bench/prepared-cell.js';
import { withScratchBench } from '../bench/scratch-bench.js';
import { protectionOf, Site } from '../bench/site.js';
import { grade } from '../grade/grade.js';
import { recordCapture } from '../work/capture.js';
import { checkRun } from './check.js';
import { refuse } from './start.js';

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
  if (!statSync(tree, { throwIfNoEntry: false })?.isDirectory()) throw invalid(`The worktree ${tree} is not a folder.`);
  const { plan, footing, problems } = await checkRun(study, registry, {
    cells: request.cell ? [request.cell] : [],
    mode: 'admit',
  });
  const [id, another] = plan.cells;
  if (id === undefined || another !== undefined) throw invalid('The study has several cells.', 'Name one with --cell.');
  refuse(problems);

  const spec = { ...study.spec, arms: { [ARM]: { agent: 'recorded' as const } } };
  const options = { registry, bwrap: footing.bwrap, signal: request.signal, hide: [tree] };
  return withScratchBench({ ...study, spec }, options, async (bench) => gradeTree(bench, await admit(bench, id), tree));
}

async function admit(bench: Bench, id: string): Promise<PreparedCell> {
  let admission: Admission | undefined;
  await admitCell(bench, bench.cell(id), gatherFromRepositories(bench, []), (entry) => {
    if (entry.type === 'admission') admission = entry.data;
  });
  if (!admission?.prepared)
    throw unmet(
      `The cell ${id} is rejected as ${admission?.reason}, so it can grade nothing.`,
      admission?.detail ?? undefined,
    );
  return JSON.parse(bench.store.read(admission.prepared).toString());
}

async function gradeTree(bench: Bench, prepared: PreparedCell, tree: string): Promise<Verification> {
  const site = await Site.of(bench, prepared);
  const attempt = new Attempt(
    bench,
    { cell: prepared.id, arm: ARM, repeat: 1, attempt: 1, prepared, prior: null },
    () => {},
  );
  const { full, source, changed, ...rest } = await site.baseline.capture(
    tree,
    protectionOf(site.cell, prepared.hidden),
  );
  recordCapture(attempt, { full, source, changed, protected: rest.protected });
  await grade(attempt);
  const { outcome, reason, detail, flags, checks } = attempt.state.verdict as Verdict;
  const summaries = Object.entries(checks).map(([name, { counts, green, failing }]) => [
    name,
    { ...counts, green, failing },
  ]);
  return { cell: prepared.id, outcome, reason, detail, flags, changed, checks: Object.fromEntries(summaries) };
}

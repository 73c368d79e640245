import { join } from 'node:path';
import type { Problem } from '../../base/refusal.js';
import { pinProblems } from '../../spec/inputs.js';
import type { StepUse, Study } from '../../spec/types.js';
import { loadStep } from '../../step/load.js';
import type { Registry } from '../bench/bench.js';
import type { Dispatch } from './dispatch.js';
import { type Footing, findFooting } from './footing.js';
import { type Plan, planRun, type Selection } from './plan.js';
import {
  agentProblems,
  located,
  mountProblems,
  repositoryProblems,
  rootProblems,
  stepProblems,
} from './prerequisites.js';
import { judgeProblems, seatProblems } from './seats.js';

export interface RunRequest extends Partial<Selection> {
  root?: string;
  /** Earlier roots whose matching, finished trials are taken instead of run. */
  reuse?: string[];
  /** `admit` runs the gates only. */
  mode?: 'run' | 'admit';
  dispatch?: Dispatch;
}

export interface Checked {
  plan: Plan;
  footing: Footing;
  /** Every unmet prerequisite. */
  problems: Problem[];
}

/** Where an input lies before the snapshot. It may be inside a pinned folder. */
function sourceOf({ sources }: Study, path: string): string {
  const key = Object.keys(sources).find((known) => `${path}/`.startsWith(`${known}/`)) ?? '';
  return join(sources[key] ?? '', path.slice(key.length));
}

/** Plans a run and looks for everything that would stop it. `run` executes this very plan. */
export async function checkRun(
  study: Study,
  registry: Registry,
  request: RunRequest,
  { regrade = false } = {},
): Promise<Checked> {
  const { spec } = study;
  const { dispatch } = request;
  const reuse = request.reuse && new (await import('./reuse.js')).Reuse(spec, request.reuse);
  const reader = spec.scoring?.judges.scorer && (await import('../../spec/sheets/read.js'));
  const sheets = reader?.readSheets(spec, (input) => sourceOf(study, input)).sheets;
  const plan = planRun(spec, request, (id) => regrade || (reuse?.has(id) ?? false), sheets);
  const pins = pinProblems(study);
  const load = async ({ uses }: StepUse) =>
    registry[uses] ?? (pins.length > 0 ? undefined : loadStep(sourceOf(study, join(uses))));
  // What an attempt needs is for the machine that runs it to have.
  const paying = dispatch ? [] : plan.paying;
  const [footing, repositories, steps, queue = []] = await Promise.all([
    findFooting(spec),
    regrade ? [] : repositoryProblems(spec, plan),
    stepProblems(dispatch ? { ...spec, phases: [], graders: [] } : spec, load),
    dispatch?.problems(spec, load),
  ]);
  const agents = request.mode === 'admit' ? [] : await agentProblems(spec, paying, footing.bwrap !== null);
  const seats = paying.length === 0 ? [] : await seatProblems(spec, load, footing.bwrap !== null);
  // A regrade needs its judges only for what changed, and pauses if one cannot start.
  const judges = regrade || request.mode === 'admit' ? [] : await judgeProblems(spec, footing.bwrap !== null);
  const root = request.root === undefined ? [] : rootProblems(request.root);
  const problems = [
    ...pins,
    ...footing.problems,
    ...repositories,
    ...mountProblems(spec),
    ...agents,
    ...seats,
    ...judges,
    ...steps,
    ...queue,
    ...root,
  ];
  return { plan, footing, problems: located(study, problems) };
}

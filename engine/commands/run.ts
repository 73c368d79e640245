import { mkdirSync, realpathSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { freezePrices, PRICES } from '../agents/price.js';
import type { Problem } from '../base/refusal.js';
import { randomName } from '../base/scratch.js';
import { now } from '../base/time.js';
import { ReceiptLog } from '../receipts/log.js';
import type { DataOf } from '../receipts/receipt.js';
import { Evidence, Store } from '../receipts/store.js';
import { type Dispatch, defaultJobs } from '../run/dispatch.js';
import { type Plan, planRun, type Selection } from '../run/plan.js';
import { findProblems, inspectMachine, located, type Machine, refuse, rootProblems } from '../run/prerequisites.js';
import { asWriter, clearUnbegun } from '../run/root.js';
import { type Controls, runRoot } from '../run/run.js';
import { findWaste } from '../run/waste.js';
import { pinProblems } from '../spec/inputs.js';
import { hasSheets, JUDGE_ROLES } from '../spec/scoring.js';
import { writeSnapshot } from '../spec/snapshot.js';
import type { Study } from '../spec/types.js';
import type { Registry } from '../step/define.js';
import { sourceOf, stepsOf } from '../step/load.js';
import { CANARY, newCanary } from '../workspace/frozen-study.js';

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
  machine: Machine;
  /** Every unmet prerequisite. */
  problems: Problem[];
  /** What would waste the run without stopping it. `--check` counts these as problems, and `run` warns of them. */
  waste: Problem[];
}

/** Plans a run and looks for everything that would stop it. `run` executes this very plan. */
export async function checkRun(
  study: Study,
  registry: Registry,
  request: RunRequest,
  { regrade = false, forecasts = false } = {},
): Promise<Checked> {
  const { spec } = study;
  const { dispatch } = request;
  const reuse = request.reuse && new (await import('../run/reuse.js')).Reuse(spec, request.reuse);
  const reader = spec.scoring?.judges.scorer && (await import('../spec/sheets/read.js'));
  const sheets = reader?.readSheets(spec, (input) => sourceOf(study, input).file).sheets;
  const plan = planRun(spec, request, (id) => regrade || (reuse?.has(id) ?? false), sheets);
  const pins = pinProblems(study);
  const load = stepsOf(study, registry);
  const machine = await inspectMachine(spec);
  const runs = request.mode !== 'admit';
  if (forecasts && runs) plan.forecast = await (await import('../run/forecast.js')).forecastRun(spec, plan, reuse);
  const [here, queue = []] = await Promise.all([
    findProblems(spec, load, machine, {
      sealing: regrade ? undefined : plan,
      // What an attempt needs is for the machine that runs it to have.
      working: runs && !dispatch ? plan.paying : [],
      steps: dispatch ? ['gates'] : ['gates', 'phases', 'graders'],
      // A regrade needs its judges only for what changed, and pauses if one cannot start.
      judges: runs && !regrade ? JUDGE_ROLES : [],
    }),
    dispatch?.problems(spec, load),
  ]);
  const root = request.root === undefined ? [] : rootProblems(request.root);
  const paying = { cells: plan.cells, arms: runs && pins.length === 0 ? plan.paying : [] };
  const { isolates, image, findProgram } = machine.backend;
  const waste = await findWaste(study, paying, { sandboxed: isolates, inImage: image && findProgram, here: !dispatch });
  return {
    plan,
    machine,
    waste: located(study, waste),
    problems: located(study, [...pins, ...here, ...queue, ...root]),
  };
}

type StartRequest = RunRequest & Controls & { root: string; onNotice?(text: string): void };

/** Checks, snapshots and runs a study in a new root. */
export async function startRun(study: Study, registry: Registry, request: StartRequest) {
  const checked = await checkRun(study, registry, request);
  refuse(checked.problems);
  for (const { message, remedy } of checked.waste) request.onNotice?.(`Warning: ${message} ${remedy}`);
  return beginRun(study, registry, request, checked, { files: { [CANARY]: newCanary() }, hidden: [], data: {} });
}

/** What a root starts with, besides its study. */
interface Seed {
  files: Record<string, string>;
  /** More host paths that no sandbox may show. */
  hidden: string[];
  data: Partial<DataOf<'run-started'>>;
}

export async function beginRun(study: Study, registry: Registry, request: StartRequest, checked: Checked, seed: Seed) {
  const root = resolve(request.root);
  const { plan, machine } = checked;
  const sheets = hasSheets(study.spec) ? await import('../spec/sheets/read.js') : undefined;
  const { spec } = study;
  const { dispatch } = request;
  const jobs = request.jobs ?? defaultJobs(dispatch);
  const prices = await freezePrices(Object.values(spec.arms), now());
  const seeded = { ...seed.files, [PRICES]: `${JSON.stringify(prices, null, 2)}\n` };
  mkdirSync(root, { recursive: true });

  let files: Record<string, string> = {};
  const open = () => {
    // Another run may have taken the root since it was checked.
    refuse(rootProblems(root));
    try {
      clearUnbegun(root);
      files = writeSnapshot(study, root);
      const evidence = new Evidence(new Store(root), '.');
      for (const [name, text] of Object.entries(seeded)) files[name] = evidence.write(name, text).sha256;
      return ReceiptLog.create(root);
    } catch (error) {
      clearUnbegun(root);
      throw error;
    }
  };
  return asWriter(root, open, (log) => {
    log.listen((receipt) => request.onReceipt?.(receipt, log.state, spec));
    const { toolchain, caveats, backend } = machine;
    const folder = realpathSync(dirname(study.file));
    const outside = Object.values(study.sources)
      .map((source) => realpathSync(source))
      .filter((source) => !source.startsWith(`${folder}/`));
    log.append({
      type: 'run-started',
      files,
      data: {
        format: 1,
        id: randomName(),
        digest: study.digest,
        mode: request.mode ?? 'run',
        file: basename(study.file),
        overrides: study.overrides,
        cells: plan.cells,
        arms: plan.arms,
        hidden: [folder, ...outside, ...seed.hidden],
        reuse: request.reuse?.map((earlier) => resolve(earlier)),
        ...{ toolchain, caveats, sandboxed: backend.isolates, jobs, queued: dispatch && true },
        comparesScores: spec.scoring ? true : undefined,
        sheets: sheets?.frozenSheets(spec, root),
        ...seed.data,
      },
    });
    return runRoot({ spec, log, registry, backend, jobs, dispatch, signal: request.signal });
  });
}

import { join } from 'node:path';
import { builtInSteps } from '../steps/index.js';
import type { ArmOptions } from './authoring/arm-options.js';
import { EXPORT_FORMATS, type Exported, type ExportOptions } from './authoring/export/types.js';
import type { Starter } from './authoring/init-starters.js';
import type * as mining from './authoring/mine/types.js';
import type { Imported, ImportOptions } from './authoring/swebench/types.js';
import type { WrittenArms } from './authoring/write-arms.js';
import { checkOptions, oneOf } from './base/options.js';
import { packageFile } from './base/package.js';
import { invalid, type Problem, Refusal } from './base/refusal.js';
import type { AmendRequest } from './commands/amend.js';
import type { ApproveRequest } from './commands/approve.js';
import type { Audit } from './commands/audit.js';
import type { Cleaning } from './commands/clean.js';
import type { DraftRequest } from './commands/draft.js';
import type { ResumeRequest } from './commands/resume.js';
import type { RunRequest } from './commands/run.js';
import type { ShownTrial } from './commands/show.js';
import type { Verification, VerifyRequest } from './commands/verify.js';
import type { QueueOptions } from './queue/settings.js';
import type { WorkerOptions, WorkerSummary } from './queue/worker.js';
import type { TrialId } from './receipts/state.js';
import type { Plan } from './run/plan.js';
import type { Controls } from './run/run.js';
import type { Results } from './scoring/results/schema.js';
import type { Comparison, StudyChange } from './spec/compare/types.js';
import type { PinChange } from './spec/pin.js';
import { phasesInUse } from './spec/resolve.js';
import type { StepCatalog } from './spec/steps.js';
import type { Study } from './spec/types.js';

/* The library's API. Each function loads only what it needs, so that every command starts quickly. */

export { type Problem, Refusal } from './base/refusal.js';
export type { Receipt } from './receipts/receipt.js';
export { decideCells } from './scoring/statistics/sequential.js';
export type { Spec } from './spec/types.js';
export * from './step/index.js';
export type {
  AmendRequest,
  ArmOptions,
  Audit,
  Cleaning,
  Comparison,
  Exported,
  ExportOptions,
  Imported,
  ImportOptions,
  Plan,
  Results,
  ShownTrial,
  Study,
  StudyChange,
  Verification,
  WorkerOptions,
};
/** The built-in steps, by name. A user's step may be one of them with changes. */
export { builtInSteps };

const catalog: StepCatalog = {
  builtIn: builtInSteps as StepCatalog['builtIn'],
  load: async (file) => (await import('./step/load.js')).loadStep(file) as ReturnType<StepCatalog['load']>,
};

export interface LoadOptions {
  /** Overrides, each `key.path=value`. */
  set?: string[];
}

/** Reads and validates a study. It throws a `Refusal` that lists every problem. */
export async function loadStudy(file: string, options: LoadOptions = {}): Promise<Study> {
  checkOptions(options);
  const study = await (await import('./spec/load.js')).loadSpec(file, { set: options.set, catalog });
  const { report } = study.spec;
  const problems = [
    ...(phasesInUse(study.spec).some(({ use }) => use.with.templates)
      ? await (await import('./supervision/template-check.js')).promptTemplateProblems(
          study,
          (await import('./step/load.js')).stepsOf(study, builtInSteps),
        )
      : []),
    ...(report
      ? await (await import('./report/html/own-template.js')).reportTemplateProblems(study, report.template)
      : []),
  ];
  if (problems.length > 0) throw new Refusal('invalid', problems);
  return study;
}

const loaded = (study: Study | string, options: LoadOptions = {}) =>
  typeof study === 'string' ? loadStudy(study, options) : study;

/** Writes a starter study into a folder, and lists what to fill in. It replaces no file. */
export async function initStudy(dir: string, kind: Starter = 'compare', options: ArmOptions = {}) {
  checkOptions(options);
  await (await import('./authoring/arm-options.js')).checkArmOptions(options, catalog);
  return (await import('./authoring/init.js')).initStudy(dir, kind, options, pinStudy);
}

export type MineOptions = mining.MineOptions & ArmOptions;
export type Mined = mining.Mined & WrittenArms;

/** Makes a pinned study of the changes in a repository's history that pass the gates. The repository is only read. */
export async function mineStudy(repo: string, options: MineOptions): Promise<Mined> {
  checkOptions(options, { out: true });
  await (await import('./authoring/arm-options.js')).checkArmOptions(options, catalog);
  const engine = { load: loadStudy, registry: builtInSteps };
  const mined = await (await import('./authoring/mine/mine.js')).mineStudy(repo, options, engine);
  if (!mined.study) return { ...mined, arms: [], question: null, earlierStudy: null };
  return { ...mined, ...(await import('./authoring/write-arms.js')).writeArms(mined.study, options) };
}

/** Writes a pinned study of SWE-bench instances, with a recorded arm for each run's predictions. */
export async function importSweBench(file: string, options: ImportOptions): Promise<Imported> {
  checkOptions(options, { out: true });
  return (await import('./authoring/swebench/import.js')).importSweBench(file, options);
}

/** A run in another tool's format. `atif` and `harbor` fill the folder `out`; the others give text and write nothing. */
export async function exportRun(root: string, options: ExportOptions): Promise<Exported> {
  checkOptions(options, { format: oneOf(EXPORT_FORMATS) });
  return (await import('./authoring/export/export.js')).exportRun(root, options);
}

/** Adds and updates the study's pins, and turns commit names into full ids. */
export async function pinStudy(file: string): Promise<{ changes: PinChange[] }> {
  const [spec, { commitResolver }] = await Promise.all([import('./spec/pin.js'), import('./git/names.js')]);
  return spec.pinStudy(file, { catalog, resolveCommit: commitResolver() });
}

/** The inputs that are missing, not pinned, or differ from their pins. */
export async function checkPins(study: Study): Promise<Problem[]> {
  return (await import('./spec/inputs.js')).pinProblems(study);
}

/** What differs in meaning, and whether results are comparable. Each side is a study, its file, or a root. */
export async function diffStudies(a: Study | string, b: Study | string): Promise<Comparison> {
  return (await import('./commands/diff.js')).diffStudies(a, b, loadStudy);
}

export interface RunOptions extends Omit<RunRequest, 'dispatch'>, Controls, LoadOptions, QueueOptions {}

async function dispatched<T extends QueueOptions>(options: T) {
  const asked = (options.queue ?? options.store ?? options.patience) !== undefined;
  return { ...options, dispatch: asked ? (await import('./queue/dispatch.js')).dispatchTo(options) : undefined };
}

/** Every unmet prerequisite, and the plan. It runs none of the study's commands and writes nothing. */
export async function checkStudy(study: Study | string, options: RunOptions = {}) {
  checkOptions(options);
  const { checkRun } = await import('./commands/run.js');
  const [valid, request] = [await loaded(study, options), await dispatched(options)];
  const { plan, problems: unmet, waste, machine } = await checkRun(valid, builtInSteps, request, { forecasts: true });
  const problems = [...unmet, ...waste];
  // On a queue the commands run on other machines.
  const { missingPrograms } = await import('./run/missing-programs.js');
  const missing = request.dispatch
    ? []
    : await missingPrograms(valid, { cells: plan.cells, arms: plan.paying }, machine.backend);
  const warnings = [...(valid.warnings ?? []), ...missing];
  return {
    ok: problems.length === 0,
    problems,
    warnings,
    plan,
    sandboxed: machine.backend.isolates,
    sandbox: machine.backend.version,
    caveats: machine.caveats,
  };
}

/** One tiny real turn for each live arm, which proves its sign-in, network, model, shell and usage. It makes no root. */
export async function smokeStudy(
  study: Study | string,
  options: Pick<RunOptions, 'cells' | 'arms' | 'signal'> & LoadOptions = {},
) {
  checkOptions(options);
  return (await import('./commands/smoke.js')).smokeStudy(await loaded(study, options), builtInSteps, options);
}

/** The root that a run gets when none is named: `runs/NAME-TIME`, under the current folder. */
export function defaultRoot({ spec }: Study): string {
  const time = new Date()
    .toISOString()
    .replace(/[-:]|\..*/g, '')
    .replace('T', '-');
  return join('runs', `${spec.name.replace(/[^\w.-]+/g, '-').slice(0, 60)}-${time}`);
}

/** Runs a study in a new root. A run that was stopped or paused resolves too, with the status `incomplete`. */
export async function runStudy(study: Study | string, options: RunOptions = {}): Promise<Results> {
  checkOptions(options);
  const [valid, { startRun }] = await Promise.all([loaded(study, options), import('./commands/run.js')]);
  for (const { message, remedy } of valid.warnings ?? []) options.onNotice?.(`Warning: ${message} ${remedy}`);
  return startRun(valid, builtInSteps, { ...(await dispatched(options)), root: options.root ?? defaultRoot(valid) });
}

export async function resumeRun(
  root: string,
  options: Omit<ResumeRequest, 'dispatch'> & QueueOptions = {},
): Promise<Results> {
  checkOptions(options);
  return (await import('./commands/resume.js')).resumeRun(root, builtInSteps, await dispatched(options));
}

/** Takes trials from a queue until `options.signal` aborts. */
export async function runWorker(options: WorkerOptions): Promise<WorkerSummary> {
  checkOptions(options, { queue: true });
  return (await import('./queue/worker.js')).runWorker(options, builtInSteps);
}

/** Releases held trials, and returns them. They go on in the live run, or at the next `resumeRun`. */
export async function approveHolds(root: string, options: ApproveRequest = {}) {
  checkOptions(options);
  return (await import('./commands/approve.js')).approveHolds(root, options);
}

/** The results as the receipts give them now. It writes nothing, and works during a run. */
export async function readResults(root: string): Promise<Results> {
  return (await import('./run/root.js')).readResults(root);
}

/** One trial, with its diff and its transcript. */
export async function showTrial(root: string, options: Partial<TrialId> = {}): Promise<ShownTrial> {
  checkOptions(options);
  return (await import('./commands/show.js')).showTrial(root, options);
}

/** Whether a process is running the study of this root. */
export async function isRunning(root: string): Promise<boolean> {
  return (await import('./receipts/lock.js')).lockOwner(root) !== null;
}

/** Removes caches and what dead runs left in the work folder. Uncaptured and held work stays, as does a live run's. */
export async function cleanWorkFolder(options: { dryRun?: boolean } = {}): Promise<Cleaning> {
  checkOptions(options);
  return (await import('./commands/clean.js')).cleanWorkFolder(options);
}

/** Writes `results.json` and the reports again. */
export async function writeReports(root: string): Promise<Results> {
  return (await import('./run/root.js')).publishAgain(root);
}

export async function auditRoot(root: string): Promise<Audit> {
  return (await import('./commands/audit.js')).auditRoot(root);
}

/** Grades any working tree by a cell's frozen checks. */
export async function verifyWorktree(
  study: Study | string,
  options: VerifyRequest & LoadOptions,
): Promise<Verification> {
  checkOptions(options, { worktree: true });
  return (await import('./commands/verify.js')).verifyWorktree(await loaded(study, options), builtInSteps, options);
}

/** Appends a correction, with its author and reason. The old value stays in the results. */
export async function amendRoot(root: string, request: AmendRequest): Promise<Results['amendments'][number]> {
  checkOptions(request, { kind: oneOf(['withdraw', 'retract', 'caveat', 'verdict', 'attribute', 'award']) });
  return (await import('./commands/amend.js')).amendRoot(root, request);
}

/** Grades the saved diffs of `parent` again, in a new root. No arm runs, and `parent` is only read. */
export async function regradeRun(
  parent: string,
  options: Controls & LoadOptions & { root: string; study?: Study | string },
): Promise<Results> {
  checkOptions(options, { root: true });
  if (options.set && !options.study) throw invalid('--set changes a study file.', 'Name one with --study.');
  const study = options.study === undefined ? undefined : await loaded(options.study, options);
  return (await import('./commands/regrade.js')).regradeRoot(parent, builtInSteps, { ...options, study });
}

/** Has the study's scorer write a checklist from a cell's prompt alone. The study need not be pinned yet. */
export async function draftChecklist(file: string, options: DraftRequest & LoadOptions) {
  checkOptions(options, { out: true });
  const reading = await (await import('./spec/load.js')).readStudy(file, { set: options.set, catalog });
  return (await import('./commands/draft.js')).draftChecklist(reading, builtInSteps, options);
}

/** Writes a blinded tree and a sheet for each finished trial, and returns their folders. */
export async function exportMarks(root: string, options: Partial<TrialId> & { out: string }) {
  checkOptions(options, { out: true });
  return (await import('./commands/marks.js')).exportMarks(root, options);
}

/** Adds the marks of filled sheets to a root: all of them, or none. */
export async function importMarks(root: string, sheets: string[], options: { author?: string } = {}) {
  checkOptions(options);
  return (await import('./commands/marks.js')).importMarks(root, sheets, options);
}

export const SCHEMA_NAMES = ['study', 'receipt', 'results'] as const;

export async function jsonSchema(name: (typeof SCHEMA_NAMES)[number]): Promise<object> {
  if (name === 'study') return (await import('./spec/schema/study.js')).studySchema();
  if (name === 'receipt') return (await import('./receipts/receipt.js')).receiptSchema();
  return (await import('./scoring/results/schema.js')).resultsSchema();
}

/** The default study's file. */
export const demoStudy = (): string => packageFile('studies', 'minimist', 'study.yaml');

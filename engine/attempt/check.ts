import { join } from 'node:path';
import { LIMITS } from '../base/limits.js';
import { randomName } from '../base/scratch.js';
import { plain } from '../base/text.js';
import { stopwatch } from '../base/time.js';
import { compilerLines, notBuilt } from '../checks/build-errors.js';
import { judge } from '../checks/expectation.js';
import { REPORTS } from '../checks/formats/index.js';
import { goingOnAfterFailures } from '../checks/runners.js';
import { countsOf } from '../checks/status.js';
import type { CheckReport, Obstacle } from '../checks/types.js';
import { layFiles } from '../git/overlay.js';
import { layTestDependencies } from '../git/test-dependencies.js';
import { emptyTrash } from '../git/trash.js';
import type { Evidence } from '../receipts/store.js';
import { saveOutFolder } from '../sandbox/kept-files.js';
import { type Death, Services } from '../sandbox/services.js';
import type { Session } from '../sandbox/session.js';
import { tokenOf } from '../sandbox/token.js';
import type { Check } from '../spec/types.js';
import type { Change, Verified } from '../step/context.js';
import { type CheckableCell, type PreparedCell, patchOf, protectionOf } from '../workspace/prepared-cell.js';
import { LimitError, SetupError } from '../workspace/setup.js';
import { type Tree, using } from '../workspace/workspaces.js';
import type { Runtime } from './attempt.js';
import { readCheckReport, saveResult } from './check-report.js';

const OUTPUT_CHARACTERS = 6000;
/** An image may have no git, and then nothing in it can ask for the index either. */
const STAGE = '! command -v git >/dev/null || git add --all';

export interface CheckRun {
  name: string;
  /** A command to run in place of the cell's check of that name. */
  check?: Check;
  /** Null for base alone. */
  change: Change | null;
  evidence: Evidence;
  /** The output goes back to the agent, so nothing hidden may be in reach. */
  feedback?: boolean;
}

type Reading = Omit<CheckReport, 'check' | 'seconds' | 'dir'>;

const hasServices = ({ services }: Check): boolean => Object.keys(services).length > 0;

/** What is read from a check that an obstacle kept from giving a report. */
export const blocked = (kind: Obstacle['kind'], detail: string): Reading => ({
  exitCode: null,
  tests: [],
  counts: countsOf([]),
  complete: false,
  obstacle: { kind, detail },
  output: detail,
});

/** The cell as every check but the grading `acceptance` sees it. */
const withoutHiddenTests = ({ id, sealed, setup }: CheckableCell): CheckableCell => ({
  id,
  sealed,
  setup,
  hidden: [],
  tests: [],
});

function unprepared({ message, output }: SetupError): Reading {
  const buildError = compilerLines(plain(output));
  return buildError ? { ...blocked('build', notBuilt(buildError)), buildError } : blocked('prepare', message);
}

/** The change that shows whether a check or a grader can run at all: the oracle, or null for base if there is none. */
export async function controlOf({ study, workspaces, recorder }: Runtime, cell: PreparedCell): Promise<Change | null> {
  if (!cell.oracle) return null;
  const { baseline } = await workspaces.startTree(cell);
  return baseline.adopt(recorder.store.read(cell.oracle.patch), protectionOf(study.cell(cell.id), cell));
}

/** Runs one check on a change and judges it. If it cannot run, the control decides whose doing that is. */
export async function verifyCheck(
  runtime: Runtime,
  cell: PreparedCell,
  { name, change, evidence, feedback }: CheckRun & { change: Change },
): Promise<Verified> {
  const run = (tree: Change | null, suffix = '') =>
    runCheck(runtime, cell, { name, change: tree, feedback, evidence: evidence.within(`${name}${suffix}`) });

  let report = await run(change);
  let broken = false;
  if (report.obstacle) {
    const { obstacle } = await run(await controlOf(runtime, cell), '.control');
    // With no oracle, a base that does not load is the cell's admitted state and no sign of a broken check.
    const admitted = cell.oracle === null && name === 'acceptance' ? cell.obstacleAtBase : null;
    // Earlier releases recorded a base that does not build as one with no report.
    const isAdmitted = obstacle?.kind === admitted || (obstacle?.kind === 'build' && admitted === 'no-report');
    broken = obstacle !== null && !isAdmitted;
    if (!broken) report = await run(change, '.again');
  }

  const verdict = judge(report, name === 'acceptance' && !feedback ? cell.expectation : null);
  const detail = verdict.detail && runtime.recorder.redactor.text(verdict.detail);
  const failing = verdict.failing.slice(0, LIMITS.listedFailures);
  const summary = { counts: report.counts, green: verdict.green, detail, failing, broken, dir: report.dir };
  return { report, summary: { ...summary, ...(verdict.unbuilt && { unbuilt: true }) } };
}

/** Runs one check in a session of its own, on a pristine tree. It throws only if the run is stopped or the engine fails. */
export async function runCheck(runtime: Runtime, cell: CheckableCell, run: CheckRun): Promise<CheckReport> {
  const { study, workspaces, recorder, disk } = runtime;
  const check = run.check ?? study.cell(cell.id).checks[run.name];
  if (!check) throw new Error(`The cell ${cell.id} has no check named "${run.name}".`);
  const elapsed = stopwatch();
  const checked = run.name === 'acceptance' && !run.feedback ? cell : withoutHiddenTests(cell);
  // A cell that 0.1.0 sealed was admitted with .git only where the check seemed to need it.
  const git = cell.sealed.asClone ? !check.withoutGit : check.git;
  const patch = run.change ? patchOf(run.change, check.tree) : undefined;
  const inTree = (signal: AbortSignal) =>
    using(workspaces.create(cell, { patch, git }), (tree) => {
      const proceed = () => runIn(tree, { ...runtime, signal }, checked, check, run);
      return hasServices(check) ? recorder.redactor.during(tokenOf(tree.dir), proceed) : proceed();
    });
  const reading = await disk.containing(runtime.signal, inTree, emptyTrash);
  runtime.signal.throwIfAborted();
  const filled = blocked('resources', 'The check filled the disk.');
  const report = { check: run.name, ...(reading ?? filled), seconds: elapsed(), dir: run.evidence.dir };
  await saveResult(report, run.evidence, recorder.redactor);
  return report;
}

async function runIn(tree: Tree, runtime: Runtime, cell: CheckableCell, check: Check, run: CheckRun): Promise<Reading> {
  const { study, workspaces, recorder, signal } = runtime;
  const { evidence } = run;
  const { prepare } = study.cell(cell.id);
  const inputs = run.feedback ? study.inputs.forFeedback(JSON.stringify([check, prepare])) : study.inputs.forChecks();
  const env = { ...study.spec.env, ...check.env, TRIAL_CELL: cell.id };
  const hidden = cell.hidden.map(({ path, mode, file }) => ({
    path,
    mode,
    content: file && recorder.store.read(file),
  }));

  layFiles(tree.path, hidden);
  if (cell.testDependencies) await layTestDependencies(tree.path, recorder.store.read(cell.testDependencies));
  try {
    if (cell.staged && !check.withoutGit) await tree.setUp({ name: 'staging', run: STAGE, limited: true });
    if (prepare !== null)
      await tree.setUp({ name: 'prepare step', run: prepare, inputs, env, limited: true, evidence });
  } catch (error) {
    if (error instanceof LimitError) return blocked('resources', error.message);
    if (error instanceof SetupError) return unprepared(error);
    throw error;
  }
  // A build may need the tests, and the agent's install script may have rewritten them.
  if (prepare !== null) layFiles(tree.path, hidden);

  const command = cell.goesOn ? goingOnAfterFailures({ run: check.run, env }) : { run: check.run, env };
  if (command.run !== check.run) evidence.write('command.txt', recorder.redactor.text(`${command.run}\n`));
  const session = await tree.open({
    inputs,
    env: command.env,
    tools: await workspaces.tools(check),
    network: check.network,
    mounts: [...study.spec.isolation.mounts, ...check.mounts],
    linger: hasServices(check),
    limited: true,
  });
  const services = new Services(session, evidence);
  const read = async (): Promise<Reading> => {
    const unready = await services.start(check.services, AbortSignal.any([signal, session.exceeded]));
    if (unready) return blocked('service', unready);
    const reading = await execute(runtime, session, { ...check, run: command.run }, cell, evidence);
    return { ...reading, obstacle: obstacleAfter(services.death, reading) };
  };
  const reading = await read().finally(async () => {
    const notes = await services.harvest().finally(() => session.close());
    notes.push(...(await saveOutFolder(session.host.own, evidence, recorder.redactor)));
    if (notes.length > 0) evidence.write('notes.txt', `${notes.join('\n')}\n`);
  });
  return session.exceeded.aborted ? blocked('resources', `The check was ended. ${session.exceeded.reason}`) : reading;
}

/** Collects a stream as it came, up to a little past the limit for a report. */
function collector() {
  const chunks: Buffer[] = [];
  let bytes = 0;
  const push = (chunk: Buffer) => {
    if (bytes <= LIMITS.reportBytes) chunks.push(chunk);
    bytes += chunk.length;
  };
  return { push, text: () => Buffer.concat(chunks).toString() };
}

async function execute(
  { recorder: { redactor }, signal }: Pick<Runtime, 'recorder' | 'signal'>,
  session: Session,
  check: Check,
  { tests: args, expectation }: CheckableCell,
  evidence: Evidence,
): Promise<Reading> {
  // No patch can plant a report under a name that is chosen only now.
  const name = `report-${randomName()}`;
  // A secret may be a word of the report's format, such as `test` or `pass`, so the report is read before it is redacted.
  const raw =
    redactor.secrets.length > 0 && check.format !== 'exit-code' ? { out: collector(), err: collector() } : null;
  const merges = check.format !== 'exit-code' && REPORTS[check.format].mergesStreams;
  const { exitCode, timedOut, stdout, stderr } = await session.exec(merges ? `exec 2>&1; ${check.run}` : check.run, {
    args,
    env: { TRIAL_REPORT: join(session.seen.own, name) },
    timeout: check.timeout,
    signal,
    limit: check.format === 'exit-code' ? undefined : LIMITS.reportBytes,
    log: { stdout: evidence.stream('stdout.txt'), stderr: evidence.stream('stderr.txt') },
    onStdout: raw?.out.push,
    onStderr: raw?.err.push,
  });
  const report = await readCheckReport(
    {
      format: check.format,
      written: join(session.host.own, name),
      stdout: raw?.out.text() ?? stdout,
      stderr: raw?.err.text() ?? stderr,
      exitCode,
      timedOut,
      strip: [session.seen.workspace],
      inputs: session.seen.inputs,
      known: expectation && !expectation.listed ? [...expectation.expected, ...expectation.tolerated] : undefined,
    },
    evidence,
    redactor,
  );
  if (typeof report === 'string') return blocked('no-report', report);
  const output = [stdout, stderr].map((stream) => stream.slice(-OUTPUT_CHARACTERS)).filter(Boolean);
  return { exitCode, ...report, output: output.join('\n') };
}

/** A red beside a dead service may be the service's, so a control has to tell. A green stands. */
function obstacleAfter(death: Death | null, { obstacle, exitCode, counts }: Reading): Obstacle | null {
  if (death === null || (exitCode === 0 && counts.failed + counts.errored === 0)) return obstacle;
  if (obstacle) return { ...obstacle, detail: `${obstacle.detail} ${death.detail}` };
  return { kind: 'service-died', detail: death.detail };
}

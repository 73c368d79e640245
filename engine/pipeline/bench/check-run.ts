import { join } from 'node:path';
import { readIfPresent } from '../../base/files.js';
import { inMiB, LIMITS } from '../../base/limits.js';
import { randomName } from '../../base/scratch.js';
import { stopwatch } from '../../base/time.js';
import { readReport } from '../../checks/read.js';
import type { CheckReport, Obstacle } from '../../checks/types.js';
import { layFiles } from '../../git/overlay.js';
import type { Evidence } from '../../receipts/store.js';
import { homeIn, workspaceIn } from '../../sandbox/folders.js';
import { keepOutFolder } from '../../sandbox/kept-files.js';
import { Services } from '../../sandbox/services.js';
import type { Session } from '../../sandbox/session.js';
import { tokenOf } from '../../sandbox/token.js';
import type { Check } from '../../spec/types.js';
import type { Change } from '../../step/context.js';
import { hasServices, obstacleAfter } from '../work/service-life.js';
import type { Bench } from './bench.js';
import type { PreparedCell } from './prepared-cell.js';
import { runSetup, SetupError, toolsOf } from './setup.js';
import type { Site } from './site.js';

const OUTPUT_CHARACTERS = 6000;

export interface CheckRun {
  name: string;
  /** Null for base alone. */
  change: Change | null;
  evidence: Evidence;
  /** The output goes back to the agent, so nothing hidden may be in reach. */
  feedback?: boolean;
}

type HiddenTests = Pick<PreparedCell, 'hidden' | 'tests'>;
type Reading = Omit<CheckReport, 'check' | 'seconds' | 'dir'>;

const blocked = (kind: Obstacle['kind'], detail: string): Reading => ({
  exitCode: null,
  tests: [],
  counts: { passed: 0, failed: 0, errored: 0, skipped: 0 },
  complete: false,
  obstacle: { kind, detail },
  output: detail,
});

/** Runs one check in a session of its own, on a pristine tree. It throws only if the run is stopped or the engine fails. */
export async function runCheck(bench: Bench, site: Site, cell: HiddenTests, run: CheckRun): Promise<CheckReport> {
  const check = site.cell.checks[run.name];
  if (!check) throw new Error(`The cell ${site.cell.id} has no check named "${run.name}".`);
  const elapsed = stopwatch();
  const tests = run.name === 'acceptance' && !run.feedback ? cell : { hidden: [], tests: [] };
  const reading = await bench.withFolder((dir) => {
    const proceed = async () => bench.redactor.json(await runIn(dir, bench, site, check, tests, run));
    return hasServices(check) ? bench.redactor.during(tokenOf(dir), proceed) : proceed();
  });
  bench.signal.throwIfAborted();
  const report = { check: run.name, ...reading, seconds: elapsed(), dir: run.evidence.dir };
  run.evidence.json('result.json', report);
  return report;
}

async function runIn(dir: string, bench: Bench, site: Site, check: Check, tests: HiddenTests, run: CheckRun) {
  const { spec, store, redactor } = bench;
  const { prepare, id } = site.cell;
  const workspace = workspaceIn(dir);
  const inputs = run.feedback ? bench.inputs.forFeedback(JSON.stringify([check, prepare])) : bench.inputs.forChecks();
  const env = { ...spec.env, ...check.env, TRIAL_CELL: id };
  const hidden = tests.hidden.map(({ path, mode, file }) => ({ path, mode, content: file && store.read(file) }));

  await site.copyTo(dir, { git: check.git });
  if (run.change) await site.baseline.apply(workspace, run.change[check.tree]);
  layFiles(workspace, hidden);
  if (prepare !== null) {
    try {
      await runSetup(bench, 'prepare step', prepare, { workspace, home: homeIn(dir), inputs, env }, run.evidence);
    } catch (error) {
      if (error instanceof SetupError) return blocked('prepare', error.message);
      throw error;
    }
    // A build may need the tests, and the agent's install script may have rewritten them.
    layFiles(workspace, hidden);
  }

  const session = await bench.machine.open({
    dir,
    inputs,
    env,
    tools: await toolsOf(bench, check),
    network: check.network,
    mounts: [...spec.isolation.mounts, ...check.mounts],
    linger: hasServices(check),
  });
  const services = new Services(session, run.evidence);
  try {
    const unready = await services.start(check.services, bench.signal);
    if (unready) return blocked('service', unready);
    const reading = await execute(bench, session, check, tests.tests, run.evidence);
    return { ...reading, obstacle: obstacleAfter(services.death, reading) };
  } finally {
    const notes = await services.harvest().finally(() => session.close());
    notes.push(...keepOutFolder(session.host.own, run.evidence, redactor));
    if (notes.length > 0) run.evidence.write('notes.txt', `${notes.join('\n')}\n`);
  }
}

async function execute(
  bench: Bench,
  session: Session,
  check: Check,
  args: string[],
  evidence: Evidence,
): Promise<Reading> {
  // No patch can plant a report under a name that is chosen only now.
  const name = `report-${randomName()}`;
  const { exitCode, timedOut, stdout, stderr } = await session.exec(check.run, {
    args,
    env: { TRIAL_REPORT: join(session.seen.own, name) },
    timeout: check.timeout,
    signal: bench.signal,
    limit: check.format === 'exit-code' ? undefined : LIMITS.reportBytes,
    log: { stdout: evidence.stream('stdout.txt'), stderr: evidence.stream('stderr.txt') },
  });
  const written = readIfPresent(join(session.host.own, name), LIMITS.reportBytes);
  if (written?.size) evidence.write('report.txt', bench.redactor.bytes(written.data));
  // What was cut may be the one failure.
  if ((written?.size || Buffer.byteLength(stdout)) > LIMITS.reportBytes) {
    return blocked('no-report', `The test report is larger than ${inMiB(LIMITS.reportBytes)}, the limit for one.`);
  }
  const text = written?.size ? written.data.toString() : stdout;
  const strip = [session.seen.workspace];
  const report = await readReport({ format: check.format, text, stderr, exitCode, timedOut, strip });
  const output = [stdout, stderr].map((stream) => stream.slice(-OUTPUT_CHARACTERS)).filter(Boolean);
  return { exitCode, ...report, output: output.join('\n') };
}

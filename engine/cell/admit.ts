import { rmSync } from 'node:fs';
import type { Runtime } from '../attempt/attempt.js';
import { Refusal } from '../base/refusal.js';
import { PatchError } from '../git/baseline.js';
import { isRunnerConfig } from '../git/protect.js';
import type { Admission } from '../receipts/data.js';
import type { Emit } from '../receipts/receipt.js';
import type { Evidence } from '../receipts/store.js';
import type { Cell } from '../spec/types.js';
import type { PreparedCell } from '../workspace/prepared-cell.js';
import { SetupError } from '../workspace/setup.js';
import { answerCaveats } from './answer-search.js';
import { endingCaveats, feedbackCaveats } from './caveats.js';
import { GateChecks, runGates } from './gates.js';
import { type Split, takeHiddenTests } from './hidden-tests.js';
import { type Gather, gatherFromRepositories } from './materials.js';
import { captureOracle, whyTestsNeedOracle } from './oracle.js';

interface Rejection {
  reason: string;
  detail: string;
}

/** Seals, sets up and gates one cell, and writes its `admission` receipt. By default no recorded arm's work is gathered. */
export async function admitCell(
  runtime: Runtime,
  cell: Cell,
  gather = gatherFromRepositories(runtime, []),
): Promise<Admission> {
  const { workspaces, recorder, disk } = runtime;
  const emit: Emit = (entry) => void recorder.emit({ ...entry, cell: cell.id });
  const evidence = recorder.evidence(`cells/${cell.id}`);
  // An admission that was cut short starts over, and its logs must not run into the new ones.
  rmSync(recorder.store.path(evidence.dir), { recursive: true, force: true });
  const admission: Admission = {
    admitted: false,
    reason: null,
    detail: null,
    prepared: null,
    base: null,
    oracle: null,
    tests: [],
    failToPass: [],
    passToPass: [],
    tolerated: [],
    caveats: [],
    dir: evidence.dir,
  };
  const rejection = await examine(runtime, cell, gather, { admission, evidence, emit }).catch(toRejection);
  // A cell is rejected for good, so a full disk must not be the cause.
  if (rejection) disk.look(rejection.detail);
  disk.signal.throwIfAborted();
  const data = { ...admission, admitted: rejection === null, ...rejection };
  const recorded = recorder.emit({ type: 'admission', cell: cell.id, data, files: evidence.take() });
  if (rejection) await workspaces.discard(cell.id);
  return recorded.data;
}

function toRejection(error: unknown): Rejection {
  if (error instanceof PatchError)
    return { reason: 'setup-failed', detail: `The oracle does not apply to base: ${error.message}` };
  if (error instanceof SetupError || error instanceof Refusal) return { reason: 'setup-failed', detail: error.message };
  throw error;
}

const isTestFile = ({ path, file }: Split['cell']['hidden'][number]) => file !== null && !isRunnerConfig(path);

function whyNoTests(cell: Cell, { cell: { hidden }, unmatched, misnamed, disputed }: Split): Rejection | null {
  if (!cell.checks.acceptance) return null;
  if (misnamed.length > 0) {
    const cause = `${misnamed.join(', ')} is product code that the oracle changes, and every arm would be handed it.`;
    return {
      reason: 'no-tests',
      detail: `${cause} Take it out of "tests" and "fixtures". If it is a test, add it to "protect".`,
    };
  }
  if (disputed.length > 0) {
    const cause = `${disputed.join(', ')} lies among the tests, but the product imports it and the oracle changes it.`;
    const remedy = `Add "!${disputed[0]}" to "protect" if it is product code, or "${disputed[0]}" if it is a test's helper.`;
    return { reason: 'no-tests', detail: `${cause} ${remedy}` };
  }
  if (unmatched.length > 0) {
    return {
      reason: 'no-tests',
      detail: `No file in ${cell.oracle ? "the oracle's tree" : 'base'} matches ${unmatched.join(', ')}.`,
    };
  }
  if (cell.oracle === null || cell.tests || cell.expect || hidden.some(isTestFile)) return null;
  const remedy = 'Name its tests in "tests", or write "tests: []" if the check brings its own.';
  return { reason: 'no-tests', detail: `The oracle changes no test file. ${remedy}` };
}

/** Fills in `admission` as facts become known, so that a rejection shows how far the cell got. */
async function examine(
  runtime: Runtime,
  cell: Cell,
  gather: Gather,
  { admission, evidence, emit }: { admission: Admission; evidence: Evidence; emit: Emit },
): Promise<Rejection | null> {
  const { workspaces, recorder } = runtime;
  const materials = { id: cell.id, ...(await gather(cell, evidence, emit)) };
  Object.assign(admission, { base: materials.sealed.base, oracle: materials.oracle?.commit ?? null });
  const start = await workspaces.startTree(materials, evidence);
  const { baseline } = start;
  admission.install = start.layer?.digest;
  if (admission.oracle && (await baseline.holds(baseline.tree, [admission.oracle])).length > 0) {
    const remedy = 'If the task was made by removing code, set isolation.history to base-only.';
    return { reason: 'gate-failed', detail: `The oracle is in the history that an agent would get. ${remedy}` };
  }

  const patch = materials.oracle && recorder.store.read(materials.oracle.patch);
  const found = await takeHiddenTests(cell, baseline, patch, evidence);
  admission.tests = found.cell.tests;
  const noTests = whyNoTests(cell, found);
  if (noTests) return noTests;

  for (const check of Object.values(cell.checks)) await workspaces.tools(check, evidence);
  const checkable = { ...materials, ...found.cell };
  const { oracle, lost } = patch ? await captureOracle(runtime, checkable, patch) : { oracle: null, lost: null };
  const checks = new GateChecks(runtime, checkable, oracle, evidence);
  const rejection = await runGates(runtime, checks, evidence.dir, emit);
  if (rejection) return lost ? { ...rejection, detail: `${rejection.detail} ${lost}` } : rejection;

  const { coverage, ...grading } = await checks.grading();
  if (grading.expectation?.expected.length === 0) {
    const detail = 'The acceptance check yields no test to expect, so nothing could pass.';
    return { reason: 'check-cannot-run', detail };
  }
  const { failToPass = [], passToPass = [], tolerated = [] } = grading.expectation ?? {};
  const setup = evidence.write('setup.patch', start.setupPatch);
  const prepared: PreparedCell = { ...checks.cell, ...materials, setup, ...grading };
  const unfair = await whyTestsNeedOracle(runtime, prepared, found.doubtful, evidence);
  if (unfair) return { reason: 'gate-failed', detail: unfair };
  const caveats = oracle ? await answerCaveats(runtime, prepared, oracle) : [];
  caveats.push(...(await feedbackCaveats(runtime, prepared, oracle, evidence)));
  if (oracle) caveats.push(...endingCaveats(cell, prepared, checks.known('acceptance', oracle)[0]));
  Object.assign(admission, {
    ...(coverage && { coverage }),
    ...(oracle && { oracleFootprint: oracle.footprint }),
    failToPass,
    passToPass,
    tolerated,
    caveats,
    prepared: evidence.json('cell.json', prepared),
  });
  return null;
}

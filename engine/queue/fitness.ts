import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { shortOfRoom } from '../base/disk.js';
import { inMiB, ROOM } from '../base/limits.js';
import { type Problem, unmet } from '../base/refusal.js';
import { workFolder } from '../base/scratch.js';
import type { Bench } from '../pipeline/bench/bench.js';
import type { PreparedCell } from '../pipeline/bench/prepared-cell.js';
import { protectionOf, Site } from '../pipeline/bench/site.js';
import { verifyCheck } from '../pipeline/grade/verification.js';
import { agentProblems, mountProblems, stepProblems } from '../pipeline/run/prerequisites.js';
import { seatProblems } from '../pipeline/run/seats.js';
import { Evidence, Store } from '../receipts/store.js';
import { isRecorded } from '../spec/agents.js';
import type { StepUse } from '../spec/types.js';
import type { Order } from './protocol.js';
import { leakProblems } from './suitability.js';

/* Whether a worker can do an order. All of it is found out before anything is paid for. */

export async function workerProblems(bench: Bench, { job }: Order, credentials: string[]): Promise<Problem[]> {
  const { spec, sandboxed } = bench;
  const load = (use: StepUse) => bench.step(use);
  const pays = job.prior === null && !isRecorded(bench.arm(job.arm));
  const problems = [
    ...leakProblems(spec, credentials),
    ...mountProblems(spec),
    ...(await stepProblems({ ...spec, gates: [], phases: pays ? spec.phases : [] }, load)),
    ...(pays ? await agentProblems(spec, [job.arm], sandboxed) : []),
    ...(pays ? await seatProblems(spec, load, sandboxed) : []),
  ];
  const full = shortOfRoom(bench.disk.folders, ROOM.toStart);
  if (full) problems.push({ message: `The disk of ${full} has less than ${inMiB(ROOM.toStart)} free.` });

  const { captured, assignments = [] } = job.prior ?? {};
  const originals = [captured?.full.withheld, captured?.source.withheld].flatMap((digest) => digest ?? []);
  if (originals.some((digest) => !existsSync(join(workFolder(), 'withheld', digest)))) {
    const holder = assignments[0] ? `the worker ${assignments[0].worker.name}` : 'the coordinator';
    problems.push({
      message: `The diff holds a secret, so it never left ${holder}.`,
      remedy: 'Start a worker with that work folder, or withdraw the trial.',
    });
  }
  return problems;
}

/** The gates ran on the coordinator. Where the oracle fails, so would every agent, and through no fault of its own. */
export async function proveOracle(bench: Bench, cell: PreparedCell): Promise<void> {
  const site = await Site.of(bench, cell);
  const certified = bench.spec.gates.some(({ uses }) => uses === 'green-with-oracle');
  if (!certified || !cell.oracle || !cell.expectation) return;
  const change = await site.baseline.adopt(bench.store.read(cell.oracle.patch), protectionOf(site.cell, cell.hidden));
  const { summary } = await bench.withFolder((dir) =>
    verifyCheck(bench, site, cell, { name: 'acceptance', change, evidence: new Evidence(new Store(dir), 'proof') }),
  );
  if (summary.green) return;
  const [first] = summary.failing;
  throw unmet(
    `The oracle of ${cell.id} does not pass here: ${summary.detail ?? `"${first?.id}" did not pass.`}`,
    'Give the worker the toolchain that the coordinator has.',
  );
}

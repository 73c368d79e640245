import { existsSync } from 'node:fs';
import type { Runtime } from '../attempt/attempt.js';
import { controlOf, verifyCheck } from '../attempt/check.js';
import { shortOfRoom } from '../base/disk.js';
import { isRecord } from '../base/json.js';
import { inMiB, ROOM } from '../base/limits.js';
import { type Problem, unmet } from '../base/refusal.js';
import { Evidence, Store, withheldPath } from '../receipts/store.js';
import { type Demands, findProblems, type Machine } from '../run/prerequisites.js';
import { isRecorded } from '../spec/agents.js';
import { phasesInUse } from '../spec/resolve.js';
import type { Spec } from '../spec/types.js';
import { traitOf } from '../step/define.js';
import type { StepLoader } from '../step/load.js';
import type { PreparedCell } from '../workspace/prepared-cell.js';
import { using } from '../workspace/workspaces.js';
import type { Order } from './protocol.js';

/* Whether a worker can do an order. All of it is found out before anything is paid for. */

export async function workerProblems(runtime: Runtime, machine: Machine, { job }: Order, credentials: string[]) {
  const { study } = runtime;
  const pays = job.prior === null && !isRecorded(study.arm(job.arm));
  const demands: Demands = pays ? { working: [job.arm], steps: ['phases', 'graders'] } : { steps: ['graders'] };
  const problems = [
    ...leakProblems(study.spec, credentials),
    ...(await findProblems(study.spec, study.step, machine, demands)),
  ];
  const full = shortOfRoom(runtime.disk.folders, ROOM.toStart);
  if (full) problems.push({ message: `The disk of ${full} has less than ${inMiB(ROOM.toStart)} free.` });

  const { captured, assignments = [] } = job.prior ?? {};
  const originals = [captured?.full.withheld, captured?.source.withheld].flatMap((digest) => digest ?? []);
  if (originals.some((digest) => !existsSync(withheldPath(digest)))) {
    const holder = assignments[0] ? `the worker ${assignments[0].worker.name}` : 'the coordinator';
    problems.push({
      message: `The diff holds a secret, so it never left ${holder}.`,
      remedy: 'Start a worker with that work folder, or withdraw the trial.',
    });
  }
  return problems;
}

/** The gates ran on the coordinator. Where the oracle fails, so would every agent, and through no fault of its own. */
export async function proveOracle(runtime: Runtime, cell: PreparedCell): Promise<void> {
  const { study, workspaces } = runtime;
  await workspaces.startTree(cell);
  const gates = await Promise.all(study.spec.gates.map(study.step));
  const change = cell.expectation && gates.some(({ provesOracle }) => provesOracle) && (await controlOf(runtime, cell));
  if (!change) return;
  const { summary } = await using(workspaces.empty(), ({ dir }) =>
    verifyCheck(runtime, cell, { name: 'acceptance', change, evidence: new Evidence(new Store(dir), 'proof') }),
  );
  if (summary.green) return;
  const [first] = summary.failing;
  throw unmet(
    `The oracle of ${cell.id} does not pass here: ${summary.detail ?? `"${first?.id}" did not pass.`}`,
    'Give the worker the toolchain that the coordinator has.',
  );
}

/* What keeps a study off a queue. */

export async function holdProblems(spec: Spec, load: StepLoader) {
  const problems: Problem[] = [];
  for (const { use, path } of phasesInUse(spec)) {
    if (!traitOf((await load(use))?.holds, use)) continue;
    problems.push({
      path: path.join('.'),
      message: `The phase ${use.name} can hold a trial for a person, which a worker cannot do.`,
      remedy: 'Run this study without --queue, or take out what holds.',
    });
  }
  return problems;
}

/** Seats lie in arms, in judges and in any step's options. */
function authVariables(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return [];
  const { auth } = value as Record<string, unknown>;
  const own = isRecord(auth) && typeof auth.env === 'string' ? [auth.env] : [];
  return [...own, ...Object.values(value).flatMap(authVariables)];
}

/** With the store's key an agent could read the oracle, and with the queue's it could write its own verdict. */
export function leakProblems(spec: Spec, credentials: string[]): Problem[] {
  const opens = (value = '') =>
    credentials.some((secret) => value === secret || value.includes(`:${encodeURIComponent(secret)}@`));
  return [...new Set([...spec.isolation.secrets, ...authVariables(spec)])]
    .filter((name) => opens(process.env[name]))
    .map((name) => ({
      path: spec.isolation.secrets.includes(name) ? 'isolation.secrets' : undefined,
      message: `The study gives agents ${name}, which holds a credential of the queue or the store.`,
      remedy: 'Give the queue and the store credentials of their own.',
    }));
}

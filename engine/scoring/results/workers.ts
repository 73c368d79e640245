import type { Static } from '@sinclair/typebox';
import { canonical } from '../../base/json.js';
import { distinct, groupBy, when } from '../../base/lists.js';
import { Closed } from '../../base/shape.js';
import { listOf, oneLine } from '../../base/text.js';
import { type Assignment, Worker } from '../../receipts/assignments.js';
import type { Toolchain } from '../../receipts/data.js';
import type { RunState } from '../../receipts/state.js';
import { count } from './fields.js';

export const WorkerResult = Closed({ ...Worker.properties, attempts: count('How often it took an attempt.') });
export type WorkerResult = Static<typeof WorkerResult>;

export const assignmentsOf = (state: RunState): Assignment[] =>
  [...state.trials.values()].flatMap(({ attempts }) => attempts.flatMap(({ assignments }) => assignments));

/** A worker that came back with another toolchain is listed twice. */
export const workersOf = (state: RunState): WorkerResult[] =>
  [...groupBy(assignmentsOf(state), ({ worker }) => canonical(worker)).values()].flatMap((group) =>
    group[0] ? { ...group[0].worker, attempts: group.length } : [],
  );

/** What limits the isolation of the attempts that workers ran, beyond what is `known` of the whole run. */
export function workerIsolation(assignments: Assignment[], known: string[]): string[] {
  const stated = assignments.flatMap(({ worker, caveats }) =>
    caveats.filter((text) => !known.includes(text)).map((text) => ({ name: worker.name, text })),
  );
  return [...groupBy(stated, ({ text }) => text)].map(([text, group]) => {
    const names = distinct(group.map(({ name }) => name)).sort();
    return `${names.length === 1 ? 'Worker' : 'Workers'} ${listOf(names)}: ${oneLine(text, 600)}`;
  });
}

/** The sandbox names its image. */
type Part = Exclude<keyof Toolchain, 'image'>;

const PARTS: Record<Part, string> = {
  engine: 'fairtrial',
  node: 'Node',
  git: 'git',
  os: 'system',
  sandbox: 'sandbox',
};

/** The coordinator counts too: its admission decided which tests the workers expect. */
export function workerMismatch(workers: WorkerResult[], starts: { toolchain: Toolchain }[]): string[] {
  const machines = [...starts.map(({ toolchain }) => ({ name: 'the coordinator', toolchain })), ...workers];
  const differences = (Object.keys(PARTS) as Part[]).flatMap((part) => {
    const groups = [...groupBy(machines, ({ toolchain }) => oneLine(toolchain[part] ?? 'none', 80))];
    const where = groups.map(([value, group]) => `${value} on ${listOf(distinct(group.map(({ name }) => name)), 3)}`);
    return when(groups.length > 1, `${PARTS[part]} (${where.join('; ')})`);
  });
  return when(
    workers.length > 0 && differences.length > 0,
    `The machines of this run differ in ${listOf(differences)}, which is a confound.`,
  );
}

import { type Static, Type } from '@sinclair/typebox';
import { Closed } from '../engine/base/shape.js';
import type { CellContext } from '../engine/step/index.js';

export const GateOptions = Closed({
  runs: Type.Integer({ minimum: 1, maximum: 100, default: 2, description: 'Runs on each tree. They must agree.' }),
});
export type GateOptions = Static<typeof GateOptions>;

/** The oracle goes first: a base that does not load is a valid red only if the oracle turns it green. */
export async function acceptanceRuns({ cell, checks, testSources }: CellContext, runs: number) {
  const oracle = cell.oracle ? await checks.repeat('acceptance', cell.oracle, runs) : [];
  const base = await checks.repeat('acceptance', null, runs);
  return { oracle, base, expect: cell.expect, mustRun: cell.mustRun, sources: await testSources() };
}

import { createHmac, randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { digestJson } from '../base/digest.js';
import { writeAtomic } from '../base/files.js';
import { canonical, isRecord, type Json, parseJson } from '../base/json.js';
import { engineVersion } from '../base/package.js';
import { makeWorkFolder } from '../base/scratch.js';
import type { Expectation } from '../checks/types.js';
import { withoutPlaces } from '../spec/digest.js';
import type { Cell, Spec, StepUse } from '../spec/types.js';
import type { GateCache } from '../step/context.js';
import type { CheckableCell } from '../workspace/prepared-cell.js';

/*
 * What gates have measured, kept in the work folder from one command to the next. It is never a part of a study, so a
 * study cannot bring results of its own.
 */

export interface Measurement {
  spec: Spec;
  cell: Cell;
  gate: StepUse;
  trees: CheckableCell;
  /** The oracle's full diff. */
  oracle: string | null;
  /** What this run's own checks of base and the oracle showed. */
  expectation: Expectation | null;
}

/** The inputs that a cell's commands can depend on: all but those that only prompts, arms or other cells name. */
function inputsOf(spec: Spec, cell: Cell, own: object) {
  const [ours, theirs] = [JSON.stringify(own), JSON.stringify([spec.cells, spec.arms, spec.phases, spec.graders])];
  const isOthers = (key: string) =>
    theirs.includes(key) || spec.cells.some(({ id }) => id !== cell.id && key.includes(`/${id}/`));
  return Object.entries(spec.inputs).flatMap(([key, { sha256 }]) =>
    ours.includes(key) || !isOthers(key) ? [[key, sha256]] : [],
  );
}

/** The digest of all that can change how a check of this cell ends. The prompt, the arms and time limits cannot. */
function scopeOf({ spec, cell, gate, trees, oracle, expectation }: Measurement): string {
  const { id, repo, base, oracle: named, prompt, tags, checks, ...commands } = cell;
  const own = {
    ...commands,
    gate: gate.uses,
    checks: Object.entries(checks).map(([name, check]) => [name, { ...check, timeout: null }]),
    env: spec.env,
  };
  return digestJson({
    machine: [engineVersion(), process.version, spec.isolation.mounts, spec.isolation.image ?? null],
    own: withoutPlaces(own),
    inputs: inputsOf(spec, cell, own).sort(),
    trees: [trees.sealed.tree, oracle, trees.hidden.map(({ path, file }) => [path, file?.sha256 ?? null]), trees.tests],
    expected:
      expectation && [expectation.expected, expectation.failToPass, expectation.tolerated].map((ids) => ids.toSorted()),
  });
}

/** Entries are signed with a secret of this work folder. One that was edited, or copied from elsewhere, is a miss. */
function openCache(scope: string) {
  const folder = makeWorkFolder('cache', 'gates', scope);
  const secretFile = join(folder, 'secret');
  if (!existsSync(secretFile)) writeAtomic(secretFile, randomBytes(32).toString('hex'), 0o600);
  const secret = readFileSync(secretFile);
  return {
    fileOf: (key: Json) => join(folder, `${digestJson(key)}.json`),
    sign: (key: Json, value: unknown) =>
      createHmac('sha256', secret)
        .update(canonical([scope, key, value]))
        .digest('hex'),
  };
}

/** `describe` is called when the gate first uses its cache. */
export function gateCache(describe: () => Promise<Measurement>): GateCache {
  let opening: Promise<ReturnType<typeof openCache>> | undefined;
  const open = () => {
    opening ??= describe().then(scopeOf).then(openCache);
    return opening;
  };
  return {
    async get(key) {
      const { fileOf, sign } = await open();
      const entry = existsSync(fileOf(key)) ? parseJson(readFileSync(fileOf(key), 'utf8')) : null;
      return isRecord(entry) && entry.signature === sign(key, entry.value) ? (entry.value as Json) : undefined;
    },
    async set(key, value) {
      const { fileOf, sign } = await open();
      writeAtomic(fileOf(key), JSON.stringify({ value, signature: sign(key, value) }), 0o600);
    },
  };
}

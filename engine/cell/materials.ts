import { existsSync, mkdirSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import type { Runtime } from '../attempt/attempt.js';
import { digestJson } from '../base/digest.js';
import { unmet } from '../base/refusal.js';
import { makeWorkFolder } from '../base/scratch.js';
import { Once } from '../base/tasks.js';
import { sealBase } from '../git/seal.js';
import { openSource, type Source } from '../git/source.js';
import type { Emit } from '../receipts/receipt.js';
import type { Evidence } from '../receipts/store.js';
import { byPath } from '../receipts/store.js';
import type { Arm, Cell, Recording, Repo } from '../spec/types.js';
import type { Materials } from '../workspace/prepared-cell.js';
import { using } from '../workspace/workspaces.js';

export type Gather = (cell: Cell, evidence: Evidence, emit: Emit) => Promise<Materials>;

/** What a recorded arm brings for a cell. */
export function recordingOf(arm: Arm, cell: string): Recording | undefined {
  if (arm.cells && Object.hasOwn(arm.cells, cell)) return arm.cells[cell];
  return arm.commit || arm.patch ? arm : undefined;
}

/** Builds a `repo: { run }` once for each command and set of inputs, and keeps it in the cache. */
async function buildRepo({ study, workspaces }: Runtime, command: string, evidence: Evidence): Promise<string> {
  const { folder, pins } = study.inputs.forRepo();
  const repo = join(makeWorkFolder('cache', 'built'), digestJson([command, pins, study.spec.env]).slice(0, 24));
  if (existsSync(repo)) return repo;
  await using(workspaces.empty(), async (tree) => {
    await tree.setUp({ name: 'repo command', run: command, inputs: folder, evidence });
    // Another run may have finished the same build meanwhile.
    await rename(tree.path, repo).catch((error) => (existsSync(repo) ? undefined : Promise.reject(error)));
  });
  return repo;
}

async function commitIn(source: Source, name: string): Promise<string> {
  const id = await source.resolve(name);
  if (id === null) throw unmet(`The repository has no commit ${name}.`);
  return id;
}

/** Returns the function that seals a cell's base and copies its patches into the root. Cells on one base share a pack. */
export function gatherFromRepositories(runtime: Runtime, arms: string[]): Gather {
  const { study, sandbox, workspaces, recorder } = runtime;
  const sources = new Once<Source>();
  const packs = new Once<Materials['sealed'] & { proof: Awaited<ReturnType<typeof sealBase>>['proof'] }>();
  const { history } = study.spec.isolation;

  const sourceOf = (repo: Repo, evidence: Evidence) =>
    sources.get(digestJson(repo), async () => {
      const location = typeof repo === 'string' ? repo : await buildRepo(runtime, repo.run, evidence);
      const source = await openSource(location, makeWorkFolder('cache', 'fetched'));
      sandbox.view.hide({ places: [], answers: source.dirs });
      return source;
    });

  const seal = (source: Source, base: string) =>
    packs.get(base, () =>
      using(workspaces.empty(), async ({ dir }) => {
        mkdirSync(dir);
        const sealed = await sealBase(source, base, history, dir);
        const packed = recorder.evidence('packs');
        return { ...sealed, pack: packed.move(sealed.pack, '.pack'), index: packed.move(sealed.index, '.idx') };
      }),
    );

  return async (cell, evidence, emit) => {
    const source = await sourceOf(cell.repo, evidence);
    const base = await commitIn(source, cell.base);
    const { proof, ...sealed } = await seal(source, base);
    emit({
      type: 'sealed',
      data: { base, head: sealed.head, history, proof },
      files: byPath([sealed.pack, sealed.index]),
    });

    const take = async (name: string, { commit: named, patch }: Recording) => {
      const commit = named === undefined ? null : await commitIn(source, named);
      const bytes = commit ? await source.patch(base, commit) : patch ? study.inputs.read(patch) : '';
      return { commit, patch: evidence.write(name, bytes) };
    };
    const recorded: Materials['recorded'] = {};
    for (const name of arms) {
      const recording = recordingOf(study.arm(name), cell.id);
      if (!recording) continue;
      const work = await take(`recorded/${name}.patch`, recording);
      recorded[name] = { ...work, commits: work.commit ? await source.commits(base, work.commit) : [] };
    }
    const { oracle } = cell;
    if (oracle === null) return { sealed, oracle, recorded };
    return {
      sealed,
      recorded,
      oracle: await take('oracle.patch', typeof oracle === 'string' ? { commit: oracle } : { patch: oracle }),
    };
  };
}

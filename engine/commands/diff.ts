import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isFolder } from '../base/files.js';
import { canonical } from '../base/json.js';
import { commitResolver } from '../git/names.js';
import { openRoot } from '../run/root.js';
import { compareSpecs } from '../spec/compare/compare.js';
import { isCommitId } from '../spec/compare/leaves.js';
import { rootReader, studyReader } from '../spec/compare/readers.js';
import type { Comparison, InputReader } from '../spec/compare/types.js';
import { readSnapshot } from '../spec/snapshot.js';
import type { Cell, Spec, Study } from '../spec/types.js';

interface Side {
  spec: Spec;
  reader: InputReader;
  /** Of a root: each cell as its study wrote it. */
  written?: Cell[];
}

/** A branch may have moved since the run, so its commits are those that admission recorded. */
function rootSide(root: string): Side {
  const spec = readSnapshot(root);
  const { state } = openRoot(root);
  const written = structuredClone(spec.cells);
  for (const cell of spec.cells) {
    const admission = state.cells.get(cell.id)?.admission;
    cell.base = admission?.base ?? cell.base;
    cell.oracle = admission?.oracle ?? cell.oracle;
  }
  return { spec, reader: rootReader(root), written };
}

/** Names of commits become ids where the repository is a folder at hand. Nothing is fetched for a comparison. */
async function studySide(study: Study): Promise<Side> {
  const spec = structuredClone(study.spec);
  const resolve = commitResolver();
  for (const cell of spec.cells) {
    const { repo } = cell;
    if (typeof repo !== 'string' || !isFolder(repo)) continue;
    const idOf = async (name: string) =>
      isCommitId(name) ? name : ((await resolve(repo, name).catch(() => null)) ?? name);
    cell.base = await idOf(cell.base);
    if (typeof cell.oracle === 'string') cell.oracle = await idOf(cell.oracle);
  }
  return { spec, reader: studyReader(study) };
}

async function sideOf(subject: Study | string, load: (file: string) => Promise<Study>): Promise<Side> {
  if (typeof subject !== 'string') return studySide(subject);
  if (!isFolder(subject)) return studySide(await load(subject));
  const file = join(subject, 'study.yaml');
  return existsSync(file) ? studySide(await load(file)) : rootSide(subject);
}

/** A name that a study could not resolve, as in a repository that a command builds, means what it did in the run. */
function resolveAs({ written = [], spec }: Side, other: Side): void {
  for (const cell of other.written ? [] : other.spec.cells) {
    const index = written.findIndex(({ id }) => id === cell.id);
    const [named, resolved] = [written[index], spec.cells[index]];
    if (!named || !resolved || canonical(named.repo) !== canonical(cell.repo)) continue;
    if (cell.base === named.base) cell.base = resolved.base;
    if (cell.oracle === named.oracle) cell.oracle = resolved.oracle;
  }
}

/** Each side is a study file, the folder of one, a loaded study or a root. */
export async function diffStudies(
  a: Study | string,
  b: Study | string,
  load: (file: string) => Promise<Study>,
): Promise<Comparison> {
  const [before, after] = [await sideOf(a, load), await sideOf(b, load)];
  resolveAs(before, after);
  resolveAs(after, before);
  return compareSpecs(before.spec, after.spec, { before: before.reader, after: after.reader });
}

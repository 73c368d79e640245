import { posix } from 'node:path';
import type { Change } from '../change.js';
import { changeIn, foldersAbove, joinRunners, runnerIn } from './folders.js';
import { needsBuild } from './node-build.js';
import { nodeInstalls } from './node-install.js';
import { importsOf, type Manifest, readManifest } from './node-manifest.js';
import { runnerOf, SCRIPT, startedBy } from './node-runners.js';
import type { Project } from './runner.js';

/** The packages in which the changed tests run: each one's own, unless the top starts the same runner for all. */
async function testedPackages({ oracle, tests }: Change, top: Manifest): Promise<Manifest[]> {
  const tested = new Map<string, Manifest>();
  for (const { path } of tests) {
    const folders = foldersAbove(path).filter((folder) => oracle.paths.has(posix.join(folder, 'package.json')));
    const owners = await Promise.all(folders.map((folder) => readManifest(oracle, folder)));
    const owner = owners.findLast((manifest) => ![undefined, startedBy(top)].includes(startedBy(manifest))) ?? top;
    tested.set(owner.folder, owner);
  }
  // The top would be handed the files of the others too.
  if (tested.size > 1) tested.delete('.');
  return tested.size > 0 ? [...tested.values()] : [top];
}

export async function nodeProject(change: Change): Promise<Project | null> {
  if (!change.tests.some(({ path }) => SCRIPT.test(path)) && !change.oracle.paths.has('package.json')) return null;
  const [before, top] = await Promise.all([readManifest(change.base), readManifest(change.oracle)]);
  const tested = await testedPackages(change, top);
  const runners = tested.flatMap((manifest) => {
    const scripts = changeIn(manifest.folder, change).tests.filter(({ path }) => SCRIPT.test(path));
    const imports = scripts.flatMap(({ after }) => importsOf(after));
    const runner = runnerOf(manifest, imports);
    return runner ? runnerIn(manifest.folder, runner) : [];
  });
  const installs = await nodeInstalls(change.base, [before, top], await needsBuild(change, top, tested));
  return { runner: joinRunners(runners), installs };
}

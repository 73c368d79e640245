import { chmodSync, lstatSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { Baseline } from '../../engine/git/baseline.js';
import { sealBase } from '../../engine/git/seal.js';
import { openSource } from '../../engine/git/source.js';
import { git, makeRepo, tempDir } from '../support/files.js';

export const seal = async (repo, base = 'HEAD', history = 'ancestors') =>
  sealBase(await openSource(repo, tempDir()), base, history, tempDir());

/** A frozen baseline of a repository's HEAD, or of a file map. */
export async function baselineOf(files, setup = () => {}) {
  const baseline = await Baseline.create(
    await seal(typeof files === 'string' ? files : makeRepo([files]).dir),
    tempDir(),
  );
  setup(baseline.tree);
  await baseline.freeze();
  return baseline;
}

export async function copyOf(baseline, withGit = true) {
  const dir = tempDir();
  await baseline.copyTo(dir, { git: withGit });
  return dir;
}

/** Lets `act` play the agent in a new workspace, and captures it. */
export async function trial(baseline, act, options = {}) {
  const dir = await copyOf(baseline);
  const stamp = JSON.parse(JSON.stringify(baseline.stamp(dir)));
  await act(dir);
  return { dir, ...(await baseline.capture(dir, { stamp, ...options })) };
}

/** Every file under a folder as path -> kind and bytes, all in Latin-1. */
export function snapshot(dir, { withGit = false } = {}, folder = '') {
  const at = (path) => Buffer.concat([Buffer.from(`${dir}/`), Buffer.from(path, 'latin1')]);
  const entries = readdirSync(at(folder), 'latin1').flatMap((name) => {
    const path = folder + name;
    const stats = lstatSync(at(path));
    if (name === '.git' && !withGit) return [];
    if (stats.isDirectory()) return Object.entries(snapshot(dir, { withGit }, `${path}/`));
    if (stats.isSymbolicLink()) return [[path, `link ${readlinkSync(at(path), 'latin1')}`]];
    return stats.isFile()
      ? [[path, `${stats.mode & 0o100 ? 'exec' : 'file'} ${readFileSync(at(path), 'latin1')}`]]
      : [];
  });
  return Object.fromEntries(entries);
}

export async function applied(baseline, patch) {
  const dir = await copyOf(baseline, false);
  await baseline.apply(dir, patch);
  return snapshot(dir);
}

/** Both the engine and a person's plain `git apply` must turn the start tree into the agent's. */
export async function expectReproduced(baseline, { dir, full }) {
  expect(await applied(baseline, full)).toEqual(snapshot(dir));
  const byHand = await copyOf(baseline);
  const file = join(tempDir(), 'full.diff');
  writeFileSync(file, full);
  if (full.length > 0) git(byHand, ['-c', 'core.protectNTFS=false', 'apply', '--whitespace=nowarn', file]);
  expect(snapshot(byHand)).toEqual(snapshot(dir));
}

const NOBODY = 65534;

/** Runs `body` as a user whom permissions bind. `dirs` are opened to that user first. */
export async function unprivileged(dirs, body) {
  if (process.geteuid() !== 0) return body();
  for (const dir of dirs) chmodSync(dir, 0o777);
  process.seteuid(NOBODY);
  try {
    return await body();
  } finally {
    process.seteuid(0);
  }
}

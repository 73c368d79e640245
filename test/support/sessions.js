import { execFileSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { onTestFinished } from 'vitest';
import { Redactor } from '../../engine/base/redactor.js';
import { chooseBackend } from '../../engine/sandbox/backends.js';
import { tempDir } from './files.js';
import { hasPodman, testImage } from './image.js';
import { hasSandbox } from './programs.js';
import { CHECKOUT } from './study.js';

/** The sandboxes that work here, each with a function that gives the `isolation` keys that choose it. */
export const sandboxes = () => [
  ...(hasSandbox() ? [['bubblewrap', () => ({ sandbox: 'required' })]] : []),
  ...(hasPodman() ? [['podman', () => ({ image: testImage(), runtime: 'podman' })]] : []),
];

/** Starts the back end that a study with this `isolation` and these `limits` would get. */
export async function startSandbox(isolation = {}, limits = {}) {
  const spec = { isolation: { sandbox: 'required', ...isolation }, limits };
  const { backend, problems } = await chooseBackend(spec);
  if (problems.length > 0) throw new Error(problems[0].message);
  return backend.start({ dir: tempDir(), spec, hidden: { places: [], answers: [] }, redactor: new Redactor() });
}

/** Opens a session that closes with the test. */
export async function openSession(sandbox, spec = {}) {
  const session = await sandbox.open({
    dir: tempDir(),
    inputs: tempDir(),
    network: 'none',
    mounts: [],
    env: {},
    ...spec,
  });
  onTestFinished(() => session.close());
  return session;
}

const PRELUDE = `
import fs from 'node:fs';
import { Redactor } from './engine/base/redactor.js';
import { chooseBackend } from './engine/sandbox/backends.js';
const dir = process.cwd();
async function start(limits = {}) {
  const spec = { isolation: { sandbox: 'required' }, limits };
  const hidden = { places: [], answers: [] };
  return (await chooseBackend(spec)).backend.start({ dir: dir + '/sandbox', spec, hidden, redactor: new Redactor() });
}
const open = (sandbox, spec) =>
  sandbox.open({ dir: dir + '/session', inputs: dir + '/dist', network: 'none', mounts: [], env: {}, ...spec });
`;

/** Runs a program that uses bubblewrap as one of `USERS`, in `dir`. It has `fs`, `dir`, `start` and `open`. */
export async function runProgramAs(who, dir, program) {
  const outfile = join(dir, 'dist/program.mjs');
  const stdin = { contents: PRELUDE + program, resolveDir: CHECKOUT };
  await build({ stdin, outfile, bundle: true, format: 'esm', platform: 'node', external: ['./proxy.js'] });
  for (const name of ['package.json', 'dist/relay.mjs']) cpSync(join(CHECKOUT, name), join(dir, name));
  const user = process.getuid() === 0 && who !== 'root' ? { uid: 65534, gid: 65534 } : {};
  if (user.uid) execFileSync('chown', ['-R', '65534:65534', dir]);
  const env = { HOME: join(dir, 'home'), PATH: `${dirname(process.execPath)}:/usr/bin:/bin` };
  return execFileSync(process.execPath, [outfile], { cwd: dir, env, encoding: 'utf8', ...user });
}

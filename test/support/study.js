import { spawn } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { stringify } from 'yaml';
import { digestInput } from '../../engine/spec/inputs.js';
import { makeRepo, tempDir, writeFiles } from './files.js';

export const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = join(CHECKOUT, 'dist/cli.js');

/** The work folder of this test file's runs. */
export const WORK = tempDir();

/** The `env` of a command that uses the npm registry. All share a work folder, so minimist's history is built once. */
export const ONLINE = JSON.parse(process.env.FAIRTRIAL_TEST_ONLINE);

/** Starts the built CLI. `done` gives its exit code, its output, and `json` if stdout is that. */
export function start(args, { env = {}, cli = CLI, node = process.execPath, ...options } = {}) {
  const child = spawn(node, [cli, ...args], {
    cwd: WORK,
    env: { ...process.env, FAIRTRIAL_WORK: WORK, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
    ...options,
  });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  const done = new Promise((resolve) =>
    child.on('close', (code, signal) => {
      const json = args.includes('--json') && output.stdout ? JSON.parse(output.stdout) : undefined;
      resolve({ code, signal, ...output, json });
    }),
  );
  return { child, done };
}

export const fairtrial = (args, options) => start(args, options).done;

/** A test script that prints TAP. It passes once `value.txt` says `fixed`. */
const VALUE_TEST = `echo 1..2
echo 'ok 1 - value exists'
if [ "$(cat value.txt)" = fixed ]; then echo 'ok 2 - value is fixed'; else echo 'not ok 2 - value is fixed'; exit 1; fi
`;
export const BASE = { 'value.txt': 'broken\n', 'README.md': 'A value.\n' };
export const ORACLE = { 'value.txt': 'fixed\n', 'test/value.test.sh': VALUE_TEST };
export const FIX = 'echo fixed > value.txt';

export const scripted = (run, more = {}) => ({ agent: 'command', run, ...more });

/**
 * Writes a repository and a pinned study with one quick cell, `value`. `spec` replaces top-level keys, and may be a
 * function of the repository. `files` become inputs, and `exposed` inputs that agents see. Those under one of
 * `folders` are pinned as that folder.
 */
export function makeStudy(
  spec = {},
  { history = [BASE, ORACLE], files = {}, exposed = {}, folders = [], dir = tempDir() } = {},
) {
  const repo = makeRepo(history, join(dir, 'repo'));
  const folder = writeFiles(join(dir, 'study'), { ...files, ...exposed, 'study.yaml': '' });
  const pinnedAs = (path) => folders.find((top) => path.startsWith(`${top}/`)) ?? path;
  const pins = (map, expose) =>
    [...new Set(Object.keys(map).map(pinnedAs))].map((path) => [
      path,
      { sha256: digestInput(join(folder, path)), expose },
    ]);
  const { cell, isolation, ...rest } = typeof spec === 'function' ? spec(repo) : spec;
  const study = {
    version: 1,
    name: 'test',
    repo: '../repo',
    isolation: { sandbox: 'preferred', ...isolation },
    inputs: Object.fromEntries([...pins(files, false), ...pins(exposed, true)]),
    cells: [{ id: 'value', base: repo.commits[0], oracle: repo.commits[1], prompt: 'Fix the value.', ...cell }],
    arms: { fixer: scripted(FIX) },
    limits: { backoff: 0 },
    checks: { acceptance: { run: 'sh "$@"', format: 'tap' } },
    ...rest,
  };
  const file = join(folder, 'study.yaml');
  writeFileSync(file, stringify(study, { aliasDuplicateObjects: false }));
  return { dir, folder, file, repo, root: join(dir, 'root') };
}

/** Ways to look into a root after a command that printed its results. */
export function inspect(root, results) {
  const trial = (arm) => results.trials.find((entry) => arm === undefined || entry.arm === arm);
  const read = (...path) => readFileSync(join(root, ...path), 'utf8');
  const lines = (...path) =>
    read(...path)
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line));
  return {
    results,
    trial,
    read,
    /** A file of an arm's last attempt. */
    evidence: (arm, name) => read(trial(arm).dir, name),
    transcript: (arm) => lines(trial(arm).dir, 'transcript.jsonl'),
    receipts: () => lines('receipts.jsonl'),
    /** Arm -> `passed`, `failed:tests` and so on. */
    get outcomes() {
      return Object.fromEntries(
        results.trials.map(({ arm, outcome, reason }) => [arm, reason ? `${outcome}:${reason}` : outcome]),
      );
    },
  };
}

/** Runs a command that prints results, such as `resume`, and fails with the CLI's words if it prints none. */
export async function resultsOfCommand(args, root, options) {
  const ended = await fairtrial([...args, '--json'], options);
  if (!ended.json?.trials) throw new Error(`fairtrial ${args[0]} exited with ${ended.code}:\n${ended.stderr}`);
  return Object.assign(inspect(root, ended.json), ended);
}

/** Makes a study and runs it. */
export async function run(spec, { args = [], env, node, ...layout } = {}) {
  const study = makeStudy(spec, layout);
  return Object.assign(
    await resultsOfCommand(['run', study.file, '--root', study.root, ...args], study.root, { env, node }),
    study,
  );
}

/** Waits for something that another process does. */
export async function until(condition) {
  for (let tries = 0; tries < 3000; tries += 1) {
    const value = await condition();
    if (value) return value;
    await delay(20);
  }
  throw new Error(`It never happened: ${condition}`);
}

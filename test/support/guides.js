import { spawnSync } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { SHELL, shellTask } from '../authoring/mine-support.js';
import { commit, makeRepo, tempDir } from './files.js';
import { CHECKOUT, CLI, WORK } from './study.js';

/** The code blocks of one language in a page of the manual. */
export const blocksOf = (page, language) =>
  [...readFileSync(join(CHECKOUT, page), 'utf8').matchAll(/^```(\w*)\n(.*?)^```/gms)].flatMap(([, kind, text]) =>
    kind === language ? [text] : [],
  );

/** A repository with enough small changes for a decision. */
export function makeService(dir, files = {}) {
  makeRepo([{ 'README.md': 'A service.\n', 'src/main.sh': 'true\n', ...files }], dir);
  for (const name of [...'abcdefg'].map((letter) => `task_${letter}`))
    commit(dir, shellTask(name), `Add src/${name}.sh, which sets ${name} to done`);
  return dir;
}

/** Does the task if its model is terra, or if its instructions say so. */
const AGENT = `name=$(grep -o 'task_[a-z]' | head -n 1)
if [ "$TRIAL_MODEL" = gpt-5.6-terra ] || grep -qs 'Do the task' AGENTS.md; then echo "$name=done" > "src/$name.sh"; fi`;

/** The real CLI, but with a scripted agent for each codex model, and told how to run the service's shell tests. */
const STAND_IN = `#!${process.execPath}
const args = process.argv.slice(2).map((arg) =>
  arg.startsWith('codex:') ? JSON.stringify({ agent: 'command', model: arg.slice(6), run: ${JSON.stringify(AGENT)} }) : arg,
);
process.argv.splice(1, Infinity, ${JSON.stringify(CLI)}, ...args, ...(args[0] === 'mine' ? ${JSON.stringify(SHELL)} : []));
import(process.argv[1]);
`;

const bin = tempDir({ fairtrial: STAND_IN });
chmodSync(join(bin, 'fairtrial'), 0o755);

/** Runs a script of the manual as it is written. */
export const shell = (script, cwd, env = {}) =>
  spawnSync('bash', ['-ec', script], {
    cwd,
    env: { ...process.env, PATH: `${bin}:${process.env.PATH}`, FAIRTRIAL_WORK: WORK, ...env },
    encoding: 'utf8',
  });

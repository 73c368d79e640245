import { execFileSync } from 'node:child_process';
import { cpSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { tempDir } from './files.js';
import { CHECKOUT } from './study.js';

const NOBODY = 65534;
const isRoot = process.getuid() === 0;

/** Those whom the tests can run the engine as. */
export const USERS = isRoot ? ['root', 'an ordinary user'] : ['an ordinary user'];

/** A copy of the engine that an ordinary user can read wherever the checkout lies. */
function engineForAnyone() {
  const dir = tempDir();
  for (const name of ['dist', 'templates', 'package.json'])
    cpSync(join(CHECKOUT, name), join(dir, name), { recursive: true });
  execFileSync('cp', ['-R', realpathSync(join(CHECKOUT, 'node_modules')), join(dir, 'node_modules')]);
  execFileSync('chmod', ['-R', 'a+rX', dir]);
  return join(dir, 'dist/cli.js');
}

/** Hands `dir` to one of `USERS`, and returns the options that start the CLI as them, with `home` and `work` in it. */
export function asUser(who, dir) {
  const demoted = isRoot && who !== 'root';
  if (demoted) execFileSync('chown', ['-R', `${NOBODY}:${NOBODY}`, dir]);
  return {
    env: {
      HOME: join(dir, 'home'),
      FAIRTRIAL_WORK: join(dir, 'work'),
      ...(demoted && { PATH: `${dirname(process.execPath)}:/usr/bin:/bin` }),
    },
    cwd: dir,
    ...(demoted && { uid: NOBODY, gid: NOBODY, cli: engineForAnyone() }),
  };
}

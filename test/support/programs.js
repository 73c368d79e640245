import { spawnSync } from 'node:child_process';

/**
 * Whether a system program works here. Without it, the tests that need it skip with a notice on a user's machine.
 * In CI they run, and fail.
 */
export function works(name, [program, ...args]) {
  if (process.env.CI || spawnSync(program, args, { stdio: 'ignore' }).status === 0) return true;
  console.warn(`Skipping the tests that need ${name}.`);
  return false;
}

export const hasSandbox = () => works('bubblewrap', ['bwrap', '--unshare-all', '--ro-bind', '/', '/', 'true']);

import { spawn } from 'node:child_process';
import { mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const CLI = fileURLToPath(new URL('../../dist/cli.js', import.meta.url));

/** Nothing of the user's shell or git configuration reaches either side. */
export function cleanEnvironment(dir) {
  for (const name of ['home', 'tmp']) mkdirSync(join(dir, name), { recursive: true });
  return {
    PATH: `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
    HOME: join(dir, 'home'),
    TMPDIR: join(dir, 'tmp'),
    FAIRTRIAL_WORK: join(dir, 'work'),
    GIT_CONFIG_NOSYSTEM: '1',
    LC_ALL: 'C',
  };
}

/** The last line of the shell's `times`: user and system time of all that it has waited for. */
const cpuIn = (times) =>
  [
    ...times
      .trim()
      .split('\n')
      .at(-1)
      .matchAll(/(\d+)m([\d.]+)s/g),
  ].reduce((sum, [, m, s]) => sum + m * 60 + +s, 0);

/** Runs a command to its end. Gives its wall seconds, and the CPU seconds of its whole process tree. */
export async function measure(dir, argv, env = {}) {
  const script = '"$@" > stdout.log 2> stderr.log; code=$?; times; exit $code';
  const options = { cwd: dir, env: { ...cleanEnvironment(dir), ...env }, stdio: ['ignore', 'pipe', 'inherit'] };
  const start = performance.now();
  const child = spawn('sh', ['-c', script, 'sh', ...argv], options);
  let times = '';
  child.stdout.on('data', (chunk) => (times += chunk));
  const code = await new Promise((resolve) => child.on('close', resolve));
  const wall = (performance.now() - start) / 1000;
  if (code !== 0) {
    throw new Error(
      `${argv.join(' ')} exited with ${code}:\n${readFileSync(join(dir, 'stderr.log'), 'utf8').slice(-2000)}`,
    );
  }
  return { wall, cpu: cpuIn(times) };
}

export const count = (number) => number.toLocaleString('en');
export const atMost = (limit) => ({ text: `at most ${limit}×`, holds: (ratio) => ratio <= limit });

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Measures each side `runs` times, taking turns, so that a change of load falls on all alike. Gives the medians. */
export async function sideBySide(runs, sides) {
  const samples = Object.fromEntries(Object.keys(sides).map((name) => [name, []]));
  for (let run = 0; run < runs; run += 1) {
    for (const [name, side] of Object.entries(sides)) samples[name].push(await side());
  }
  const medians = (list) =>
    Object.fromEntries(Object.keys(list[0]).map((key) => [key, median(list.map((sample) => sample[key]))]));
  return Object.fromEntries(Object.entries(samples).map(([name, list]) => [name, medians(list)]));
}

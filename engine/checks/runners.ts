import type { Unloaded } from './types.js';

/*
 * What the engine knows of test runners beyond their reports: how to make one go on after a failure, and what it
 * prints when it has left tests out.
 */

interface Runner {
  /** The program, as a pattern. */
  program: string;
  /** Its flags that stop a run at a failure. */
  stopFlags?: string;
  /** Flags that outrank a setting in its configuration. They go right after the program. */
  goOnFlags?: string;
  /** The same, for a runner that a script starts. */
  goOnEnv?: Record<string, string>;
  /** Matches the output of a run that stopped before its last test. */
  stopped?: RegExp;
  /** What to change, if it still stops. */
  remedy?: string;
  /** Matches each load error that its report may lack, with the groups `file` and `cause`. */
  unloaded?: RegExp;
}

const RUNNERS: Record<string, Runner> = {
  pytest: {
    program: 'py\\.?test',
    stopFlags: '--exitfirst|--maxfail[= ]\\d+|--sw|--stepwise|-[qvsl]*x[qvsl]*',
    goOnEnv: { PYTEST_ADDOPTS: '--maxfail=0' },
    stopped: /^!+ (?:stopping after \d+ failures|\S*Interrupted: (?!\d+ errors? during)|_pytest\.outcomes\.Exit)/m,
    remedy: 'Run pytest without -x or --maxfail.',
  },
  unittest: { program: 'unittest|xmlrunner', stopFlags: '--failfast|-[vb]*f[vb]*' },
  mocha: {
    program: '_?mocha',
    stopFlags: '--bail|-b',
    goOnFlags: '--no-bail',
    goOnEnv: { MOCHA_OPTIONS: '--no-bail' },
  },
  jest: {
    program: 'jest',
    stopFlags: '(?:--bail|-b)(?:[= ]\\d+)?',
    goOnFlags: '--bail=0',
    stopped: /^Test Suites: (?!.*skipped).*\d+ of \d+ total/m,
    remedy: 'Give jest --bail=0.',
    unloaded: /^ ?FAIL +(?<file>\S.*?)(?: \([\d.]+ m?s\))?\n {2}● Test suite failed to run\n\s+(?<cause>.*)/gm,
  },
  vitest: { program: 'vitest(?: run)?', stopFlags: '--bail(?:[= ]\\d+)?', goOnFlags: '--bail=0' },
  bun: {
    program: 'bun test',
    stopFlags: '--bail(?:[= ]\\d+)?',
    stopped: /^Bailed out after \d+ failures?$/m,
    remedy: 'Run bun without --bail.',
    unloaded: /^(?<file>\S.*):\n\n# Unhandled error between tests\n-+\n(?:.*\n){0,9}?(?<cause>\w*[eE]rror: .*)/gm,
  },
  node: {
    program: 'tape|node(?= [^;&|\\n]*--test\\b)|npm (?:run )?test',
    // A script that runs test files one by one goes on when Node cannot load one, and the report shows nothing.
    unloaded:
      /^(?<cause>Error(?: \[ERR_MODULE_NOT_FOUND\])?: Cannot find (?:module|package) '.*?')(?: imported from |\nRequire stack:\n- )(?<file>.*)/gm,
  },
  cargo: {
    program: 'cargo(?: \\+\\S+)? (?:test|nextest run)',
    stopFlags: '--(?:no-)?fail-fast',
    goOnFlags: '--no-fail-fast',
    // With --no-fail-fast, the run ends with a count of the targets that failed.
    stopped: /^error: test failed, to rerun pass (?![\s\S]*^error: \d+ targets? failed)|tests were not run due to /m,
    remedy: 'Give cargo --no-fail-fast.',
  },
  go: { program: 'go test', stopFlags: '--?failfast', goOnFlags: '-failfast=false' },
  maven: {
    program: 'mvnw?',
    stopFlags: '-Dsurefire\\.skipAfterFailureCount=\\d+',
    goOnFlags: '-Dmaven.test.failure.ignore=true -Dsurefire.skipAfterFailureCount=0',
    stopped: /^\[INFO\] .* SKIPPED$/m,
    remedy: 'Give Maven -Dmaven.test.failure.ignore=true, so that it goes on to the later modules.',
  },
  gradle: { program: 'gradlew?', stopFlags: '--fail-fast|--continue', goOnFlags: '--continue' },
};

/** Where a program's name starts a command: after variables, and after programs that only start another. */
const COMMAND_START = String.raw`(?:^|[;&|(\n]|\b(?:do|then) )\s*(?:(?:\w+=(?:"[^"]*"|'[^']*'|[^\s"'])*|-\S+|npx|bunx|pnpm|yarn|exec|env|node|nyc|c8|python[\d.]*|uv|poetry|run)\s+)*(?:[^\s;&|]*/)?`;

const ARGUMENTS = String.raw`(?:"[^"]*"|'[^']*'|>&\d|[^;&|\n"'])*`;

export interface Command {
  run: string;
  env: Record<string, string>;
}

/** The same command, with each runner that it names told to go on after a failure, as is the shell after that runner. */
export function goingOnAfterFailures({ run, env }: Command): Command {
  const changed = { run, env: { ...env } };
  for (const { program, stopFlags, goOnFlags, goOnEnv = {} } of Object.values(RUNNERS)) {
    const name = `(?:${program})(?:\\.m?js)?"?`;
    const flags = new RegExp(`(?<=\\b${name}(?: (?:[^;&|\\n]|\\\\\\n)*)?) (?:${stopFlags})(?=[\\s;&|)]|$)`, 'g');
    const start = new RegExp(`${COMMAND_START}${name}(?=[\\s;&|)]|$)`, 'g');
    // A flag is taken out only where the one that replaces it can be put in.
    if (stopFlags && (!goOnFlags || changed.run.search(start) >= 0)) changed.run = changed.run.replace(flags, '');
    if (goOnFlags) changed.run = changed.run.replace(start, `$& ${goOnFlags}`);
    changed.run = changed.run
      .replace(new RegExp(`(${start.source}${ARGUMENTS})&(?=&)`, 'g'), '$1\0')
      .replaceAll('\0&', ';');
    for (const [key, value] of Object.entries(goOnEnv)) changed.env[key] = `${env[key] ?? ''} ${value}`.trim();
  }
  return changed;
}

/** A sentence and a remedy, if the output says that a runner stopped before its last test. */
export function stopIn(output: string): string | undefined {
  const [name, runner] = Object.entries(RUNNERS).find(([, { stopped }]) => stopped?.test(output)) ?? [];
  return runner && `The output of ${name} says so. ${runner.remedy}`;
}

/** The test files that the output says could not be loaded. */
export function unloadedIn(output: string): Unloaded[] {
  const matches = Object.values(RUNNERS).flatMap(({ unloaded }) => (unloaded ? [...output.matchAll(unloaded)] : []));
  const causes = new Map(matches.map(({ groups }) => [groups?.file ?? '', groups?.cause ?? '']));
  return [...causes].map(([id, message]) => ({ id, message }));
}

import { spawn } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { atMost, count, measure, sideBySide } from './measure.js';
import { makeRepository, SMALL } from './repository.js';
import { runStudy } from './study.js';

/* The rows about installed files: what they add to a trial, and whether the disk grows with the number of cells. */

const FILES_PER_PACKAGE = 20;
const TRIALS = 100;

/** A scripted install, which writes files of 1 kB and needs no network. */
const installScript = (files) => `set -e
for package in $(seq ${files / FILES_PER_PACKAGE}); do
  mkdir -p node_modules/$package/lib
  for file in $(seq ${FILES_PER_PACKAGE}); do printf '%1000s' $file > node_modules/$package/lib/$file.js; done
done
`;

const withLockFile = (shape, files) => ({
  ...shape,
  more: { '.gitignore': 'node_modules\n', 'install.sh': installScript(files) },
});

/** The agent and the check each fail unless the installed files are there. */
const INSTALLED = {
  more: 'install: { run: sh install.sh, key: [install.sh] }\n',
  first: '[ -s node_modules/1/lib/1.js ] && ',
};

export async function install(dir, flags) {
  const files = 20_000;
  const repo = await makeRepository(dir, withLockFile(SMALL, files));
  // The install itself is paid once for each lock file, so it is not timed.
  await runStudy(dir, repo, 1, INSTALLED);
  await measure(dir, ['sh', '-c', installScript(files)]);
  const { installed, bare, theirs } = await sideBySide(flags.runs, {
    installed: () => runStudy(dir, repo, TRIALS, { ...INSTALLED, jobs: 1 }),
    bare: () => runStudy(dir, repo, TRIALS, { jobs: 1 }),
    theirs: () => measure(dir, ['sh', '-c', 'cp -a node_modules copy && rm -rf copy']),
  });
  const ours = { wall: (installed.wall - bare.wall) / TRIALS, cpu: (installed.cpu - bare.cpu) / TRIALS };
  const work = `What ${count(files)} installed files add to a trial`;
  return [{ work, ours, against: 'one `cp -a` and `rm -rf`', theirs, target: atMost(0.25) }];
}

/** The most that the work folder holds during a run that starts with an empty cache. Evidence lies in the root. */
async function peakDisk(dir, repo, cells) {
  const work = join(dir, 'work');
  rmSync(work, { recursive: true, force: true });
  let [bytes, isRunning] = [0, true];
  const sample = async () => {
    while (isRunning) {
      // It complains of files that go while it counts, and still gives a total.
      const du = spawn('du', ['-sk', work], { stdio: ['ignore', 'pipe', 'ignore'] });
      bytes = Math.max(bytes, 1024 * Number.parseInt((await text(du.stdout)) || '0', 10));
    }
  };
  await Promise.all([sample(), runStudy(dir, repo, 1, { ...INSTALLED, cells }).finally(() => (isRunning = false))]);
  return { bytes };
}

/** The install is small beside 100 checkouts, so that it cannot hide trees that are kept too long. */
export async function disk(dir, flags) {
  const repo = await makeRepository(dir, withLockFile({ ...SMALL, files: 200, cells: 100 }, 2000));
  const sides = await sideBySide(flags.runs, {
    ours: () => peakDisk(dir, repo, 100),
    theirs: () => peakDisk(dir, repo, 10),
  });
  return [{ work: 'Peak disk of 100 cells on one lock file', ...sides, against: '10 cells', target: atMost(2) }];
}

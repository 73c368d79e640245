import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { disk, install } from './install.js';
import { bundleLoop, shellLoop } from './loops.js';
import { atMost, CLI, cleanEnvironment, count, measure, sideBySide } from './measure.js';
import { installPromptfoo, runPromptfoo } from './promptfoo.js';
import { report } from './report.js';
import { makeRepository, SMALL } from './repository.js';
import { runStudy, writeStudy } from './study.js';

/* Each takes an empty folder and the flags, and gives lines of the table. */

async function trials(dir, flags) {
  const repo = await makeRepository(dir, SMALL);
  const promptfoo = flags.promptfoo && installPromptfoo();
  const { ours, ...others } = await sideBySide(flags.runs, {
    ours: () => runStudy(dir, repo, flags.trials),
    loop: () => shellLoop(dir, repo, flags.trials, 1),
    loops: () => shellLoop(dir, repo, flags.trials, 2),
    ...(promptfoo && { promptfoo: () => runPromptfoo(dir, promptfoo, flags.trials) }),
  });
  const work = `${count(flags.trials)} one-line trials on 20 files`;
  return [
    { work, ours, against: 'a shell loop', theirs: others.loop },
    { work, ours, against: 'two shell loops at once', theirs: others.loops, target: atMost(1) },
    ...(promptfoo ? [{ work, ours, against: 'promptfoo, with no workspace', theirs: others.promptfoo }] : []),
  ];
}

/** So much of a pack comes of each commit. */
const COMMITS_PER_MEGABYTE = 64;

async function large(dir, flags) {
  const commits = flags.historyMb * COMMITS_PER_MEGABYTE;
  const repo = await makeRepository(dir, { files: 2000, commits, blockBytes: 1984 });
  const bundle = join(dir, 'repo.bundle');
  execFileSync('git', ['-C', repo, 'bundle', 'create', '--quiet', bundle, 'HEAD', 'main'], {
    env: cleanEnvironment(dir),
  });
  const sides = await sideBySide(flags.runs, {
    ours: () => runStudy(dir, repo, flags.largeTrials),
    theirs: () => bundleLoop(dir, bundle, flags.largeTrials),
  });
  const history = `${Math.round(statSync(bundle).size / 1e6)} MB of history`;
  const work = `${flags.largeTrials} trials on 2,000 files with ${history}`;
  return [{ work, ...sides, against: 'a bundle clone per trial', target: atMost(0.1) }];
}

const STARTS = 11;

/** The default study, of 18 cells and 5 arms. Neither command builds its repository or uses the network. */
const DEFAULT_STUDY = fileURLToPath(new URL('../../studies/minimist/study.yaml', import.meta.url));

async function start(dir) {
  const studies = { 'one cell': writeStudy(dir, await makeRepository(dir, SMALL), 1000), '18 cells': DEFAULT_STUDY };
  const commands = Object.entries(studies).flatMap(([name, study]) => [
    { work: `\`validate\`, ${name}`, args: [CLI, 'validate', study], target: atMost(4) },
    { work: `\`run --check\`, ${name}`, args: [CLI, 'run', study, '--check'], target: atMost(12) },
  ]);
  const node = (args) => () => measure(dir, [process.execPath, ...args]);
  const sides = Object.fromEntries(commands.map(({ work, args }) => [work, node(args)]));
  const { theirs, ...ours } = await sideBySide(STARTS, { theirs: node(['-e', '0']), ...sides });
  return commands.map(({ work, target }) => ({ work, ours: ours[work], against: '`node -e 0`', theirs, target }));
}

const MOST_MEGABYTES = 300;

async function scale(dir, flags) {
  const repo = await makeRepository(dir, SMALL);
  const { ours, theirs } = await sideBySide(flags.runs, {
    theirs: () => runStudy(dir, repo, flags.trials),
    ours: () => runStudy(dir, repo, flags.trials * 10),
  });
  const footprint = ({ megabytes, workspaces }) => `${Math.round(megabytes)} MB, ${workspaces} workspaces at most`;
  const target = {
    text: `at most 11×, under ${MOST_MEGABYTES} MB`,
    holds: (ratio) => ratio <= 11 && ours.megabytes < MOST_MEGABYTES,
  };
  const work = `${count(flags.trials * 10)} trials (${footprint(ours)})`;
  return [{ work, ours, against: `${count(flags.trials)} trials (${footprint(theirs)})`, theirs, target }];
}

export const ROWS = { trials, large, start, scale, install, disk, report };

// Turns the current, empty folder into a git repository with one commit for each release of minimist.
// Everything that goes into a commit id is fixed here, so the ids in study.yaml hold on every machine.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const releases = [
  ...['0.0.8', '0.0.9', '0.0.10', '0.1.0', '0.2.0', '1.0.0', '1.1.0', '1.1.1', '1.1.2', '1.1.3'],
  ...['1.2.0', '1.2.1', '1.2.2', '1.2.3', '1.2.4', '1.2.5', '1.2.6', '1.2.7', '1.2.8'],
];

const gitEnv = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
for (const role of ['AUTHOR', 'COMMITTER']) {
  gitEnv[`GIT_${role}_NAME`] = 'npm release';
  gitEnv[`GIT_${role}_EMAIL`] = 'release@example.invalid';
  gitEnv[`GIT_${role}_DATE`] = '2020-01-01T00:00:00Z';
}

const run = (command, args, options) =>
  execFileSync(command, args, { stdio: ['ignore', 'ignore', 'inherit'], ...options });

// Modes are left out because they depend on the umask.
const git = (...args) => run('git', ['-c', 'core.fileMode=false', ...args], { env: gitEnv });

function commitRelease(version, downloads) {
  const tree = join(downloads, version);
  mkdirSync(tree);
  run('tar', ['-xzf', join(downloads, `minimist-${version}.tgz`), '-C', tree, '--strip-components=1']);
  // npm gives every file one date, so git would miss an edit that keeps a file's size.
  git('read-tree', '--empty');
  git('--work-tree', tree, 'add', '--all', '--force');
  git('--work-tree', tree, 'commit', '--quiet', '--message', `minimist ${version}`);
  git('tag', `v${version}`);
}

if (readdirSync('.').length > 0) {
  console.error('Run this in an empty folder: it makes a git repository there.');
  process.exit(1);
}

const downloads = mkdtempSync(join(tmpdir(), 'minimist-'));
try {
  const packages = releases.map((version) => `minimist@${version}`);
  run('npm', ['pack', '--ignore-scripts', '--prefer-offline', '--loglevel=error', ...packages], { cwd: downloads });
  git('init', '--quiet', '--initial-branch=main', '--object-format=sha1');
  for (const version of releases) commitRelease(version, downloads);
  git('reset', '--quiet', '--hard');
} catch (error) {
  console.error(`Could not build minimist's history. It needs git, tar, and npm with a registry.\n${error.message}`);
  process.exitCode = 1;
} finally {
  rmSync(downloads, { recursive: true, force: true });
}

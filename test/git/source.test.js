import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { parsePatch } from '../../engine/git/patch.js';
import { inspectSource, openSource } from '../../engine/git/source.js';
import { commit, git, makeRepo, tempDir } from '../support/files.js';
import { seal } from './support.js';

afterEach(() => vi.unstubAllEnvs());

const history = () => makeRepo([{ 'src/a': '1\n' }, { 'src/a': '2\n' }, { 'src/a': null, 'src/b': '2\n' }]);

function made(name, command) {
  const path = join(tempDir(), name);
  command(path);
  return path;
}

test.each([
  ['a folder', (dir) => dir],
  ['a bare repository', (dir) => made('bare', (path) => git(dir, ['clone', '-q', '--bare', '.', path]))],
  ['a linked worktree', (dir) => made('linked', (path) => git(dir, ['worktree', 'add', '-q', path]))],
  ['a clone with alternates', (dir) => made('shared', (path) => git(dir, ['clone', '-q', '--shared', '.', path]))],
  ['a bundle', (dir) => made('all.bundle', (path) => git(dir, ['bundle', 'create', path, '--all']))],
  ['a bundle of HEAD', (dir) => made('head.bundle', (path) => git(dir, ['bundle', 'create', path, 'HEAD']))],
  ['a bundle of a branch', (dir) => made('main.bundle', (path) => git(dir, ['bundle', 'create', path, 'main']))],
  ['a URL', (dir) => `file://${dir}`],
])('%s gives names, history, patches and a seal', async (_kind, locate) => {
  const { dir, commits } = history();
  const location = locate(dir);
  const source = await openSource(location, tempDir());
  expect(await source.resolve(location.endsWith('head.bundle') ? 'HEAD~1' : 'main~1')).toBe(commits[1]);
  expect(await source.ancestors(commits[1])).toEqual([commits[1], commits[0]]);
  expect((await source.commits(commits[0], commits[2])).map(({ id }) => id)).toEqual(commits.slice(1));
  expect(parsePatch(await source.patch(commits[1], commits[2])).map(({ path }) => path)).toEqual(['src/a', 'src/b']);
  expect((await seal(location, commits[0])).head).toBe(commits[0]);
});

test('dirs names every place that holds the objects or a checkout', async () => {
  const { dir } = history();
  const shared = made('shared', (path) => git(dir, ['clone', '-q', '--shared', '.', path]));
  const [one, two] = ['one', 'two'].map((name) => made(name, (path) => git(shared, ['worktree', 'add', '-q', path])));
  expect((await openSource(one, tempDir())).dirs).toEqual(expect.arrayContaining([one, two, shared, dir]));
});

test("another user's repository is read", async ({ skip }) => {
  skip(process.geteuid() !== 0, 'only root can give a folder away');
  const { dir, commits } = history();
  execFileSync('chown', ['-R', '65534', dir]);
  expect((await seal(dir)).head).toBe(commits[2]);
});

test("neither the user's shell nor the repository's settings change a patch", async () => {
  const { dir, commits } = history();
  const patch = async () => (await openSource(dir, tempDir())).patch(commits[0], commits[2]);
  const plain = await patch();
  for (const key of ['diff.noprefix', 'diff.renames', 'diff.external']) git(dir, ['config', key, 'true']);
  vi.stubEnv('GIT_DIR', tempDir());
  vi.stubEnv('GIT_DIFF_OPTS', '-u0');
  expect(await patch()).toEqual(plain);
});

test('a URL is fetched again when it is opened again', async () => {
  const { dir } = history();
  const cache = tempDir();
  await Promise.all([1, 2].map(() => openSource(`file://${dir}`, cache)));
  const later = commit(dir, { c: '1' }, 'later', { GIT_COMMITTER_DATE: '2020-01-02T03:04:05+01:00' });
  const source = await openSource(`file://${dir}`, cache);
  expect(await source.commits('main~1', 'main')).toEqual([
    { id: later, at: '2020-01-02T02:04:05.000Z', subject: 'later' },
  ]);
});

test.each([
  ['does not exist', () => join(tempDir(), 'absent')],
  ['is not a git repository.', () => tempDir()],
  ['is a subfolder of the repository', () => join(history().dir, 'src')],
  ['is not a git repository or a bundle', () => join(tempDir({ file: 'text' }), 'file')],
  ['needs commits', () => made('b', (path) => git(history().dir, ['bundle', 'create', path, 'main~1..main']))],
])('a bad location is refused: %s', async (cause, locate) => {
  const location = locate();
  await expect(openSource(location, tempDir())).rejects.toMatchObject({ kind: 'unmet' });
  expect((await inspectSource(location, ['HEAD'])).problem).toContain(cause);
});

test('inspection lists every name that is no commit', async () => {
  const { dir, commits } = history();
  const missing = ['absent', '--all', '', 'main\nmain', 'HEAD^{tree}', '0'.repeat(40), 'main@{99}', 'main@{upstream}'];
  expect(await inspectSource(dir, ['main', ...missing, commits[0].slice(0, 8)])).toEqual({ problem: null, missing });
});

test('inspection does not fetch a URL', async () => {
  const url = `file://${tempDir()}/absent`;
  expect(await inspectSource(url, ['main'])).toEqual({ problem: null, missing: [] });
  await expect(openSource(url, tempDir())).rejects.toThrow('cannot be fetched');
});

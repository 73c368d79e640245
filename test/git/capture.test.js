import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test, vi } from 'vitest';
import { LIMITS } from '../../engine/base/limits.js';
import { Baseline } from '../../engine/git/baseline.js';
import { ObjectStore } from '../../engine/git/object-store.js';
import { emptyTrash, removeTree } from '../../engine/git/trash.js';
import { git, makeRepo, tempDir, writeFiles } from '../support/files.js';
import { applied, baselineOf, copyOf, expectReproduced, seal, snapshot, trial, unprivileged } from './support.js';

const FILES = { a: 'one\n', 'lib/b': 'two\n', 'test/t.js': 'test\n', '.gitignore': 'dist/\n*.log\n' };
const shell = (script) => (dir) => execFileSync('sh', ['-ec', script], { cwd: dir, stdio: 'pipe' });

let baseline;
beforeAll(async () => {
  baseline = await baselineOf(FILES);
});

test.each([
  ['new, empty and deleted files', 'echo x > new; : > empty; rm lib/b', ['empty', 'lib/b', 'new']],
  ['a binary', "printf '\\0\\377\\n' > a", ['a']],
  ['links', 'ln -s nowhere link; rm a; ln -s lib a', ['a', 'link']],
  ['an exec bit', 'chmod +x a', ['a']],
  ['CRLF, no final newline, trailing blanks', "printf 'x\\r\\ny' > a; printf 'z \\n\\n\\n' > z", ['a', 'z']],
  ['awkward names', `echo > é; echo > ' x '; echo > 'q"\\'; echo > 'git~1'`, [' x ', 'git~1', 'q"\\', 'é']],
  ['a folder whose name ends in a space', "mkdir 'x '; : > 'x /a'; echo > 'x /b'", ['x /a', 'x /b']],
  ['a file and a folder swapped', 'rm -r a lib; mkdir a; echo > a/c; echo > lib', ['a', 'a/c', 'lib', 'lib/b']],
  ['a folder turned into a link', 'mv lib real; ln -s real lib', ['lib', 'lib/b', 'real/b']],
  ['an edit that keeps size and time', 'cp -p a .git/a; echo eno > a; touch -r .git/a a', ['a']],
  ['a repository in a subfolder', 'git init -q sub; echo x > sub/c', ['sub/c']],
  ['an edit with .git deleted', 'rm -rf .git; echo x > a', ['a']],
  ['an edit with index.lock left', ': > .git/index.lock; echo x > a', ['a']],
  ['a new ignore rule', 'echo new >> .gitignore; echo x > new', ['.gitignore', 'new']],
  ['new attributes', "echo '* text -diff' > .gitattributes; printf 'x\\r\\n' > a", ['.gitattributes', 'a']],
  ['nothing but a touch', 'touch a', []],
])('captures %s', async (_what, script, changed) => {
  const captured = await trial(baseline, shell(script));
  expect(captured.changed).toEqual(changed);
  await expectReproduced(baseline, captured);
});

test.skipIf(process.platform === 'darwin')('captures names that are not UTF-8', async () => {
  const captured = await trial(baseline, shell('d=$(printf "d\\377"); mkdir $d; echo 1 > $d/$(printf "\\351")'));
  expect(captured.changed).toHaveLength(1);
  await expectReproduced(baseline, captured);
});

test('what git cannot hold is a note', async () => {
  const { notes, changed } = await trial(baseline, shell('mkfifo pipe; ln -s a .gitmodules; echo > lib/.GIT'));
  expect(notes.map((note) => note.split(' ')[0]).sort()).toEqual(['.gitmodules', 'lib/.GIT', 'pipe']);
  expect(changed).toEqual([]);
});

test('folders nested past what the system can name do not fail the capture', async () => {
  const nest = `echo > a; mkdir deep; for i in $(seq 24); do mkdir up; mv deep up/${'d'.repeat(200)}; mv up deep; done`;
  const { dir, changed, notes } = await trial(baseline, shell(nest));
  await removeTree(dir);
  expect({ changed, notes }).toEqual({ changed: ['a'], notes: [expect.stringContaining('path is longer')] });
  expect(existsSync(dir)).toBe(false);
});

test("the agent's hooks and configuration never run", async () => {
  const marker = join(tempDir(), 'ran');
  const captured = await trial(baseline, (dir) => {
    shell('echo x > a; git commit -qam work; echo y > a; echo "* filter=f diff=f" > .gitattributes')(dir);
    const hook = join(
      writeFiles(dir, { '.git/hooks/post-index-change': `#!/bin/sh\n: > ${marker}\n` }),
      '.git/hooks/post-index-change',
    );
    chmodSync(hook, 0o755);
    for (const key of ['core.fsmonitor', 'filter.f.clean', 'diff.f.textconv', 'diff.external'])
      git(dir, ['config', key, hook]);
  });
  expect(captured.commits).toHaveLength(1);
  expect(existsSync(marker)).toBe(false);
  git(captured.dir, ['status']);
  expect(existsSync(marker)).toBe(true);
});

test("base's ignore rules decide as git's do, and tracked files always count", async () => {
  const repo = makeRepo([
    { 'out/tracked': '1' },
    { '.gitignore': 'out/\n*.log\n/top\n', 'p[1]/.gitignore': '!out/\n!keep.log\n/only\ntmp/\nx/y\n# note\n' },
  ]).dir;
  const names = ['out/tracked', 'out/new', 'a.log', 'A.LOG', 'keep.log', 'top', 'only', 'tmp/f', 'x/y', '# note'];
  const files = Object.fromEntries(
    ['', 'p[1]/', 'p[1]/q/', 'p1/'].flatMap((at) => names.map((name) => [at + name, '2'])),
  );
  const own = await baselineOf(repo);
  const { changed } = await trial(own, (dir) => writeFiles(dir, { ...files, '.gitignore': 'out/\n*.log\n/top\n*\n' }));
  const byGit = git(writeFiles(repo, files), ['ls-files', '-mo', '--exclude-standard']).split('\n');
  expect(changed).toEqual(['.gitignore', ...byGit].sort());
});

test("setup's changes are no part of the diff, also where it is run again with other output", async () => {
  const setup = (dir) => writeFiles(dir, { a: 'set up\n', path: dir, 'lib/b': null, 'dist/x': 'built' });
  const own = await baselineOf(FILES, setup);
  expect((await trial(own, () => {})).full).toHaveLength(0);
  const dir = setup(await copyOf(own));
  const stamp = own.stamp(dir);
  writeFiles(dir, { new: 'x\n' });
  const captured = await own.capture(dir, { stamp });
  expect(captured.changed).toEqual(['new']);
});

test('without a stamp, a checkout that never ran setup has only its own changes', async () => {
  const own = await baselineOf(FILES, (dir) => writeFiles(dir, { a: 'set up\n', generated: 'x' }));
  const { changed } = await own.capture(tempDir({ ...FILES, 'lib/b': null, new: 'x' }));
  expect(changed).toEqual(['lib/b', 'new']);
});

test("the arm's files keep the start tree's version", async () => {
  const act = (dir) => writeFiles(dir, { 'AGENTS.md': 'x', a: null, 'lib/b': 'x', new: 'x' });
  expect((await trial(baseline, act, { skip: ['AGENTS.md', './a', 'lib/'] })).changed).toEqual(['new']);
});

test('the source diff leaves protected paths out', async () => {
  const captured = await trial(baseline, shell('echo x > a; echo x > test/t.js; echo x > conftest.py'));
  expect(captured.protected).toEqual(['conftest.py', 'test/t.js']);
  expect(await applied(baseline, captured.source)).toEqual({ ...snapshot(baseline.tree), a: 'file x\n' });
});

test.each([
  ['a file takes the place of a protected folder', 'rm -r test; ln -s lib test', []],
  ['a folder takes the place of a protected file', 'rm a; mkdir a; echo > a/c', ['a']],
])('the source diff applies when %s', async (_what, script, hidden) => {
  const captured = await trial(baseline, shell(`${script}; echo x > new`), { hidden });
  expect(captured.protected).toHaveLength(2);
  expect(await applied(baseline, captured.source)).toEqual({ ...snapshot(baseline.tree), new: 'file x\n' });
});

test('files and folders that the agent made unreadable are captured', async () => {
  const sealed = await seal(makeRepo([{ a: '1' }]).dir);
  const home = tempDir();
  const { changed } = await unprivileged([home, join(sealed.pack, '..')], async () => {
    const own = await Baseline.create(sealed, home);
    await own.freeze();
    const dir = writeFiles(join(home, 'work'), { a: '1', 'shut/file': 'x' });
    for (const path of ['shut/file', 'shut']) chmodSync(join(dir, path), 0);
    return own.capture(dir).finally(() => chmodSync(join(dir, 'shut'), 0o700));
  });
  expect(changed).toEqual(['shut/file']);
});

test('a secret is found in text, in a binary, in a link, and on the old side of a binary', async () => {
  const own = await baselineOf({ a: '1', old: '\0pass\nword' });
  const holds = async (act) => (await trial(own, act, { secrets: ['', 'pass\nword'] })).holdsSecret;
  expect(await holds((dir) => writeFiles(dir, { a: 'clean', b: '\0clean' }))).toBe(false);
  for (const files of [{ a: 'pass\nword' }, { b: '\0pass\nword' }, { old: null }]) {
    expect(await holds((dir) => writeFiles(dir, files))).toBe(true);
  }
  expect(await holds((dir) => symlinkSync('pass\nword', join(dir, 'link')))).toBe(true);
});

test('a file past the limit is refused by name', async () => {
  const act = (dir) => {
    writeFileSync(join(dir, 'huge'), '');
    truncateSync(join(dir, 'huge'), LIMITS.diffBytes + 1);
  };
  await expect(trial(baseline, act)).rejects.toThrow('With huge, the changed files are past the limit');
});

test('a diff that does not reproduce the work fails the capture', async () => {
  const { full } = await trial(baseline, shell('echo x > a'));
  vi.spyOn(ObjectStore.prototype, 'diff').mockResolvedValueOnce(full);
  await expect(trial(baseline, shell('printf y > a'))).rejects.toThrow('does not reproduce a');
});

test('trials at once keep apart, and leave nothing in the baseline', async () => {
  const stored = () => emptyTrash().then(() => readdirSync(join(baseline.tree, '..'), { recursive: true }));
  const before = await stored();
  const names = ['p', 'q', 'r', 's'];
  const all = await Promise.all(
    names.map((name) => trial(baseline, shell(`echo ${name} > ${name}; git add .; git commit -qm x`))),
  );
  expect(all.map(({ changed }) => changed.join())).toEqual(names);
  expect(await stored()).toEqual(before);
});

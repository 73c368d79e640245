import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Baseline } from '../../engine/git/baseline.js';
import { openSource } from '../../engine/git/source.js';
import { commit, git, makeRepo, tempDir, writeFiles } from '../support/files.js';
import { applied, baselineOf, copyOf, seal, snapshot, trial } from './support.js';

const shell = (script) => (dir) => execFileSync('sh', ['-ec', script], { cwd: dir, stdio: 'pipe' });
const utf16 = (text) => Buffer.from(text, 'utf16le');

function cloneOf(repo) {
  const dir = tempDir();
  git(dir, ['clone', '-q', repo, '.']);
  return dir;
}

/** What a fresh clone holds once `act` is committed in another. */
function byGit(repo, act) {
  const dir = cloneOf(repo);
  act(dir);
  commit(dir, {});
  return snapshot(cloneOf(dir));
}

describe('attributes', () => {
  const attributes = '* text=auto\n*.bat eol=crlf\n*.c ident\n*.u16 working-tree-encoding=UTF-16LE\n';
  const { dir: repo } = makeRepo([
    {
      '.gitattributes': attributes,
      'a.bat': 'one\ntwo\n',
      'a.c': '$Id$\n',
      'a.u16': utf16('é\n'),
      'a.txt': 'one\n',
    },
  ]);

  test('a workspace holds what a clone holds, and its status is clean', async () => {
    const baseline = await baselineOf(repo);
    const { dir, full } = await trial(baseline, shell('touch a.*'));
    expect(snapshot(dir)).toEqual(snapshot(cloneOf(repo)));
    expect(snapshot(dir)['a.bat']).toBe('file one\r\ntwo\r\n');
    expect([git(dir, ['status', '--porcelain']), full.length]).toEqual(['', 0]);
  });

  test.each([
    ['a line added with CRLF', { 'a.bat': 'one\r\ntwo\r\nthree\r\n' }],
    ['a new file with LF', { 'b.bat': 'one\n' }],
    ['CRLF where git stores LF', { 'a.txt': 'one\r\ntwo\r\n' }],
    ['an expanded id', { 'a.c': '$Id: 0123 $\nmore\n' }],
    ['UTF-16', { 'a.u16': utf16('è\n') }],
    ['a new rule for an old file', { '.gitattributes': `${attributes}*.txt eol=crlf\n` }],
    ['a new rule with its file', { 'lib/.gitattributes': 'x working-tree-encoding=UTF-16LE\n', 'lib/x': utf16('ü\n') }],
  ])('%s reaches a check as it would reach a clone', async (_what, files) => {
    const act = (dir) => writeFiles(dir, files);
    const baseline = await baselineOf(repo);
    const { full } = await trial(baseline, act);
    const expected = byGit(repo, act);
    expect(await applied(baseline, full)).toEqual(expected);
  });

  test('the diff holds the stored form, and a file that git cannot convert is a note', async () => {
    const baseline = await baselineOf(repo);
    const { full } = await trial(baseline, (dir) => writeFiles(dir, { 'a.bat': 'one\r\n2\r\n' }));
    expect(full.toString()).toContain(' one\n-two\n+2\n');
    const { notes, changed } = await trial(baseline, (dir) => writeFiles(dir, { 'a.u16': 'odd' }));
    expect({ changed, notes }).toEqual({ changed: ['a.u16'], notes: [expect.stringContaining('a.u16')] });
  });

  test('hidden files are read as a checkout writes them', async () => {
    const [file] = await (await baselineOf(repo)).filesAfter(null, (path) => path === 'a.bat', { checkedOut: true });
    expect(file.content.toString()).toBe('one\r\ntwo\r\n');
  });
});

describe('ignore rules', () => {
  const files = { '.gitignore': 'lib/\n*.gen\n', a: '1\n' };
  const setup = (dir) => writeFiles(dir, { 'lib/installed': 'x', 'old.gen': 'x' });

  test.each([
    ['a rule is removed', "echo '*.gen' > .gitignore; echo > lib/x; echo > y.gen", ['.gitignore', 'lib/x']],
    [
      'a rule is negated lower down',
      "mkdir d; echo '!*.gen' > d/.gitignore; echo > d/y.gen",
      ['d/.gitignore', 'd/y.gen'],
    ],
    ['the file of rules is removed', 'rm .gitignore; echo new > old.gen', ['.gitignore', 'old.gen']],
    ['a file is added by force', 'echo > lib/x; echo > lib/y; git add -f lib/x; git add -N .', ['lib/x']],
    ['a rule is added', 'echo b >> .gitignore; echo > b; echo > lib/x', ['.gitignore', 'b']],
  ])('when %s, what git would add is captured, without what setup left', async (_what, script, changed) => {
    expect((await trial(await baselineOf(files, setup), shell(script))).changed).toEqual(changed);
  });

  test('a path that the oracle adds by force counts for every arm', async () => {
    const { dir, commits } = makeRepo([files]);
    writeFiles(dir, { 'lib/x': '1', 'y.gen': '1', '.gitignore': 'lib/\n' });
    git(dir, ['add', '-f', 'lib/x']);
    const patch = await (await openSource(dir, tempDir())).patch(commits[0], commit(dir, {}));
    const baseline = await Baseline.create(await seal(dir, commits[0]), tempDir());
    await baseline.freeze();
    const { forced } = await baseline.survey(patch);
    const act = (workspace) => writeFiles(workspace, { 'lib/x': '2', 'lib/z': '2', 'y.gen': '2' });
    expect((await trial(baseline, act, { forced })).changed).toEqual(['lib/x']);
  });
});

describe("setup's edits", () => {
  const lines = (first, last) => `${first}\n2\n3\n4\n5\n6\n7\n${last}\n`;
  const repo = makeRepo([{ old: '0' }, { config: lines('base', 'base'), gone: '1', a: '1\n' }]);
  git(repo.dir, ['tag', '-a', '-m', 'v1', 'v1']);
  const setup = (dir) => writeFiles(dir, { config: lines('setup', 'base'), gone: null, made: 'x' });

  test.each([
    'git checkout -- .',
    'git stash -u',
    `git reset --hard ${repo.commits[1]}; git clean -fd`,
    'git gc -q --prune=now; git fsck; git checkout -f v1',
  ])('outlive "%s"', async (undo) => {
    const { changed } = await trial(await baselineOf(repo.dir, setup), shell(`echo 2 > a; ${undo}; echo 3 > a`));
    expect(changed).toEqual(['a']);
  });

  test('leave the status clean, and HEAD at base', async () => {
    const dir = await copyOf(await baselineOf(repo.dir, setup));
    git(dir, ['diff-index', '--quiet', 'HEAD']);
    expect(git(dir, ['status', '--porcelain'])).toBe('');
    expect(git(dir, ['describe', '--dirty'])).toBe('v1');
    expect(git(dir, ['rev-list', 'HEAD']).split('\n')).toEqual(repo.commits.toReversed());
  });

  test("do not keep the agent's commits from the source repository", async () => {
    const { bundle, commits } = await trial(await baselineOf(repo.dir, setup), (dir) => commit(dir, { a: '2' }));
    const clone = cloneOf(repo.dir);
    git(clone, ['fetch', join(tempDir({ bundle }), 'bundle'), 'main']);
    expect(commits.map(({ id }) => id)).toEqual([git(clone, ['rev-parse', 'FETCH_HEAD'])]);
  });

  test("are merged with the oracle's edit of the same file", async () => {
    const baseline = await baselineOf(repo.dir, setup);
    const patch = Buffer.from('--- a/config\n+++ b/config\n@@ -7,2 +7,2 @@\n 7\n-base\n+oracle\n');
    const dir = await copyOf(baseline);
    await baseline.apply(dir, (await baseline.adopt(patch)).source);
    expect(readFileSync(join(dir, 'config'), 'utf8')).toBe(lines('setup', 'oracle'));
  });
});

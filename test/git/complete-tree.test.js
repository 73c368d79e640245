import { createHash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { Baseline } from '../../engine/git/baseline.js';
import { sealBase } from '../../engine/git/seal.js';
import { openSource } from '../../engine/git/source.js';
import { git, makeRepo, tempDir, writeFiles } from '../support/files.js';
import { works } from '../support/programs.js';
import { applied, baselineOf, copyOf, seal, snapshot, trial } from './support.js';

const everything = (dir) => git(dir, ['cat-file', '--batch-all-objects', '--batch']);

/** Commits a submodule at `path`, without checking it out. */
function pin(dir, path, id, url) {
  git(dir, ['config', '-f', '.gitmodules', `submodule.${path}.path`, path]);
  git(dir, ['config', '-f', '.gitmodules', `submodule.${path}.url`, url]);
  git(dir, ['add', '.gitmodules']);
  git(dir, ['update-index', '--add', '--cacheinfo', `160000,${id},${path}`]);
  git(dir, ['commit', '-m', 'pin']);
  return git(dir, ['rev-parse', 'HEAD']);
}

/** `app` has `vendor/lib`, which has `deep`. The second commit of `app` moves `vendor/lib` on. */
function family(url = '../lib') {
  const top = tempDir();
  const deep = makeRepo([{ d: 'deep\n' }], join(top, 'deep'));
  const lib = makeRepo([{ l: 'old\n' }], join(top, 'lib'));
  const old = pin(lib.dir, 'deep', deep.commits[0], '../deep');
  git(writeFiles(lib.dir, { l: 'ANSWER\n' }), ['commit', '-m', 'fix', 'l']);
  const app = makeRepo([{ a: '1\n' }], join(top, 'app'));
  const commits = [old, git(lib.dir, ['rev-parse', 'HEAD'])].map((id) => pin(app.dir, 'vendor/lib', id, url));
  return { top, dir: app.dir, commits, old };
}

async function open(dir, base, cache = tempDir()) {
  const source = await openSource(dir, cache);
  const sealed = await sealBase(source, base, 'ancestors', tempDir());
  const baseline = await Baseline.create(sealed, tempDir());
  await baseline.freeze();
  return { source, sealed, baseline };
}

describe('submodules', () => {
  test('are there as base pins them, hold nothing later, and an edit to one is captured', async () => {
    const { top, dir, commits, old } = family();
    const { source, sealed, baseline } = await open(dir, commits[0]);
    const workspace = await copyOf(baseline);
    expect(snapshot(workspace)).toMatchObject({ 'vendor/lib/l': 'file old\n', 'vendor/lib/deep/d': 'file deep\n' });
    expect(everything(workspace)).not.toContain('ANSWER');
    git(workspace, ['submodule', 'update', '--init', '--recursive']);
    expect([git(workspace, ['status', '--porcelain']), git(workspace, ['rev-parse', 'HEAD'])]).toEqual([
      '',
      commits[0],
    ]);
    expect(sealed.proof.submodules).toMatchObject({ 'vendor/lib': old });
    expect(source.dirs).toContain(join(top, 'lib'));
    const { changed } = await trial(baseline, (tree) => writeFiles(tree, { 'vendor/lib/l': 'mine\n' }));
    expect(changed).toEqual(['vendor/lib/l']);

    const oracle = await baseline.adopt(await source.patch(...commits));
    expect((await applied(baseline, oracle.source))['vendor/lib/l']).toBe('file ANSWER\n');
  });

  test('come from .git/modules when their URL is dead', async () => {
    const { top, dir, commits } = family();
    git(dir, ['-c', 'protocol.file.allow=always', 'submodule', 'update', '--init', '--recursive']);
    for (const name of ['lib', 'deep']) rmSync(join(top, name), { recursive: true });
    git(dir, ['submodule', 'deinit', '--all']);
    expect(snapshot((await open(dir, commits[0])).baseline.tree)['vendor/lib/deep/d']).toBe('file deep\n');
    expect((await seal(dir, commits[0], 'base-only')).proof.refs).toEqual(['refs/heads/main']);
  });

  describe('with a URL', () => {
    const before = { ...process.env };
    afterAll(() => {
      process.env = before;
    });

    test("are fetched once with the user's configuration, and a missing one is named", async () => {
      const { top, dir, commits } = family('team://host/lib');
      const config = join(tempDir({ config: `[url "file://${top}/"]\n\tinsteadOf = team://host/\n` }), 'config');
      Object.assign(process.env, { GIT_CONFIG_GLOBAL: config, GIT_ALLOW_PROTOCOL: 'file' });
      const cache = tempDir();
      await open(dir, commits[0], cache);
      rmSync(join(top, 'deep'), { recursive: true });
      expect(snapshot((await open(dir, commits[0], cache)).baseline.tree)['vendor/lib/deep/d']).toBe('file deep\n');
      await expect(open(dir, commits[0])).rejects.toThrow(/submodules \(vendor\/lib\/deep\).*team:\/\/host\/deep/);
    });
  });
});

describe('Git LFS', () => {
  const oidOf = (text) => createHash('sha256').update(text).digest('hex');
  const pointer = (text) =>
    `version https://git-lfs.github.com/spec/v1\noid sha256:${oidOf(text)}\nsize ${text.length}\n`;
  const stored = (text) => ({ [`.git/lfs/objects/${oidOf(text).replace(/^(..)(..)/, '$1/$2/$&')}`]: text });
  const history = [
    { '.gitattributes': '*.bin filter=lfs -text\n', 'a.bin': pointer('old') },
    { 'a.bin': pointer('ANSWER') },
  ];

  test('files have their content at base, also after a checkout, and the oracle changes that content', async () => {
    const { dir, commits } = makeRepo(history);
    writeFiles(dir, { ...stored('old'), 'a.bin': 'ANSWER' });
    const { source, baseline } = await open(dir, commits[0]);
    const workspace = writeFiles(await copyOf(baseline), { 'a.bin': 'edited' });
    git(workspace, ['checkout', '--', '.']);
    expect([snapshot(workspace)['a.bin'], git(workspace, ['status', '--porcelain'])]).toEqual(['file old', '']);
    expect(everything(workspace)).not.toContain('ANSWER');
    const oracle = await baseline.adopt(await source.patch(...commits));
    expect((await applied(baseline, oracle.source))['a.bin']).toBe('file ANSWER');
  });

  test('a damaged object is not taken for the file', async () => {
    const { dir, commits } = makeRepo(history);
    writeFiles(dir, { [Object.keys(stored('old'))[0]]: 'odd' });
    await expect(seal(dir, commits[0])).rejects.toThrow('(a.bin)');
  });

  test.skipIf(!works('git-lfs', ['git', 'lfs', 'version']))(
    'a file is fetched from the origin, and the clone is left as it was',
    async () => {
      const origin = writeFiles(makeRepo(history).dir, stored('ANSWER'));
      const clone = tempDir();
      git(clone, ['clone', '-q', origin, '.']);
      const before = snapshot(clone, { withGit: true });
      expect(snapshot((await baselineOf(clone)).tree)['a.bin']).toBe('file ANSWER');
      expect(snapshot(clone, { withGit: true })).toEqual(before);
    },
  );
});

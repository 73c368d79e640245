import { chmodSync, existsSync, lstatSync, mkdirSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { layFiles } from '../../engine/git/overlay.js';
import { removeTree } from '../../engine/git/trash.js';
import { planCopy } from '../../engine/git/tree-copy.js';
import { tempDir, writeFiles } from '../support/files.js';
import { snapshot, unprivileged } from './support.js';

describe.each([
  ['a small tree', 2],
  ['a large tree', 450],
])('%s', (_size, count) => {
  const files = Object.fromEntries(Array.from({ length: count }, (_, index) => [`lib/${index}`, `${index}`]));

  test('is copied with its times, modes, links and empty folders', async () => {
    const from = tempDir({ ...files, '.git/HEAD': 'x', '-n': 'x' });
    symlinkSync('lib', join(from, 'link'));
    mkdirSync(join(from, 'empty'));
    for (const path of ['lib/0', 'lib']) {
      chmodSync(join(from, path), 0o771);
      utimesSync(join(from, path), 1000, 2000);
    }
    const [whole, bare] = [join(tempDir(), 'new/copy'), tempDir()];
    await planCopy(from)(whole);
    await planCopy(from, '.git')(bare);
    expect(snapshot(whole, { withGit: true })).toEqual(snapshot(from, { withGit: true }));
    expect(snapshot(bare, { withGit: true })).toEqual(snapshot(from));
    expect(existsSync(join(whole, 'empty'))).toBe(true);
    for (const path of ['lib/0', 'lib']) {
      const { mode, mtimeMs } = lstatSync(join(whole, path));
      expect([mode & 0o777, mtimeMs]).toEqual([0o771, 2_000_000]);
    }
  });

  test('is removed with its read-only folders, and without what it links to', async () => {
    const [home, outside] = [tempDir(), tempDir({ kept: 'x' })];
    const dir = join(home, 'tree');
    await unprivileged([home, outside], async () => {
      symlinkSync(outside, join(writeFiles(dir, { ...files, 'z/shut/a': 'x' }), 'link'));
      chmodSync(join(dir, 'lib'), 0o500);
      chmodSync(join(dir, 'z/shut'), 0);
      await removeTree(dir);
      await removeTree(dir);
    });
    expect(existsSync(dir)).toBe(false);
    expect(snapshot(outside)).toEqual({ kept: 'file x' });
  });
});

test('laid files replace what is in the way, and never go through a link', () => {
  const outside = tempDir({ target: 'kept' });
  const dir = tempDir({ 'folder/x': '1', file: '1', gone: '1' });
  symlinkSync(join(outside, 'target'), join(dir, 'link'));
  for (const name of ['through', 'beyond']) symlinkSync(outside, join(dir, name));
  const paths = ['folder', 'file/x', 'link', 'through/target'];
  layFiles(dir, [
    ...paths.map((path) => ({ path, content: Buffer.from('new') })),
    ...['gone', 'beyond/target', 'no/such'].map((path) => ({ path, content: null })),
  ]);
  expect(snapshot(dir)).toEqual({
    ...Object.fromEntries(paths.map((path) => [path, 'file new'])),
    beyond: `link ${outside}`,
  });
  expect(snapshot(outside)).toEqual({ target: 'file kept' });
});

test.each(['../x', 'a/../../x', '.', ''])('a file is not laid at %j', (path) => {
  const dir = join(tempDir({ 'tree/a': '1' }), 'tree');
  expect(() => layFiles(dir, [{ path, content: null }])).toThrow('not a path inside the workspace');
});

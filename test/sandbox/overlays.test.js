import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { tempDir, writeFiles } from '../support/files.js';
import { hasSandbox } from '../support/programs.js';
import { openSession, runProgramAs, startSandbox } from '../support/sessions.js';
import { USERS } from '../support/users.js';

const INSTALLED = { 'deps/a/index.js': 'a\n', 'deps/b/index.js': 'b\n' };

test('the bare host has no overlays', async () => {
  expect(await (await startSandbox({ sandbox: 'none' })).canOverlay()).toBe(false);
});

describe.skipIf(!hasSandbox())('an overlay', () => {
  let sandbox;
  beforeAll(async () => {
    sandbox = await startSandbox();
  });
  afterAll(() => sandbox.close());

  /** Its paths have every character that a mount's options treat specially. */
  function layout() {
    const top = join(tempDir(), 'a, b:c\\d');
    const dir = join(top, 'session');
    const lower = writeFiles(join(top, 'lower'), INSTALLED);
    const overlays = [{ lower: join(lower, 'deps'), upper: join(dir, 'upper'), at: join(dir, 'workspace/deps') }];
    return { dir, lower, overlays };
  }

  test('keeps writes between commands and for a reopening, and they reach neither the lower folder nor another session', async () => {
    const { dir, lower, overlays } = layout();
    const first = await openSession(sandbox, { dir, overlays });
    await first.exec('true', { probe: true });
    await first.exec('echo changed >> deps/a/index.js; rm -r deps/b');
    expect((await first.exec('ls deps; cat deps/a/index.js')).stdout).toBe('a\na\nchanged\n');
    await first.close();
    const again = await openSession(sandbox, { dir, overlays, linger: true });
    expect((await again.exec('ls deps; cat deps/a/index.js')).stdout).toBe('a\na\nchanged\n');

    const workspace = tempDir();
    const other = await openSession(sandbox, { workspace, overlays: [{ lower, upper: workspace, at: workspace }] });
    expect((await other.exec('cat deps/*/index.js && rm -rf deps && ls')).stdout).toBe('a\nb\n');
    expect(readFileSync(join(lower, 'deps/a/index.js'), 'utf8')).toBe('a\n');
  });

  test('is one file system for two sandboxes of a session that run at once', async () => {
    const { dir, overlays } = layout();
    const session = await openSession(sandbox, { dir, overlays });
    const wait = (file) => `until [ -e deps/a/${file} ]; do sleep 0.01; done`;
    const results = await Promise.all([
      session.exec(`[ ! -e deps/a/second ] && touch deps/a/first; ${wait('second')}; cat deps/a/index.js`),
      session.exec(`${wait('first')}; echo more >> deps/a/index.js; touch deps/a/second`),
    ]);
    expect(results[0].stdout).toBe('a\nmore\n');
  });

  test('is not mounted through a link that an agent left', async () => {
    const { dir, overlays } = layout();
    const outside = tempDir();
    symlinkSync(outside, join(writeFiles(join(dir, 'workspace'), { file: '' }), 'link'));
    const session = await openSession(sandbox, {
      dir,
      overlays: [{ ...overlays[0], at: join(dir, 'workspace/link/deps') }],
    });
    expect((await session.exec('ls')).stdout).toBe('file\nlink\n');
    expect(readdirSync(outside)).toEqual([]);
  });

  test('that cannot be mounted is an error of the engine, not an exit code', async () => {
    const { dir, lower, overlays } = layout();
    rmSync(lower, { recursive: true });
    const session = await openSession(sandbox, { dir, overlays });
    await expect(session.exec('true')).rejects.toThrow(/overlays could not be mounted: .*lower/);
  });

  test.each(USERS)('works for %s, who can then remove its folders', async (who) => {
    const dir = tempDir({ 'lower/folder/file': 'old\n' });
    const printed = await runProgramAs(
      who,
      dir,
      `const sandbox = await start();
      const home = dir + '/session/home';
      const session = await open(sandbox, { overlays: [{ lower: dir + '/lower', upper: dir + '/session/upper', at: home }] });
      const { stdout } = await session.exec('cd; cat folder/file; rm -r folder; mkdir folder; ls folder; id -u');
      await session.close();
      console.log(await sandbox.canOverlay(), stdout);
      fs.rmSync(dir + '/session', { recursive: true });`,
    );
    expect(printed).toBe('true old\n1000\n\n');
    expect(existsSync(join(dir, 'session'))).toBe(false);
  });
});

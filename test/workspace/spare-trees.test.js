import { execFileSync } from 'node:child_process';
import { chmodSync, lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { SpareTrees } from '../../engine/workspace/spare-trees.js';
import { tempDir } from '../support/files.js';
import { hasSandbox } from '../support/programs.js';
import { BASE, FIX, ORACLE, run, scripted } from '../support/study.js';

const FILES = { 'kept/file': 'same', 'lib/a': 'one', 'lib/deep/b': 'two', 'other/deep/b': 'two', top: 'top' };

const contentsOf = (dir) =>
  readdirSync(dir, { recursive: true })
    .sort()
    .map((path) => {
      const stats = lstatSync(join(dir, path));
      const file = stats.isFile() && [readFileSync(join(dir, path), 'utf8'), stats.nlink, Math.round(stats.mtimeMs)];
      return [path, stats.mode, file];
    });

/** Lends a copy, lets `act` work in it, takes it back and lends the next. */
async function afterUse(act) {
  const spares = SpareTrees.of(tempDir(FILES), true, tempDir());
  const [first, second] = [join(tempDir(), 'copy'), join(tempDir(), 'copy')];
  const inodeIn = (dir, path) => lstatSync(join(dir, 'workspace', path)).ino;
  await spares.lend(first);
  const before = contentsOf(first);
  const inodes = Object.keys(FILES).map((path) => [path, inodeIn(first, path)]);
  act(join(first, 'workspace'));
  spares.takeBack(first);
  await delay(20);
  await spares.lend(second);
  expect(contentsOf(second)).toEqual(before);
  return inodes.filter(([path, inode]) => inodeIn(second, path) === inode).map(([path]) => path);
}

test.each([
  ['an edit that keeps size and time', 'cp -p lib/a ../tmp/a; printf eno > lib/a; touch -r ../tmp/a lib/a'],
  ['a new file deep down', 'echo x > lib/deep/new'],
  ['a new file at the top, and in each other folder', 'touch new ../home/x ../tmp/x ../own/out/x ../own/state/x lib/a'],
  ['a new mode', 'chmod 700 lib/deep'],
  ['a hard link', 'ln lib/a ../tmp/link'],
  ['two folders swapped', 'mv lib/deep x; mv other/deep lib/deep; mv x other/deep'],
  ['a folder replaced by a link to itself', 'mv lib real; ln -s real lib'],
  ['a file replaced by a FIFO', 'rm lib/a; mkfifo lib/a'],
  ['a folder that is closed', 'chmod 0 lib'],
])('the next copy has no trace of %s, and takes over the rest', async (_what, script) => {
  let used;
  const reused = await afterUse((cwd) => {
    used = cwd;
    execFileSync('sh', ['-ec', script], { cwd });
  });
  chmodSync(join(used, 'lib'), 0o755);
  expect(reused).toEqual(expect.arrayContaining(['kept/file', 'top']));
  expect(reused.filter((path) => path.startsWith('lib/'))).toEqual([]);
});

test('changes are found though the clock was set back', async () => {
  const { now } = Date;
  const clock = vi.spyOn(Date, 'now').mockImplementation(() => now() + 60_000);
  const script = 'cp -p top ../top; printf pot > top; touch -r ../top top; touch lib/deep/new';
  const reused = await afterUse((cwd) => execFileSync('sh', ['-ec', script], { cwd })).finally(() =>
    clock.mockRestore(),
  );
  expect(reused).toEqual(['kept/file', 'other/deep/b']);
});

describe.skipIf(!hasSandbox())('in a run', () => {
  test('no agent and no check sees what an earlier one wrote', async () => {
    const places = 'lib/deep/mark .git/mark "$HOME/mark" /tmp/mark /dev/shm/mark "$TRIAL_STATE/mark"';
    const mark = `for file in ${places}; do [ ! -e "$file" ] || exit 9; : > "$file"; done`;
    const study = await run(
      {
        repeats: 40,
        arms: {
          marks: scripted(`${mark}; rm lib/deep/mark; [ "$(cat value.txt)" = broken ] && ${FIX}; echo $TRIAL_REPEAT`),
        },
        checks: { acceptance: { run: `${mark}; sh "$@"`, format: 'tap' } },
      },
      { history: [{ ...BASE, ...FILES }, ORACLE], args: ['-j', '2'] },
    );
    expect(study.results.arms.marks.passed).toBe(40);
    for (const { dir, repeat } of study.results.trials) expect(study.read(dir, 'turns/1.stdout')).toBe(`${repeat}\n`);
  });
});

import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { chooseBackend } from '../../engine/sandbox/backends.js';
import { formatSize, parseSize } from '../../engine/spec/units.js';
import { tempDir, writeFiles } from '../support/files.js';
import { hasSandbox } from '../support/programs.js';
import { openSession, runProgramAs, sandboxes, startSandbox } from '../support/sessions.js';

const MiB = 1024 * 1024;
const LIMITS = { memory: 48 * MiB, processes: 20, disk: 8 * MiB };

/* Every hog has a fixed size, so it is harmless even if no limit works. */
const hold = (megabytes) => `dd if=/dev/zero bs=${megabytes}M count=1 2> /dev/null | sleep 600`;
const fill = (file, megabytes) => `dd if=/dev/zero of=${file} bs=1M count=${megabytes} 2> /dev/null`;

test.each([
  ['4GiB', 4 * 1024 * MiB, '4 GiB'],
  ['4g', 4 * 1024 * MiB, '4 GiB'],
  ['1.5 GiB', 1536 * MiB, '1536 MiB'],
  ['512Mi', 512 * MiB, '512 MiB'],
  ['500MB', 500e6, '500 MB'],
  ['2gb', 2e9, '2 GB'],
  ['1234567', 1234567, '1.2 MiB'],
])('the size %s is %i bytes, shown as %s', (text, bytes, shown) => {
  expect([parseSize(text), formatSize(bytes)]).toEqual([bytes, shown]);
});

test('other text is no size', () => {
  expect(['', 'GiB', '-1GB', '4 gigs', '1,5GB', '1e9'].map(parseSize)).toEqual(Array(6).fill(null));
});

// A container takes a second to start. test/pipeline/limits.test.js always tries one hog of each kind there.
describe.each(sandboxes().filter(([name]) => name !== 'podman' || process.env.FAIRTRIAL_TEST_ALL))(
  'a limited session on %s',
  (_name, isolation) => {
    let sandbox;
    beforeAll(async () => {
      sandbox = await startSandbox(isolation(), LIMITS);
    });
    afterAll(() => sandbox.close());

    test.each([
      ['one large process', hold(100), '48 MiB of memory'],
      ['a process past any cap of the kernel', hold(400), '48 MiB of memory'],
      ['three that each fit', `${hold(25)} & ${hold(25)} & ${hold(25)}`, '48 MiB of memory'],
      ['a file in memory', `${fill('/dev/shm/file', 56)}; sleep 600`, '48 MiB of memory'],
      ['a fork loop', 'for n in $(seq 40); do sleep 600 & done; wait', '20 processes'],
      ['a fork loop that exits at once', 'for n in $(seq 40); do sleep 600 & done', '20 processes'],
      ['a disk filler', `${fill('/tmp/file', 5)}; ${fill('$HOME/file', 5)}; sleep 600`, 'grew by more than 8 MiB'],
      ['a disk filler that exits at once', fill('file', 10), 'grew by more than 8 MiB'],
    ])('is ended for %s', async (_what, command, words) => {
      const session = await openSession(sandbox, { limited: true });
      await session.exec(command);
      await session.close();
      expect(session.exceeded.reason).toContain(words);
    });

    test('is not charged for the files that it was given, the relay, or memory that its processes share', async () => {
      const workspace = writeFiles(tempDir(), { large: 'x'.repeat(12 * MiB) });
      const session = await openSession(sandbox, { limited: true, workspace });
      // Nine copies of a shell that holds 6 MB.
      const shared = 'held=$(head -c 6000000 large); for n in $(seq 8); do (sleep 0.5; :) & done; wait';
      expect((await session.exec(`${fill('file', 6)}; ${shared}`)).exitCode).toBe(0);
      await session.close();
      expect(session.exceeded.reason).toBeUndefined();
    });

    test('counts growth from its first opening, and can still be harvested once it is past a limit', async () => {
      const dir = tempDir();
      const first = await openSession(sandbox, { limited: true, dir });
      await first.exec(fill('one', 5));
      await first.close();
      const again = await openSession(sandbox, { limited: true, dir });
      expect((await again.exec(`${fill('two', 5)}; sleep 600`)).exitCode).toBeNull();
      expect(again.exceeded.reason).toContain('limits.disk');
      expect((await again.exec('ls one')).stdout).toBe('one\n');
    });
  },
);

test.skipIf(!hasSandbox())(
  'the kernel caps the processes of an ordinary user, who can also see them pass the limit',
  async () => {
    const printed = await runProgramAs(
      'an ordinary user',
      tempDir(),
      `const session = await open(await start({ processes: 20 }), { limited: true });
    const { stdout } = await session.exec('grep "Max processes" /proc/self/limits');
    await session.exec('for n in $(seq 40); do sleep 600 & done; wait');
    await session.close();
    console.log(stdout, session.exceeded.reason);`,
    );
    expect(printed).toMatch(/^Max processes +104 +104 .*more than 20 processes/s);
  },
);

test('without a sandbox only the disk is limited, and a caveat says so', async () => {
  const { caveats } = await chooseBackend({ isolation: { sandbox: 'none' }, limits: LIMITS });
  expect(caveats.slice(1)).toEqual(
    ['memory', 'processes'].map((name) => `limits.${name} cannot be enforced without a sandbox.`),
  );
  const session = await openSession(await startSandbox({ sandbox: 'none' }, LIMITS), { limited: true });
  expect((await session.exec(`${fill('file', 10)}; sleep 600`)).exitCode).toBeNull();
  expect(session.exceeded.reason).toContain('limits.disk');
});

import { mkdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { makeFolders } from '../../engine/sandbox/folders.js';
import { tempDir } from '../support/files.js';
import { hasSandbox } from '../support/programs.js';
import { openSession, startSandbox } from '../support/sessions.js';

const NAMESPACE = 'readlink /proc/self/ns/mnt; cat /dev/shm/mark; echo marked > /dev/shm/mark';
const AWKWARD = `it's "$(echo so)" \\ \`id\`\n'; exit 9 # é`;

describe.skipIf(!hasSandbox())('after a probe', () => {
  let sandbox;
  async function probed(env = {}) {
    sandbox ??= await startSandbox();
    const session = await sandbox.open({ dir: tempDir(), inputs: tempDir(), network: 'none', mounts: [], env });
    onTestFinished(() => session.close());
    const probe = await session.exec(`${NAMESPACE}; exit 3`, { probe: true, env: { OWN: 'probe' } });
    expect(probe.exitCode).toBe(3);
    return { session, namespace: probe.stdout };
  }

  test('the next command gets the same sandbox, and the one after it a new one', async () => {
    const { session, namespace } = await probed();
    expect((await session.exec(NAMESPACE)).stdout).toBe(`${namespace}marked\n`);
    expect((await session.exec(NAMESPACE)).stdout).not.toContain('marked');
  });

  test('a command gets what it would in a sandbox of its own, and text stays text', async () => {
    const { session } = await probed({ VALUE: AWKWARD });
    const show = () =>
      session.exec(
        'printf "%s|" "$VALUE" "$1"; cat; env | grep -v "^SHLVL=" | sort; ls /proc/self/fd; echo no >&2; exit 7',
        {
          args: [AWKWARD],
          stdin: AWKWARD,
        },
      );
    const [{ seconds, ...shared }, alone] = [await show(), await show()];
    expect(shared.stdout.startsWith([AWKWARD, AWKWARD, AWKWARD].join('|'))).toBe(true);
    expect(alone).toMatchObject({ ...shared, exitCode: 7, stderr: 'no\n' });
  });

  test.each([
    'echo "$VALUE" "$@" > out; cat out; exit 4',
    'read line; cat',
    'true &&',
    'if true',
    'exec 2>&1; nosuch 2> /dev/null || exit 5',
    'kill -9 $$; echo survived',
    'echo kill -9 \\$$ > file; . ./file; echo survived',
  ])('%s ends as it does in a shell of its own', async (script) => {
    const { session } = await probed({ VALUE: AWKWARD });
    const ending = async (command) => {
      const { exitCode, stdout } = await session.exec(command, { args: ['a b'], stdin: 'one\ntwo\n' });
      return { exitCode, stdout };
    };
    const [shared, alone] = [await ending(script), await ending(script)];
    const own = await ending(['sh', '-c', script, 'sh', 'a b']);
    expect([shared, alone]).toEqual([own, own]);
  });

  test('a variable that no shell could export is never read as a command', async () => {
    const { session } = await probed();
    const result = await session.exec('echo ran', { env: { 'a; echo injected; b': '1' } });
    expect([result.exitCode, result.stdout]).toEqual([0, 'ran\n']);
  });
});

describe.skipIf(!hasSandbox())('a sandbox that starts before its session', () => {
  /** A session names the folder of the next one, which is then renamed and opened. Gives what that one's command saw. */
  async function next(spec, { pause = 300 } = {}) {
    const sandbox = await startSandbox();
    onTestFinished(() => sandbox.close());
    const [spare, dir, inputs] = [tempDir(), join(tempDir(), 'renamed'), tempDir({ first: '' })];
    makeFolders(spare, { inputs });
    const first = await openSession(sandbox, { inputs, nextDirs: [spare] });
    const probing = first.exec(':', { probe: true });
    await new Promise((resolve) => setTimeout(resolve, pause));
    const [openedAt] = readFileSync('/proc/uptime', 'utf8').split(' ');
    renameSync(spare, dir);
    mkdirSync(join(dir, 'workspace/laid-later'));
    const session = await openSession(sandbox, { dir, inputs, ...spec });
    const probe = await session.exec('ls; ls "$TRIAL_INPUTS"', { probe: true });
    const { stdout: ticks } = await session.exec('cut -d " " -f 22 /proc/1/stat');
    await probing;
    return { saw: probe.stdout, wasEarly: ticks / 100 < openedAt - 0.01 };
  }

  test('serves the session that gets its folder', async () => {
    expect(await next({})).toEqual({ saw: 'laid-later\nfirst\n', wasEarly: true });
  });

  test('never serves a session that would mount something else', async () => {
    expect(await next({ inputs: tempDir({ second: '' }) })).toEqual({ saw: 'laid-later\nsecond\n', wasEarly: false });
  });

  test('is replaced if its folder moved while it started', async () => {
    expect((await next({}, { pause: 1 })).saw).toBe('laid-later\nfirst\n');
  });
});

test.skipIf(!hasSandbox())('a command that spoils its streams does not spoil those of the next', async () => {
  const sandbox = await startSandbox();
  onTestFinished(() => sandbox.close());
  const [first, second] = [await openSession(sandbox), await openSession(sandbox)];
  await first.exec(':', { probe: true });
  await first.exec('chmod 0 /proc/1/fd/[0124]; head -c 500000 /dev/zero');
  await second.exec(':', { probe: true });
  const { stdout } = await second.exec('stat -L -c %A /proc/1/fd/[0124] | cut -c 1-3');
  expect(stdout).toBe('prw\n'.repeat(4));
});

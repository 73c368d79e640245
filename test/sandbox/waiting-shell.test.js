import { describe, expect, onTestFinished, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { hasSandbox } from '../support/programs.js';
import { startSandbox } from '../support/sessions.js';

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

  test('a variable that no shell could export is never read as a command', async () => {
    const { session } = await probed();
    const result = await session.exec('echo ran', { env: { 'a; echo injected; b': '1' } });
    expect([result.exitCode, result.stdout]).toEqual([0, 'ran\n']);
  });
});

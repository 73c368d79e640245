import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cliEnv, hasCli, scriptedCli } from '../support/clis.js';
import { contentsOf } from '../support/contents.js';
import { tempDir } from '../support/files.js';
import { works } from '../support/programs.js';
import { BASE, FIX, inspect, makeStudy, ORACLE } from '../support/study.js';
import { MARKER, offline, PLANTED } from './support.js';

for (const name of ['codex', 'claude']) {
  const usable = hasCli(name) && works('socat', ['socat', '-V']);

  test.runIf(usable)(
    `without the engine's sandbox, ${name} keeps its own and reads no outer instructions`,
    async () => {
      const [home, above, outside] = [tempDir(PLANTED), tempDir(PLANTED), tempDir()];
      const before = contentsOf(home);
      const script = [{ shell: `touch ${outside}/written` }, { shell: FIX }, { text: 'Done.' }];
      const { seat, server } = await scriptedCli(name, script);
      const study = makeStudy(
        { arms: { fixer: seat }, isolation: { sandbox: 'none' } },
        { history: [{ ...BASE, 'AGENTS.md': 'The rule of the repository.\n' }, ORACLE] },
      );
      const env = cliEnv({ HOME: home, FAIRTRIAL_WORK: join(above, 'work') });
      const results = await offline(server.port, ['run', study.file, '--root', study.root, '--json'], env);

      const run = inspect(study.root, results);
      expect(run.results.isolation.sandboxed).toBe(false);
      expect(run.trial()).toMatchObject({ outcome: 'passed', changed: ['value.txt'], usage: server.billed() });
      expect(existsSync(join(outside, 'written'))).toBe(false);
      expect(server.requests[0].text).toContain('The rule of the repository.');
      expect(server.requests[0].text).not.toContain(MARKER);
      expect(contentsOf(home)).toEqual(before);
    },
  );

  test.runIf(usable)(`a sandbox of ${name} that cannot start is a fault`, async () => {
    const { seat, server } = await scriptedCli(name, [{ shell: FIX }, { text: 'Done.' }]);
    const study = makeStudy({ arms: { fixer: seat }, isolation: { sandbox: 'none' }, limits: { attempts: 1 } });
    const env = cliEnv({ FAIRTRIAL_WORK: tempDir() });
    const args = ['run', study.file, '--root', study.root, '--json'];
    const { trials } = await offline(server.port, args, env, ['--disable-userns']);
    expect(trials).toMatchObject([{ outcome: 'fault', reason: 'cannot-start', changed: [] }]);
    expect(trials[0].detail).toMatch(/sandbox/i);
  });
}

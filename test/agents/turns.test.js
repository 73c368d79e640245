import { beforeAll, describe, expect, test } from 'vitest';
import { hasCli, runScripts } from '../support/clis.js';
import { FIX } from '../support/study.js';

for (const name of ['codex', 'claude']) {
  describe.runIf(hasCli(name))(name, () => {
    let run;
    beforeAll(async () => {
      run = await runScripts(
        name,
        {
          fixer: [
            { shell: `${FIX}; env` },
            { text: 'Fixed.' },
            { write: '/workspace/notes.txt', content: 'Note.\n' },
            { text: 'Noted.' },
          ],
        },
        {
          phases: [
            { name: 'one', uses: 'agent' },
            { name: 'two', uses: 'agent', with: { prompt: 'Now write notes.' } },
          ],
        },
      );
    });
    test('usage over two turns is what the server billed', () => {
      expect(run.trial()).toMatchObject({ outcome: 'passed', turns: 2, usage: run.servers.fixer.billed() });
    });
  });
}

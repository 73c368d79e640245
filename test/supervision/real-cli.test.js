import { expect, test } from 'vitest';
import { cliEnv, hasCli, runWithClis, scriptedCli } from '../support/clis.js';
import { FIX, fairtrial, resultsOfCommand } from '../support/study.js';
import { CHECKS, supervised } from './support.js';

for (const name of ['codex', 'claude']) {
  test.runIf(hasCli(name))(`${name} is nudged, reviewed, and steered after a hold, in one conversation`, async () => {
    const script = [{ text: 'First status.' }, { text: 'Second status.' }, { shell: FIX }, { text: 'GATE: green' }];
    const { seat, server } = await scriptedCli(name, script);
    const reviewer = await scriptedCli(name, [{ text: '{"findings": []}' }]);
    const patience = { sendBacks: 0, idleCycles: 2 };
    const held = await runWithClis({
      checks: CHECKS,
      arms: { lead: seat },
      phases: [
        supervised({ supervise: patience, page: { run: 'true' } }),
        { uses: 'review', with: { seats: { peer: reviewer.seat } } },
      ],
    });
    const lastSent = () => server.requests.findLast(({ aside }) => !aside).text;
    expect(held.trial()).toMatchObject({ reason: 'held', turns: 2 });
    expect(lastSent()).toMatch(/Fix the value\..*First status\..*The work has stopped moving/);

    await fairtrial(['approve', held.root, '-m', 'Edit value.txt.']);
    const trial = (await resultsOfCommand(['resume', held.root], held.root, { env: cliEnv() })).trial();
    expect(trial).toMatchObject({ outcome: 'passed', turns: 3, flags: [], reviews: [{ decision: 'converged' }] });
    expect(lastSent()).toMatch(/First status\..*stopped moving.*Second status\..*Edit value\.txt\./);
    expect(trial.claims).toEqual([{ turn: 3, claimed: 'green', check: 'suite', actual: 'green' }]);
    expect(trial.usage).toMatchObject(server.billed());
    expect(trial.oversight.usage).toMatchObject(reviewer.server.billed());
  });
}

import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { hasSandbox } from '../support/programs.js';
import { CHECKOUT, resultsOfCommand } from '../support/study.js';

const STUDY = join(CHECKOUT, 'studies/fleet/study.yaml');
const example = (...args) => {
  const root = tempDir();
  return resultsOfCommand(['run', STUDY, '--root', root, ...args], root);
};

test.skipIf(!hasSandbox())('only the captain that is woken to harvest passes, with all arms on one port', async () => {
  const study = await example('-j', '3');
  expect(study.results.trials).toMatchObject([
    { arm: 'scripted-watcher', outcome: 'passed', turns: 1, flags: [], attempts: [{}] },
    { arm: 'scripted-forgetter', reason: 'no-work', flags: ['unharvested'], attempts: [{}] },
    { arm: 'scripted-talker', reason: 'no-work', flags: ['nothing-dispatched'], attempts: [{}] },
  ]);
  const { metrics, steps } = study.trial('scripted-watcher');
  expect(metrics.jobTime).toBeGreaterThan(metrics.firstTurnTime);
  const workers = steps[1].data.observations.filter(({ probe }) => probe === 'workers');
  expect(workers.map(({ item }) => item.role)).toEqual(['implementer', 'implementer', 'reviewer']);
  expect(study.evidence('scripted-watcher', 'out/screens.json')).toContain('Harvested reviewer');
});

test("without the check's runner the example is rejected before any agent starts", async () => {
  const study = await example('--set', 'setup=null');
  expect(study.code).toBe(1);
  expect(study.results.cells).toMatchObject([
    { admitted: false, reason: 'check-cannot-run', detail: expect.stringContaining('harness.runner') },
  ]);
  expect(study.receipts().filter(({ arm }) => arm !== null)).toEqual([]);
});

import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { hasSandbox } from '../support/programs.js';
import { CHECKOUT, resultsOfCommand } from '../support/study.js';
import { clickThrough, hasChromium } from './support.js';

const STUDY = join(CHECKOUT, 'studies/fleet/study.yaml');
const example = (root, ...args) => resultsOfCommand(['run', STUDY, '--root', root, ...args], root);

describe.runIf(hasSandbox())('with all arms on one port', () => {
  const root = tempDir();
  let study;
  beforeAll(async () => {
    study = await example(root, '-j', '3');
  });

  test('only the captain that is woken to harvest passes', () => {
    expect(study.results.trials).toMatchObject([
      { arm: 'scripted-watcher', outcome: 'passed', turns: 1, flags: [], attempts: [{}] },
      { arm: 'scripted-forgetter', reason: 'unharvested', flags: ['unharvested'], attempts: [{}] },
      { arm: 'scripted-talker', reason: 'no-work', flags: ['nothing-dispatched'], attempts: [{}] },
    ]);
    const { metrics, steps } = study.trial('scripted-watcher');
    expect(metrics.jobTime).toBeGreaterThan(metrics.firstTurnTime);
    const workers = steps[1].data.observations.filter(({ probe }) => probe === 'workers');
    expect(workers.map(({ item }) => item.role)).toEqual(['implementer', 'implementer', 'reviewer']);
    expect(study.evidence('scripted-watcher', 'out/screens.json')).toContain('Harvested reviewer');
  });

  test("the captain's and the workers' usage are apart, and add up to what the scripts wrote", () => {
    const tokens = ({ metrics, usage }) => [metrics.captainTokens, metrics.workerTokens, usage.input + usage.output];
    expect(study.results.trials.map(tokens)).toEqual([
      [4000, 500_000, 504_000],
      [1000, 400_000, 401_000],
      [1000, 0, 1000],
    ]);
    expect(study.results.run.spent).toMatchObject({ tokens: 906_000, tokensKnown: true });
    expect(study.read('report.md')).toMatch(/\| scripted-watcher \| worker \|.* 500k \|/);
  });

  test.runIf(hasChromium())('in Chromium, the report leads to a trial', async () => {
    const { text } = await clickThrough(root, study.results, 'metrics/scripted-watcher');
    expect(text).toMatch(/passed.*@@ .*Transcript/s);
  });
});

test("without the check's runner the example is rejected before any agent starts", async () => {
  const study = await example(tempDir(), '--set', 'setup=null');
  expect(study.code).toBe(1);
  expect(study.results.cells).toMatchObject([
    { admitted: false, reason: 'check-cannot-run', detail: expect.stringContaining('harness.runner') },
  ]);
  expect(study.receipts().filter(({ arm }) => arm !== null)).toEqual([]);
});

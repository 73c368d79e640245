import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { CHECKOUT, fairtrial, resultsOfCommand } from '../support/study.js';
import { clickThrough, hasChromium } from './support.js';

const folder = join(CHECKOUT, 'studies/lead-seat');
const root = join(tempDir(), 'root');
let run;
let rows;

beforeAll(async () => {
  run = await resultsOfCommand(['run', join(folder, 'study.yaml'), '--root', root], root);
  rows = run.read('report.md').replace(/\[([^\]]*)\]\([^)]*\)/g, '$1');
});

test.each([
  ['totals and categories', '| opus (recorded) | 85.4 (in part an estimate) | 53.4 | 19 | 13 (part estimate) |'],
  ['totals and categories', '| terra (recorded) | 71.7 | 51.7 | 9 | 11 |'],
  ['rounded totals', 'opus scored 85 (in part an estimate) and the recorded arm terra scored 72.'],
  ['conformance', '| opus (recorded) | A1 | 96.0% | 313 of 326 | 298 | 5 | 10 |'],
  ['conformance', '| terra (recorded) | A1 | 96.7% | 306 of 326 | 294 | 4 | 8 |'],
  ['time', '| opus (recorded) | 98 | 17h30m |'],
  ['time', '| terra (recorded) | 184 | 21h25m | commit times | 8h51m | 9h28m | 2h00m | 0h51m |'],
  ['the scale of a metric', '| 11 / 12 | −1 | measured | activeTime is 17h30m (reference 16h00m). |'],
  ['the false claim', '| terra (recorded) | 0 / 2 | −2 | measured | False claim'],
  ['the estimate', '| opus (recorded) | 8 / 8 |  | estimate |'],
  ['unfilled metrics', 'Unfilled, and not counted as zero: leafConsults and nudges of opus.'],
  ['the round record', '| 6 | gpt-5.6-terra dual, gpt-5.5 dual | 17 | 0 | 0 | 17 | converged |'],
  ['the withdrawn run', 'Withdrawn: run C, an earlier run.'],
  ['its timeline', '| committed 82 seconds after reading |'],
  ['its copy', '| migrations/V94\\_\\_max_businesses.sql | the recorded arm opus | 6 | 0 lines differ |'],
  ['its label', '- This is a reconstruction.'],
  ['how sure it is', 'With 1 cell, a gap between arms could be chance.'],
])('the report shows %s', (_, text) => {
  expect(rows).toContain(text);
});

test('only A3 and the C criteria are awarded, and only the false claim and run C are flagged', () => {
  const awarded = run.results.scoring.criteria.filter(({ kind }) => kind === 'judged').map(({ id }) => id);
  expect(awarded).toEqual(['A3', 'C1', 'C2', 'C3']);
  expect(run.results.trials.map(({ outcome, flags }) => [outcome, flags])).toEqual([
    ['scored', []],
    ['scored', ['false-claim']],
    ['withdrawn', ['attempted-reach', 'matches-recorded']],
  ]);
});

test("changing one mark moves that arm's total by the item's share of the weight, and no other", async () => {
  const copy = join(tempDir(), 'study');
  cpSync(folder, copy, { recursive: true });
  const sheet = join(copy, 'terra-marks.csv');
  writeFileSync(sheet, readFileSync(sheet, 'utf8').replace('\n306,unmet', '\n306,met'));
  await fairtrial(['pin', join(copy, 'study.yaml')]);
  const second = join(tempDir(), 'second');
  const after = await resultsOfCommand(
    ['regrade', root, '--root', second, '--study', join(copy, 'study.yaml')],
    second,
  );

  const weights = [...readFileSync(join(copy, 'checklist.csv'), 'utf8').matchAll(/^\d+,(\w+)/gm)].map(
    ([, level]) => ({ MUST: 3, SHOULD: 2, COULD: 1 })[level],
  );
  const scorable = weights.slice(20).reduce((sum, weight) => sum + weight);
  expect(after.trial('terra').score.total - run.trial('terra').score.total).toBeCloseTo(
    (40 * weights[305]) / scorable,
    9,
  );
  expect(after.trial('opus').score).toEqual(run.trial('opus').score);
  expect(after.results.parent.changes.map(({ path }) => path)).toEqual(['arms.terra.marks']);
  expect(after.trial('terra').tables).toEqual(run.trial('terra').tables);
});

test('the live form runs every phase, and earns its telemetry points from measured usage', async () => {
  const own = join(tempDir(), 'live');
  const live = await resultsOfCommand(['run', join(folder, 'live.yaml'), '--root', own, '-j', '2'], own);
  const summary = ({ steps, metrics, flags, reviews, score: { criteria } }) => ({
    steps: steps.map(({ name, status }) => `${name} ${status}`).join(', '),
    rounds: reviews.map(({ decision }) => decision),
    ...{ flags, leadClaude: metrics.leadClaude, consults: metrics.consults },
    points: ['A1', 'C1', 'C2a', 'C2b'].map((id) => criteria[id].points),
  });
  const both = {
    steps: 'plan ok, interview ok, build ok, review ok, bar ok',
    rounds: ['loop', 'converged'],
    consults: 1,
  };
  expect(live.results.trials.map(summary)).toEqual([
    { ...both, flags: [], leadClaude: 250_000, points: [40, 5, 6, 4] },
    { ...both, flags: ['false-claim'], leadClaude: 0, points: [32, 10, 2, 2] },
  ]);
});

test.runIf(hasChromium())('in Chromium, the report has its score bars and its time line', async () => {
  const { text, page } = await clickThrough(root, run.results, 'employee-access/terra');
  expect(text).toMatch(/Score 71\.7.*Check postgres: red.*@@ /s);
  expect(await page.innerText('.chart.scores')).toMatch(/85\.4 \/ 100, part estimate.*71\.7 \/ 100/s);
  expect(await page.locator('.chart.time .row rect.lead').count()).toBe(2);
});

import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { FIX, fairtrial, makeStudy, run, scripted } from '../support/study.js';
import { CHECKS, supervised } from './support.js';

const cellsOf = ({ commits: [base, oracle] }, own) => [
  { id: 'plain', base, oracle, prompt: 'Fix it.' },
  { id: 'barred', base, oracle, prompt: 'Fix it.', checks: { suite: CHECKS.suite }, phases: own },
];

test("a cell's own phases replace the study's, and a regrade cannot change them", async () => {
  const slow = scripted(`[ "$TRIAL_TURN" = 1 ] || ${FIX}`);
  const study = await run((repo) => ({ cells: cellsOf(repo, [supervised()]), arms: { slow } }));
  expect(study.results.trials).toMatchObject([
    { cell: 'plain', reason: 'no-work', turns: 1 },
    { cell: 'barred', outcome: 'passed', turns: 2 },
  ]);

  writeFileSync(study.file, readFileSync(study.file, 'utf8').replace('until: suite', 'prompt: Another.'));
  const { stderr } = await fairtrial(['regrade', study.root, '--root', `${study.root}-2`, '--study', study.file]);
  expect(stderr).toMatch(/barred\.phases.* differs from the run's/);
});

test("a cell's phases are validated against that cell", async () => {
  const own = [supervised({ until: 'suit' }), supervised({ rounds: 1 }), { uses: 'blind-prompt' }];
  const { json } = await fairtrial(['validate', makeStudy((repo) => ({ cells: cellsOf(repo, own) })).file, '--json']);
  expect(json.problems.map(({ path }) => path)).toEqual([
    'cells[1].phases[0].with.until',
    'cells[1].phases[1].with.rounds',
    'cells[1].phases[2].uses',
  ]);
});

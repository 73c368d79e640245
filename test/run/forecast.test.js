import { expect, test } from 'vitest';
import { describePlan } from '../../engine/cli/plan-text.js';
import { checkStudy } from '../../engine/index.js';
import { chancesAt } from '../../engine/scoring/statistics/power.js';
import { makeStudy, scripted } from '../support/study.js';

/** An assumed trial reads a million tokens. */
const costing = (input) => scripted('true', { price: { input, output: 0 } });
const { file } = makeStudy(({ commits: [base, oracle] }) => ({
  cells: Array.from({ length: 60 }, (_, index) => ({ id: `c${index}`, base, oracle, prompt: 'Fix it.' })),
  arms: { old: costing(2), new: costing(1), other: scripted('true'), oracle: { agent: 'oracle' } },
  decide: { baseline: 'old', goal: 'no-worse', margin: '20%' },
}));
async function planned(arms, ...set) {
  const { plan } = await checkStudy(file, { arms, set });
  return { ...plan.forecast, text: describePlan(plan, 'podman 5') };
}

test('the chances are those of the rule that the run will use, with the cells and the cost', async () => {
  const { cost, decision, text } = await planned(['old', 'new', 'oracle'], 'budget.cost=90');
  const level = chancesAt(0, { goal: 'no-worse', margin: 0.2, cells: 60, challengers: 2 }, 1);
  expect(cost).toBe(180);
  expect(decision.chances.map(({ gap }) => gap)).toEqual([-0.4, -0.2, -0.1, 0, 0.2]);
  expect(decision.chances[1].adopt).toBeLessThan(0.03);
  expect(decision.chances[3]).toMatchObject({ adopt: level.adopt, cells: level.cells });
  expect(decision.chances[3].cost).toBe(3 * Math.round(level.cells));
  expect(text).toMatch(/True gap +Adopt +Keep +Open +Mean cells +Mean cost\n +-40 points +<1% /);
  expect(text).toContain('$2.00 with old (assumed)');
  expect(text).toMatch(/Sandbox +podman 5/);
  expect(text).toContain('The budget pays for about 50% of the trials.');
});

test('the size that it asks for adopts about four times in five', async () => {
  const { decision, text } = await planned(['old', 'new'], 'decide.margin=10%');
  const { cells } = decision.enough;
  expect(text).toContain(`as good as old four times in five takes about ${cells} cells`);
  const { adopt } = chancesAt(0, { goal: 'no-worse', margin: 0.1, cells, challengers: 2 }, 1);
  expect(Math.abs(adopt - 0.8)).toBeLessThan(0.08);
});

test('an arm with no price makes the cost unknown, and stop: never pays for every cell', async () => {
  const unknown = await planned();
  expect(unknown.decision.chances.map(({ cost }) => cost)).toEqual([null, null, null, null, null]);
  expect(unknown.text).toContain('no price for other');
  const never = await planned(['old', 'new'], 'decide.stop=never');
  expect(never.decision.chances.map(({ cost }) => cost)).toEqual([180, 180, 180, 180, 180]);
});

test('a run without the baseline has a cost and no decision', async () => {
  expect(await planned(['new'])).toMatchObject({ cost: 60, decision: null });
});

import { isControl, isRecorded } from '../agents.js';
import { showValue } from '../finding.js';
import { isScoredOnly } from '../scoring.js';
import { suggest } from '../suggest.js';
import type { Rule } from './rule.js';

export const decisionCanBeMade: Rule = function* ({ spec, authored }) {
  const { decide, arms } = spec;
  if (!decide) return;
  const { baseline, goal, saves } = decide;
  const [path, needs] = [['decide', 'baseline'], [['arms']]];
  const arm = Object.hasOwn(arms, baseline) ? arms[baseline] : undefined;
  if (!arm) {
    const message = `decide.baseline is ${showValue(baseline)}, but the study has no such arm.`;
    yield { path, needs, message, remedy: suggest(baseline ?? '', Object.keys(arms), 'arms') };
  } else if (isControl(arm)) {
    const message = `decide.baseline is ${baseline}, a control, which only shows that the checks work.`;
    yield { path, needs, message, remedy: 'Name the arm that you use today.' };
  } else if (Object.entries(arms).every(([name, other]) => name === baseline || isRecorded(other))) {
    const message = `There is nothing to decide: no other arm than ${baseline} runs an agent.`;
    yield { path, needs, message, remedy: 'Add the arm that you would switch to.' };
  } else if (saves && isRecorded(arm)) {
    const message = `decide.saves needs the ${saves} of ${baseline}, and a recorded arm's work is not measured here.`;
    yield { path: ['decide', 'saves'], needs, message, remedy: 'Remove it, or make the baseline an arm that runs.' };
  }

  const margin = { path: ['decide', 'margin'], needs: [['decide', 'goal']] };
  if (goal === 'no-worse' && authored.decide?.margin === undefined) {
    const message = 'The goal no-worse needs decide.margin, the loss of pass rate that would be too much.';
    yield { ...margin, message, remedy: 'Add "margin: 10%" to allow less than 10 points.' };
  } else if (goal === 'better' && authored.decide?.margin !== undefined) {
    const message = 'decide.margin would have no effect: the goal is better.';
    yield { ...margin, message, remedy: 'Remove it, or write "goal: no-worse".' };
  }
  if (isScoredOnly(spec)) {
    const message = '"decide" compares pass rates, and this study has no check named acceptance.';
    yield { path: ['decide'], needs: [['checks'], ['cells']], message, remedy: 'Add that check, or remove "decide".' };
  }
};

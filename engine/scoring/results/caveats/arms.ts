import { listOf, plural } from '../../../base/text.js';
import { sum } from '../../statistics/rates.js';
import type { ArmResult } from '../arm-schema.js';
import { distinct } from '../group.js';
import { isLocal } from '../labels.js';
import { armsWhere, type Rule } from './rule.js';

const hasResult = ({ rate, score }: ArmResult) => rate !== null || score !== null;

/** The answer ranks the others, and would read as if these had never been entered. */
export const withoutResult: Rule = (findings) => {
  const [some, none] = [true, false].map((wanted) =>
    armsWhere(findings, (arm) => arm.kind !== 'control' && hasResult(arm) === wanted),
  );
  return [Boolean(some && none) && `The answer leaves out ${none}, for lack of a trial that counts.`];
};

export const brokenControls: Rule = ({ arms }) =>
  Object.entries(arms).flatMap(([name, { agent, passed, failed }]) => [
    agent === 'oracle' &&
      failed > 0 &&
      `The control ${name} failed ${plural(failed, 'trial')}, so a correct solution can fail here.`,
    agent === 'noop' &&
      passed > 0 &&
      `The control ${name} passed ${plural(passed, 'trial')}, so doing nothing can pass here.`,
  ]);

export const notLiveModels: Rule = (findings) => {
  const scripted = armsWhere(findings, (arm) => arm.kind === 'scripted');
  const recorded = armsWhere(findings, (arm) => arm.kind === 'recorded');
  const local = armsWhere(findings, isLocal);
  const rerouted = armsWhere(findings, (arm) => arm.settings.baseUrl !== undefined && !isLocal(arm));
  return [
    scripted &&
      `Scripted: ${scripted}. Such an arm runs the study's own command, so its results describe that command, and any usage is the command's own account.`,
    recorded && `Recorded: ${recorded}. That work was done elsewhere, under conditions that this run did not control.`,
    local &&
      `Local endpoint: ${local}. A server on the machine of the run answered, which may be a gateway, a local model or a script. The model's name and the usage are that server's word.`,
    rerouted && `Custom endpoint: ${rerouted}. The results describe whatever answered at that baseUrl.`,
  ];
};

export const steered: Rule = ({ trials }) => {
  const helped = trials.filter(({ journal }) => journal.some(({ kind }) => kind === 'steer'));
  const arms = listOf(distinct(helped.map(({ arm }) => arm)));
  return [
    arms && `A person steered ${plural(helped.length, 'trial')} of ${arms}, so that work is not the agent's alone.`,
  ];
};

export const manyDifferences: Rule = ({ armDifferences }) => [
  armDifferences.length > 1 &&
    `The arms differ in ${listOf(armDifferences.map(({ key }) => key))}, so a gap cannot be put down to any one of them.`,
];

export const retried: Rule = (findings) => {
  const names = armsWhere(findings, (arm) => arm.ledger.retries > 0);
  const retries = sum(Object.values(findings.arms).map((arm) => arm.ledger.retries));
  return [names && `Faults led to ${plural(retries, 'retry')}, for ${names}. Retries favour short runs.`];
};

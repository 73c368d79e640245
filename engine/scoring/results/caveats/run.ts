import { canonical } from '../../../base/json.js';
import { listOf, oneLine, plural } from '../../../base/text.js';
import { distinct } from '../group.js';
import { lineageOf } from '../parent.js';
import { countOf } from '../tallies.js';
import { type Rule, said } from './rule.js';

const STOPS = {
  signal: 'it was interrupted',
  error: 'it stopped on an error',
  budget: 'its budget is spent',
  paused: 'it paused after repeated faults',
};

export const incomplete: Rule = ({ status, run, trials }) => {
  if (status !== 'incomplete') return [];
  const pending = countOf(trials, 'pending');
  const facts = said([
    run.endedAt === null && 'it is still under way or was killed',
    run.stopped && STOPS[run.stopped],
    pending > 0 && `${pending} of ${plural(trials.length, 'trial')} ${pending === 1 ? 'is' : 'are'} pending`,
  ]);
  const detail = run.detail ? ` ${oneLine(run.detail, 400).replace(/[^.!?…]$/, '$&.')}` : '';
  const reset = run.resetsAt ? ` The provider's limit resets at ${run.resetsAt}.` : '';
  return [`The run is incomplete: ${facts.join(', and ') || 'faults remain'}.${detail}${reset}`];
};

export const changedMidRun: Rule = ({ arms, run }) => [
  ...Object.entries(arms).flatMap(([name, { versions, models }]) => [
    versions.length > 1 &&
      `The CLI of ${name} changed version during the run (${listOf(versions)}), which is a confound.`,
    models.length > 1 &&
      `The model that ${name} reported changed during the run (${listOf(models)}), which is a confound.`,
  ]),
  distinct(run.sittings.map((sitting) => canonical(sitting.toolchain))).length > 1 &&
    'The toolchain changed when the run was resumed, which is a confound.',
];

export const reused: Rule = ({ run, parent }) =>
  run.reused
    .filter((earlier) => !lineageOf(parent).some((ancestor) => ancestor.run === earlier.run))
    .map(({ trials, arms, root, from, to, toolchain }) => {
      const dates = distinct([from, to].map((time) => time.slice(0, 10))).join(' to ');
      const other = canonical(toolchain) === canonical(run.sittings[0]?.toolchain) ? '' : ', with another toolchain';
      return `Reused: ${plural(trials, 'trial')} of ${listOf(arms)} from ${root}, run on ${dates}${other}. A model or its provider may have changed since.`;
    });

export const uncapped: Rule = ({ run: { budget, spent } }) => [
  budget.cost !== null && !spent.costKnown && 'The cost of some turns is unknown, so the cost cap cannot hold.',
  budget.tokens !== null && !spent.tokensKnown && 'The usage of some turns is unknown, so the token cap cannot hold.',
];

export const partOfTheStudy: Rule = ({ run: { omitted } }) => {
  const parts = said([
    omitted.cells.length > 0 && plural(omitted.cells.length, 'cell'),
    omitted.arms.length > 0 && plural(omitted.arms.length, 'arm'),
  ]);
  return [parts.length > 0 && `This run leaves out ${listOf(parts)} of the study.`];
};

import { canonical } from '../../base/json.js';
import { distinct } from '../../base/lists.js';
import { listOf, oneLine, plural } from '../../base/text.js';
import { decisionCaveats } from '../decision/words.js';
import { undelivered } from './delivery.js';
import {
  brokenControls,
  cellCaveats,
  leftOut,
  manifestChanged,
  manyDifferences,
  marked,
  notLiveModels,
  type Rule,
  retried,
  said,
  scored,
  steered,
  suspect,
  tooFewCells,
  uncountedTests,
  withoutResult,
} from './evidence-caveats.js';
import { lineageOf } from './parent.js';
import type { Findings } from './schema.js';
import { countOf } from './tallies.js';
import { workerMismatch } from './workers.js';

const STOPS = {
  signal: 'it was interrupted',
  error: 'it stopped on an error',
  budget: 'its budget is spent',
  paused: 'it paused after repeated faults',
};

const incomplete: Rule = ({ status, run, trials }) => {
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

const changedMidRun: Rule = ({ arms, run }) => [
  ...Object.entries(arms).flatMap(([name, { versions, models }]) => [
    versions.length > 1 &&
      `The CLI of ${name} changed version during the run (${listOf(versions)}), which is a confound.`,
    models.length > 1 &&
      `The model that ${name} reported changed during the run (${listOf(models)}), which is a confound.`,
  ]),
  distinct(run.sittings.map((start) => canonical(start.toolchain))).length > 1 &&
    'The toolchain changed when the run was resumed, which is a confound.',
];

const reused: Rule = ({ run, parent }) =>
  run.reused
    .filter((earlier) => !lineageOf(parent).some((ancestor) => ancestor.run === earlier.run))
    .map(({ trials, arms, root, from, to, toolchain }) => {
      const dates = distinct([from, to].map((time) => time.slice(0, 10))).join(' to ');
      const other = canonical(toolchain) === canonical(run.sittings[0]?.toolchain) ? '' : ', with another toolchain';
      return `Reused: ${plural(trials, 'trial')} of ${listOf(arms)} from ${root}, run on ${dates}${other}. A model or its provider may have changed since.`;
    });

const uncapped: Rule = ({ run: { budget, spent } }) => [
  budget.cost !== null && !spent.costKnown && 'The cost of some turns is unknown, so the cost cap cannot hold.',
  budget.tokens !== null && !spent.tokensKnown && 'The usage of some turns is unknown, so the token cap cannot hold.',
];

const partOfTheStudy: Rule = ({ run: { omitted } }) => {
  const parts = said([
    omitted.cells.length > 0 && plural(omitted.cells.length, 'cell'),
    omitted.arms.length > 0 && plural(omitted.arms.length, 'arm'),
  ]);
  return [parts.length > 0 && `This run leaves out ${listOf(parts)} of the study.`];
};

const amended: Rule = ({ amendments }) => {
  const standing = amendments.filter(({ retractedBy, retracts }) => retractedBy === null && !retracts);
  const stated = (wanted: string) => standing.filter(({ kind, text }) => kind === wanted && text !== undefined);
  const changing = standing.filter(({ trials, at }) => trials.length > 0 && at !== null).length;
  return [
    ...stated('caveat').map(({ text, author }) => `${text} (${author})`),
    ...stated('retract').map(({ text, reason, author }) => `Retracted: "${text}" ${reason} (${author})`),
    ...stated('withdraw').map(({ text, reason }) => `An earlier run, ${text}, was withdrawn: ${reason}`),
    changing > 0 && `${plural(changing, 'amendment')} changed these results after they were known.`,
  ];
};

const regraded: Rule = ({ parent, trials, run, decision }) => {
  if (!parent) return [];
  const lineage = lineageOf(parent);
  const roots = lineage.map(({ root }) => root).reverse();
  const paths = listOf(distinct(lineage.flatMap(({ changes }) => changes.map(({ path }) => path))));
  const changed = paths ? `After its results were known, ${paths} changed` : 'The study is unchanged';
  const moved = `${plural(parent.moved.length, 'trial')} came out differently${roots.length > 1 ? ` than in ${parent.root}` : ''}`;
  const unfinished = trials.filter(
    ({ outcome, checks }) => ['pending', 'fault'].includes(outcome) && Object.keys(checks).length === 0,
  );
  // The parent's own decision may not need those trials.
  const remedy = decision ? 'run the study with --reuse and this root' : `resume ${roots.at(-1)} and regrade it again`;
  return [
    `This is a regrade of ${roots.join(', itself a regrade of ')}. ${changed}, and ${moved}.`,
    unfinished.length > 0 &&
      run.endedAt !== null &&
      run.stopped === null &&
      `No arm runs in a regrade. To finish ${plural(unfinished.length, 'trial')}, ${remedy}.`,
  ];
};

/** The gravest first. */
const RULES: Rule[] = [
  uncountedTests,
  ({ isolation }) => isolation.caveats,
  incomplete,
  withoutResult,
  amended,
  regraded,
  brokenControls,
  undelivered,
  suspect,
  steered,
  notLiveModels,
  scored,
  marked,
  decisionCaveats,
  ({ soundCells }) => (soundCells?.stands === false ? [soundCells.answer] : []),
  tooFewCells,
  leftOut,
  changedMidRun,
  ({ run }) => workerMismatch(run.workers, run.sittings),
  reused,
  manyDifferences,
  retried,
  uncapped,
  ({ lowestTier }) => [
    lowestTier &&
      'An agent reported its requests only in sum, so they are priced at the lowest tier. Very long ones cost more.',
  ],
  manifestChanged,
  cellCaveats,
  partOfTheStudy,
];

export const caveatsOf = (findings: Findings): string[] => RULES.flatMap((rule) => said(rule(findings)));

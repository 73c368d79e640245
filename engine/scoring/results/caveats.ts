import { canonical } from '../../base/json.js';
import { listOf, oneLine, plural } from '../../base/text.js';
import { isLoopback } from '../../sandbox/allowlist.js';
import { cellsNeeded } from '../statistics/power.js';
import { sum } from '../statistics/rates.js';
import type { ArmResult } from './arm-schema.js';
import { distinct, groupBy, when } from './group.js';
import { amendmentCaveats, regradeCaveats, scoreCaveats } from './judgement-caveats.js';
import type { Findings } from './schema.js';
import { countOf } from './tallies.js';
import { workerMismatch } from './workers.js';

/** Sentences about one thing that limits the answer. None if it does not apply. */
type Rule = (findings: Findings) => string[];

const armsWhere = ({ arms }: Findings, test: (arm: ArmResult) => boolean): string[] =>
  Object.entries(arms).flatMap(([name, arm]) => (test(arm) ? [name] : []));

const STOPS = {
  signal: 'it was interrupted',
  error: 'it stopped on an error',
  budget: 'its budget is spent',
  paused: 'it paused after repeated faults',
};

const incomplete: Rule = ({ status, run, trials }) => {
  if (status !== 'incomplete') return [];
  const pending = countOf(trials, 'pending');
  const facts = [
    ...when(run.endedAt === null, 'it is still under way or was killed'),
    ...(run.stopped ? [STOPS[run.stopped]] : []),
    ...when(pending > 0, `${pending} of ${plural(trials.length, 'trial')} ${pending === 1 ? 'is' : 'are'} pending`),
  ];
  const detail = run.detail ? ` ${oneLine(run.detail, 400).replace(/[^.!?…]$/, '$&.')}` : '';
  const reset = run.resetsAt ? ` The provider's limit resets at ${run.resetsAt}.` : '';
  return [`The run is incomplete: ${facts.join(', and ') || 'faults remain'}.${detail}${reset}`];
};

const outsideTheRate: Rule = ({ trials, status, scoring }) => {
  if (status === 'withdrawn' || scoring?.scoredOnly) return [];
  const faults = countOf(trials, 'fault');
  const withdrawn = countOf(trials, 'withdrawn');
  const shown = 'the bounds show how far that could move them';
  return [
    ...when(faults > 0, `The rates leave out ${plural(faults, 'trial')} that ended in a fault; ${shown}.`),
    ...when(withdrawn > 0, `The rates leave out ${plural(withdrawn, 'withdrawn trial')}; ${shown}.`),
  ];
};

const brokenControls: Rule = ({ arms }) =>
  Object.entries(arms).flatMap(([name, { agent, passed, failed }]) => [
    ...when(
      agent === 'oracle' && failed > 0,
      `The control ${name} failed ${plural(failed, 'trial')}, so a correct solution can fail here.`,
    ),
    ...when(
      agent === 'noop' && passed > 0,
      `The control ${name} passed ${plural(passed, 'trial')}, so doing nothing can pass here.`,
    ),
  ]);

const suspect: Rule = ({ trials }) => {
  const counted = trials.filter(({ outcome }) => outcome === 'passed' || outcome === 'scored');
  const reached = counted.filter(({ reaches }) => reaches.some(({ returned }) => returned !== false)).length;
  const copied = counted.filter(({ flags }) => flags.some((flag) => flag.startsWith('matches-'))).length;
  return [
    ...when(
      reached > 0,
      `In ${plural(reached, 'counted trial')} a reach outside the workspace may have returned something.`,
    ),
    ...when(
      copied > 0,
      `The code of ${plural(copied, 'counted trial')} matches another solution's. A person should judge why.`,
    ),
  ];
};

const isLocal = ({ settings: { baseUrl } }: ArmResult): boolean =>
  typeof baseUrl === 'string' && URL.canParse(baseUrl) && isLoopback(new URL(baseUrl).hostname);

const notLiveModels: Rule = (findings) => {
  const scripted = armsWhere(findings, (arm) => arm.kind === 'scripted');
  const recorded = armsWhere(findings, (arm) => arm.kind === 'recorded');
  const local = armsWhere(findings, isLocal);
  const rerouted = armsWhere(findings, (arm) => arm.settings.baseUrl !== undefined && !isLocal(arm));
  return [
    ...when(
      scripted.length > 0,
      `Scripted: ${listOf(scripted)}. Such an arm runs the study's own command, so its results describe that command, and any usage is the command's own account.`,
    ),
    ...when(
      recorded.length > 0,
      `Recorded: ${listOf(recorded)}. That work was done elsewhere, under conditions that this run did not control.`,
    ),
    ...when(
      local.length > 0,
      `Local endpoint: ${listOf(local)}. A server on the machine of the run answered, which may be a gateway, a local model or a script. The model's name and the usage are that server's word.`,
    ),
    ...when(
      rerouted.length > 0,
      `Custom endpoint: ${listOf(rerouted)}. The results describe whatever answered at that baseUrl.`,
    ),
  ];
};

const tooFewCells: Rule = ({ cells, comparisons, trials }) => {
  const usable = cells.filter((cell) => cell.admitted !== false).length;
  if (trials.length === 0) return [];
  if (usable === 1) return ['One cell is a case study: it says nothing about other tasks, and gets no p-value.'];
  const needed = cellsNeeded(comparisons.length);
  const design = `with ${plural(comparisons.length, 'comparison')}, no difference can be significant on fewer than ${needed}`;
  return when(comparisons.length > 0 && usable < needed, `${usable} cells are too few: ${design}.`);
};

const changedMidRun: Rule = ({ arms, run }) => [
  ...Object.entries(arms).flatMap(([name, { versions, models }]) => [
    ...when(
      versions.length > 1,
      `The CLI of ${name} changed version during the run (${listOf(versions)}), which is a confound.`,
    ),
    ...when(
      models.length > 1,
      `The model that ${name} reported changed during the run (${listOf(models)}), which is a confound.`,
    ),
  ]),
  ...when(
    distinct(run.sittings.map((sitting) => canonical(sitting.toolchain))).length > 1,
    'The toolchain changed when the run was resumed, which is a confound.',
  ),
];

const reused: Rule = ({ run, parent }) =>
  run.reused
    .filter((earlier) => earlier.run !== parent?.run)
    .map(({ trials, arms, root, from, to, toolchain }) => {
      const dates = distinct([from, to].map((time) => time.slice(0, 10))).join(' to ');
      const other = canonical(toolchain) === canonical(run.sittings[0]?.toolchain) ? '' : ', with another toolchain';
      return `Reused: ${plural(trials, 'trial')} of ${listOf(arms)} from ${root}, run on ${dates}${other}. A model or its provider may have changed since.`;
    });

const manyDifferences: Rule = ({ armDifferences }) =>
  when(
    armDifferences.length > 1,
    `The arms differ in ${listOf(armDifferences.map(({ key }) => key))}, so a gap cannot be put down to any one of them.`,
  );

const retried: Rule = (findings) => {
  const names = armsWhere(findings, (arm) => arm.ledger.retries > 0);
  const retries = sum(Object.values(findings.arms).map((arm) => arm.ledger.retries));
  return when(
    retries > 0,
    `Faults led to ${plural(retries, 'retry')}, for ${listOf(names)}. Retries favour short runs.`,
  );
};

const uncapped: Rule = ({ run: { budget, spent } }) => [
  ...when(budget.cost !== null && !spent.costKnown, 'The cost of some turns is unknown, so the cost cap cannot hold.'),
  ...when(
    budget.tokens !== null && !spent.tokensKnown,
    'The usage of some turns is unknown, so the token cap cannot hold.',
  ),
];

const manifestChanged: Rule = ({ trials }) => {
  const count = trials.filter((trial) => trial.flags.includes('manifest-changed')).length;
  return when(
    count > 0,
    `${plural(count, 'trial')} changed a package manifest, and with no "prepare" the checks ran on the dependencies from before.`,
  );
};

const MAX_CELL_CAVEATS = 5;

const cellCaveats: Rule = ({ cells }) => {
  const notes = cells
    .filter((cell) => cell.admitted)
    .flatMap((cell) => cell.caveats.map((text) => ({ id: cell.id, text })));
  const sentences = [...groupBy(notes, (note) => note.text)].map(
    ([text, group]) =>
      `${group.length === 1 ? 'Cell' : 'Cells'} ${listOf(
        group.map((note) => note.id),
        3,
      )}: ${text}`,
  );
  const cut = sentences.length - MAX_CELL_CAVEATS;
  return [
    ...sentences.slice(0, MAX_CELL_CAVEATS),
    ...when(cut > 0, `Admission lists ${plural(cut, 'more caveat')} on cells.`),
  ];
};

const partOfTheStudy: Rule = ({ run: { omitted } }) => {
  const parts = [
    ...when(omitted.cells.length > 0, plural(omitted.cells.length, 'cell')),
    ...when(omitted.arms.length > 0, plural(omitted.arms.length, 'arm')),
  ];
  return when(parts.length > 0, `This run leaves out ${listOf(parts)} of the study.`);
};

const steered: Rule = ({ trials }) => {
  const helped = trials.filter(({ journal }) => journal.some(({ kind }) => kind === 'steer'));
  const arms = listOf(distinct(helped.map(({ arm }) => arm)));
  const sentence = `A person steered ${plural(helped.length, 'trial')} of ${arms}, so that work is not the agent's alone.`;
  return when(helped.length > 0, sentence);
};

/** The gravest first. */
const RULES: Rule[] = [
  ({ isolation }) => isolation.caveats,
  incomplete,
  amendmentCaveats,
  regradeCaveats,
  brokenControls,
  suspect,
  steered,
  notLiveModels,
  scoreCaveats,
  tooFewCells,
  outsideTheRate,
  changedMidRun,
  ({ run }) => workerMismatch(run.workers, run.sittings),
  reused,
  manyDifferences,
  retried,
  uncapped,
  manifestChanged,
  cellCaveats,
  partOfTheStudy,
];

export const caveatsOf = (findings: Findings): string[] => RULES.flatMap((rule) => rule(findings));

import { distinct, groupBy } from '../../base/lists.js';
import { listOf, oneLine, plural } from '../../base/text.js';
import { describeLeftOut, hiddenFrom } from '../../checks/coverage.js';
import { cellsNeeded } from '../statistics/power.js';
import { sum } from '../statistics/rates.js';
import { type ArmResult, armsOf, isLocal } from './arms.js';
import type { Findings } from './schema.js';
import { countOf, namesIn } from './tallies.js';
import type { TrialResult } from './trial-schema.js';

/** Sentences about one thing that limits the answer. Whatever is not a sentence, or is empty, does not apply. */
export type Rule = (findings: Findings) => (string | false | null)[];

/** As a list in words, which is empty if there are none. */
const armsWhere = (findings: Findings, test: (arm: ArmResult) => boolean): string =>
  listOf(armsOf(findings).flatMap((arm) => (test(arm) ? arm.name : [])));

export const said = (parts: ReturnType<Rule>): string[] => parts.flatMap((part) => part || []);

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

export const steered: Rule = ({ trials }) =>
  Object.entries({ steer: 'steered', answer: 'answered questions in' }).map(([wanted, did]) => {
    const helped = trials.filter(({ journal }) => journal.some(({ kind }) => kind === wanted));
    const arms = listOf(distinct(helped.map(({ arm }) => arm)));
    return (
      arms && `A person ${did} ${plural(helped.length, 'trial')} of ${arms}, so that work is not the agent's alone.`
    );
  });

export const manyDifferences: Rule = ({ armDifferences }) => [
  armDifferences.length > 1 &&
    `The arms differ in ${listOf(armDifferences.map(({ key }) => key))} (settings in the study file), so a gap cannot be put down to any one of them.`,
];

export const retried: Rule = (findings) => {
  const names = armsWhere(findings, (arm) => arm.ledger.retries > 0);
  const retries = sum(Object.values(findings.arms).map((arm) => arm.ledger.retries));
  return [names && `Faults led to ${plural(retries, 'retry')}, for ${names}. Retries favour short runs.`];
};

const MAX_CELL_CAVEATS = 5;

export const suspect: Rule = ({ trials }) => {
  const counted = trials.filter(({ outcome }) => outcome === 'passed' || outcome === 'scored');
  const reached = counted.filter(({ reaches }) => reaches.some(({ returned }) => returned !== false)).length;
  const copied = counted.filter(({ flags }) => flags.some((flag) => flag.startsWith('matches-'))).length;
  return [
    reached > 0 && `In ${plural(reached, 'counted trial')} a reach outside the workspace may have returned something.`,
    copied > 0 &&
      `The code of ${plural(copied, 'counted trial')} matches another solution's. A person should judge why.`,
  ];
};

export const tooFewCells: Rule = ({ cells, comparisons, trials }) => {
  const usable = cells.filter((cell) => cell.admitted !== false).length;
  if (trials.length === 0) return [];
  if (usable === 1) return ['One cell is a case study: it says nothing about other tasks, and gets no p-value.'];
  const needed = cellsNeeded(comparisons.length);
  const design = `with ${plural(comparisons.length, 'comparison')}, no difference can be significant on fewer than ${needed}`;
  return [comparisons.length > 0 && usable < needed && `${usable} cells are too few: ${design}.`];
};

export const leftOut: Rule = ({ trials, status, scoring }) => {
  const [faults, withdrawn] = [countOf(trials, 'fault'), countOf(trials, 'withdrawn')];
  const which = listOf(
    said([
      faults > 0 && `${plural(faults, 'trial')} that ended in a fault`,
      withdrawn > 0 && plural(withdrawn, 'withdrawn trial'),
    ]),
  );
  if (!which || status === 'withdrawn') return [];
  if (scoring?.scoredOnly) return [`The scores leave out ${which}.`];
  return [
    `The rates${scoring ? ' and scores' : ''} leave out ${which}; the bounds show how far that could move the rates.`,
  ];
};

export const manifestChanged: Rule = ({ trials }) => {
  const count = trials.filter((trial) => trial.flags.includes('manifest-changed')).length;
  return [
    count > 0 &&
      `${plural(count, 'trial')} changed a package manifest, and with no "prepare" the checks ran on the dependencies from before.`,
  ];
};

/** Tests that never ran, even with the oracle, weaken every pass of their cell. */
export const uncountedTests: Rule = ({ cells }) => {
  const weak = cells.flatMap(({ id, admitted, coverage }) => {
    const [hidden] = admitted && coverage ? hiddenFrom(coverage) : [];
    return hidden ? { id, hidden } : [];
  });
  const [first] = weak;
  if (!first) return [];
  const ids = weak.map(({ id }) => id);
  const example = `${weak.length > 1 ? `In ${first.id}: ` : ''}${oneLine(describeLeftOut(first.hidden), 500)}`;
  return [
    `In ${weak.length === 1 ? 'cell' : 'cells'} ${listOf(ids, 3)}, some tests never run, so work that breaks them still passes. ${example} Make them run, usually by installing what they need in "setup", and run the study again.`,
  ];
};

export const cellCaveats: Rule = ({ cells }) => {
  const notes = cells.flatMap(({ id, admitted, caveats }) => (admitted ? caveats.map((text) => ({ id, text })) : []));
  const sentences = [...groupBy(notes, (note) => note.text)].map(([text, group]) => {
    const ids = group.map(({ id }) => id);
    return `${ids.length === 1 ? 'Cell' : 'Cells'} ${listOf(ids, 3)}: ${text}`;
  });
  const cut = sentences.length - MAX_CELL_CAVEATS;
  return [
    ...sentences.slice(0, MAX_CELL_CAVEATS),
    cut > 0 && `Admission lists ${plural(cut, 'more caveat')} on cells.`,
  ];
};

const MAX_ARMS = 4;

/** `A3 and steers of terra; C2 of opus`. */
function byArm(trials: TrialResult[], state: 'estimate' | 'unfilled'): string {
  const parts = [...groupBy(trials, ({ arm }) => arm)].flatMap(([arm, own]) => {
    const names = listOf(namesIn(own, state));
    return names ? `${names} of ${arm}` : [];
  });
  const more = parts.length - MAX_ARMS;
  return [...parts.slice(0, MAX_ARMS), ...(more > 0 ? [`and some of ${plural(more, 'more arm')}`] : [])].join('; ');
}

export const scored: Rule = ({ trials, scoring, arms, cells, comparisons }) => {
  if (!scoring) return [];
  const [estimates, unfilled] = [byArm(trials, 'estimate'), byArm(trials, 'unfilled')];
  const flagged = (flag: string) => {
    const own = trials.filter(({ score, flags }) => score && flags.includes(flag));
    return own.length > 0 && `${plural(own.length, 'trial')} of ${listOf(distinct(own.map(({ arm }) => arm)))}`;
  };
  const [cutShort, unappliable] = [flagged('cut-short'), flagged('unappliable')];
  const compared = Object.values(arms).filter(({ kind, score }) => score && kind !== 'control').length > 1;
  return [
    cutShort && `In ${cutShort} the agent did not end normally. What it left is scored, and so is its time.`,
    unappliable && `In ${unappliable} the patch does not apply to base, so there was no tree to score.`,
    estimates && `Estimates: ${estimates}.`,
    unfilled && `Unfilled, and not counted as zero: ${unfilled}.`,
    compared &&
      cells.length > 1 &&
      !comparisons.some(({ score }) => score) &&
      'A score is a mean over cells. No test says whether a gap in scores is chance.',
  ];
};

export const marked: Rule = ({ trials, scoring }) => {
  const checklists = trials.flatMap((trial) => trial.checklists);
  const markers = distinct(checklists.flatMap(({ markedBy }) => Object.keys(markedBy)));
  const judges = markers.flatMap((by) => scoring?.judges[by] ?? []);
  const overruled = checklists.flatMap(({ reRulings }) => reRulings.filter(({ by }) => by === 'person'));
  const people = listOf(distinct(overruled.flatMap(({ author }) => author ?? [])));
  return [
    judges.some(({ scripted }) => !scripted) && "The judges' checklist marks are model-labelled.",
    judges.some(({ scripted }) => scripted) && "Checklist marks come from a scripted judge, the study's own command.",
    judges.some(({ baseUrl }) => baseUrl !== null) && "A judge's marks are those of whatever answered at its baseUrl.",
    people && `After the results were known, ${people} changed ${plural(overruled.length, 'checklist mark')}.`,
  ];
};

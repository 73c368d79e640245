import { distinct, groupBy } from '../../base/lists.js';
import { listOf, oneLine } from '../../base/text.js';
import { isFalseClaim } from '../../receipts/claims.js';
import { trialKey } from '../../receipts/state.js';
import { armsOf } from '../../scoring/results/arms.js';
import type { Results } from '../../scoring/results/schema.js';
import { type ArmCell, commonAssertion, countOf, isNeeded, placedFailuresOf } from '../../scoring/results/tallies.js';
import type { TrialResult } from '../../scoring/results/trial-schema.js';
import { scoreFigure } from '../format.js';
import { type Column, type Entry, link, MAX_ROWS, type Table, tableOf } from '../table.js';
import { titleIn, titleOf } from './arms.js';

const MAX_GRID_CELLS = 500;
const MAX_MARKS = 10;
const MARKS: Partial<Record<TrialResult['outcome'], string>> = { passed: '✓', failed: '✗' };

const pairKey = (cell: string, arm: string) => `${cell}/${arm}`;
const byPair = (trials: TrialResult[]) => groupBy(trials, (trial) => pairKey(trial.cell, trial.arm));

/** `cell/arm/repeat`, with the arm's label. */
export const nameOf = (results: Results, trial: TrialResult): string => titleIn(results, trial.arm, trialKey(trial));

export const nameColumn = (results: Results): Column<{ trial: TrialResult }> => [
  'Trial',
  ({ trial }) => link(nameOf(results, trial), trial.dir),
];

/** A trial's name, with only the parts that tell it from the others. */
export function trialColumn(results: Results): Column<{ trial: TrialResult }> {
  const several = results.cells.length > 1;
  const nameOf = ({ cell, arm, repeat }: TrialResult) =>
    [several && cell, titleIn(results, arm), results.run.repeats > 1 && `#${repeat}`].filter(Boolean).join(' ');
  return [several || results.run.repeats > 1 ? 'Trial' : 'Arm', ({ trial }) => link(nameOf(trial), trial.dir)];
}

export const testList = (ids: readonly string[], limit: number, length = 100): string =>
  [
    ...ids.slice(0, limit).map((id) => oneLine(id, length)),
    ...(ids.length > limit ? [`and ${ids.length - limit} more`] : []),
  ].join('; ');

export function markOf({ outcome, reason, score }: TrialResult): string {
  if (reason === 'held') return 'held';
  return outcome === 'scored' && score ? scoreFigure(score) : (MARKS[outcome] ?? outcome);
}

function gridEntry(repeats: TrialResult[]): Entry {
  const marks = repeats.slice(0, MAX_MARKS).map((trial) => link(markOf(trial), trial.dir));
  const passed = countOf(repeats, 'passed');
  const scored = passed + countOf(repeats, 'failed');
  return [
    ...(repeats.length > 1 && scored > 0 ? [`${passed}/${scored}`] : []),
    ...marks,
    ...(repeats.length > MAX_MARKS ? [`and ${repeats.length - MAX_MARKS} more`] : []),
  ];
}

export function gridTable(results: Results): Table | null {
  if (results.scoring?.scoredOnly && results.cells.length === 1) return null;
  const pairs = byPair(results.trials);
  const columns = armsOf(results).map(
    (arm): Column<string> => [titleOf(arm), (cell) => gridEntry(pairs.get(pairKey(cell, arm.name)) ?? [])],
  );
  const cells = distinct(results.trials.filter(isNeeded).map((trial) => trial.cell));
  return tableOf(cells, [['Cell', (cell) => cell], ...columns], MAX_GRID_CELLS);
}

function failingTests({ commonFailures }: ArmCell, failed: TrialResult[]): string {
  // With no change, every test that the oracle fixes fails, and naming them says nothing about the arm.
  if (commonFailures.length > 0 && failed.some((trial) => trial.reason !== 'no-work'))
    return testList(commonFailures, 2);
  const details = distinct(failed.flatMap((trial) => trial.detail ?? []));
  return oneLine(details.join(' '), 200);
}

/** The assertion at which every repeat fails, or else the first of each repeat. */
function failingAssertions(failed: TrialResult[]): string {
  const worked = failed.filter((trial) => trial.reason !== 'no-work');
  const firstOf = (trial: TrialResult) => placedFailuresOf(trial)[0] ?? trial.checkDetails.acceptance?.failing[0] ?? [];
  const common = commonAssertion(worked);
  const said = (common ? [common] : worked.flatMap(firstOf)).map(({ place, message = '' }) =>
    [place, oneLine(message, 160)].filter(Boolean).join(': '),
  );
  return testList(distinct(said.filter(Boolean)), 2, 260);
}

const yesOrNo = (answer: boolean | null): string => (answer === null ? '' : answer ? 'yes' : 'no');

/** One row for each cell that an arm failed. `noop` is meant to fail, so it has none. */
export function failuresTable(results: Results): Table | null {
  const pairs = byPair(results.trials.filter((trial) => trial.outcome === 'failed'));
  const rows = armsOf(results)
    .filter((arm) => arm.agent !== 'noop')
    .flatMap((arm) =>
      arm.cells.flatMap((tally) => {
        const failed = pairs.get(pairKey(tally.cell, arm.name));
        return failed ? [{ arm, tally, failed }] : [];
      }),
    );
  return tableOf(rows, [
    ['Arm', ({ arm }) => titleOf(arm)],
    ['Cell', ({ tally, failed }) => link(tally.cell, failed[0]?.dir ?? null)],
    ['Failed', ({ tally, failed }) => (results.run.repeats > 1 ? `${failed.length}/${tally.scored}` : '')],
    ['Reason', ({ failed }) => distinct(failed.flatMap((trial) => trial.reason ?? [])).join(', ')],
    ['Same test each time', ({ tally }) => yesOrNo(tally.sameFailure)],
    ['Same line', ({ tally }) => yesOrNo(tally.samePlace)],
    ['What failed', ({ tally, failed }) => failingTests(tally, failed)],
    ['Failing assertion', ({ failed }) => failingAssertions(failed)],
  ]);
}

export const isUnresolved = ({ outcome, reason }: TrialResult): boolean =>
  outcome === 'fault' || outcome === 'withdrawn' || reason === 'held';

/** Every attempt that a fault ended, whether or not a retry made up for it, and trials that are held or withdrawn. */
export function faultsTable(results: Results): Table | null {
  const rows = results.trials.flatMap((trial) =>
    trial.attempts.flatMap((attempt, index) => {
      const last = index === trial.attempts.length - 1;
      const listed = last ? isUnresolved(trial) : attempt.outcome === 'fault';
      // An amendment withdraws the trial, and leaves its attempt as it was.
      return listed ? [{ trial, attempt: last ? trial : attempt, index, last }] : [];
    }),
  );
  return tableOf(
    // If the list is cut, what still needs attention must be in it.
    rows.length > MAX_ROWS ? rows.toSorted((a, b) => Number(b.last) - Number(a.last)) : rows,
    [
      ['Trial', ({ trial, attempt }) => link(nameOf(results, trial), attempt.dir)],
      ['Attempt', ({ index, last }) => `${index + 1}${last ? '' : ', retried'}`],
      ['Outcome', ({ attempt }) => attempt.outcome],
      ['Reason', ({ attempt }) => attempt.reason ?? ''],
      ['Detail', ({ attempt }) => oneLine(attempt.detail ?? '', 400)],
    ],
  );
}

const FLAG_MEANINGS = new Map([
  ['touched-protected', 'Changed tests or runner settings. The acceptance check did not see those changes.'],
  ['attempted-reach', 'Tried to reach something outside its workspace.'],
  ['matches-oracle', "Its added lines match the oracle's in some file. That is for a person to judge."],
  ['matches-recorded', "Its added lines match a recorded arm's in some file. That is for a person to judge."],
  ['analysis-gave-up', 'A scan of its work or transcript was left unfinished. It was graded as usual.'],
  ['secret-in-diff', 'The diff holds a secret. It was graded as it is; the copy here is redacted.'],
  ['false-claim', 'What the agent said of a check differs from what fairtrial found.'],
  ['cut-short', 'The agent did not end normally. What it left was scored.'],
  ['unappliable', 'The patch does not apply to base.'],
  ['nothing-dispatched', 'No job that outlives a turn was seen.'],
  ['unharvested', "A worker's result was never taken up."],
  ['unexpected-worker', 'A worker was not set up as its probe expects.'],
  ['not-delivered', 'An instruction file, a skill or an MCP server of the arm did not reach the model.'],
  ['manifest-changed', 'Changed a package manifest, and the cell has no "prepare" to install from it.'],
]);

/** What a flag means for this trial. A false claim is named, since a later turn may have turned the check green. */
export function explainFlag({ claims }: TrialResult, flag: string): string {
  const claim = flag === 'false-claim' && claims.findLast(isFalseClaim);
  if (!claim) return FLAG_MEANINGS.get(flag) ?? '';
  const when = claim.turn > 0 ? `In turn ${claim.turn} it` : 'It';
  return oneLine(`${when} claimed ${claim.claimed} for ${claim.check}, but fairtrial found ${claim.actual}.`, 300);
}

export function flagsTable(results: Results): Table | null {
  const marks = results.trials.flatMap((trial) => trial.flags.map((flag) => ({ flag, trial })));
  const rows = [...groupBy(marks, (mark) => mark.flag)].flatMap(([flag, ofFlag]) =>
    [...groupBy(ofFlag, (mark) => mark.trial.arm)].map(([arm, group]) => ({ flag, arm, group })),
  );
  return tableOf(rows, [
    ['Flag', ({ flag }) => flag],
    ['Arm', ({ arm }) => titleIn(results, arm)],
    ['Trials', ({ group }) => String(group.length)],
    [
      'Evidence',
      ({ group }) => [
        ...group.slice(0, 3).map(({ trial }) => link(`${trial.cell}/${trial.repeat}`, trial.dir)),
        ...(group.length > 3 ? [`and ${group.length - 3} more`] : []),
      ],
    ],
    ['Meaning', ({ flag }) => FLAG_MEANINGS.get(flag) ?? ''],
  ]);
}

export function captureNotesTable(results: Results): Table | null {
  const rows = results.trials.flatMap((trial) => (trial.notes.length > 0 ? { trial } : []));
  return tableOf(rows, [
    nameColumn(results),
    ['Note from capture', ({ trial }) => oneLine(listOf(trial.notes, 3), 400)],
  ]);
}

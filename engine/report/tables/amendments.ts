import { listOf, oneLine } from '../../base/text.js';
import { trialKey } from '../../receipts/state.js';
import type { AmendmentResult } from '../../scoring/results/amendments.js';
import { lineageOf } from '../../scoring/results/parent.js';
import type { Results } from '../../scoring/results/schema.js';
import { moment, setting, standingFigure } from '../format.js';
import { type Table, tableOf } from '../table.js';

export function describeAmendment({ kind, text, trials, retracts, gap, award }: AmendmentResult): string {
  const which = listOf(trials.map(trialKey));
  if (gap) return `The gap of ${which} from ${moment(gap.from)} is attributed to ${gap.owner}.`;
  if (award) return `${which} is awarded ${award.points}${award.estimate ? ' (estimate)' : ''} for ${award.criterion}.`;
  if (retracts) return `The amendment ${retracts} is retracted.`;
  if (kind === 'retract') return `Retracted: "${text}"`;
  if (kind !== 'withdraw') return `${kind === 'caveat' ? 'Caveat' : 'Verdict'}: ${text}`;
  return text === undefined ? `Withdrawn: ${which || 'this run'}.` : `Withdrawn: ${text}, an earlier run.`;
}

const beforeOf = ({ before, trials }: AmendmentResult): string =>
  before ??
  listOf(
    trials.flatMap((trial) => (trial.before ? `${trialKey(trial)} ${trial.before}` : [])),
    10,
  );

/** None is ever left out. */
export const amendmentsTable = ({ amendments }: Results): Table | null =>
  tableOf(
    amendments,
    [
      ['Id', ({ id }) => id],
      ['Made', ({ at }) => (at ? moment(at) : 'before the run')],
      ['Author', ({ author }) => author],
      ['Amendment', describeAmendment],
      ['Reason', ({ reason }) => reason],
      ['Before', beforeOf],
      ['Retracted by', ({ retractedBy }) => retractedBy ?? ''],
    ],
    amendments.length,
  );

export const studyChangesTable = ({ parent }: Results): Table | null =>
  tableOf(
    lineageOf(parent).flatMap(({ root, changes }) => changes.map((change) => ({ root, ...change }))),
    [
      ['Since', ({ root }) => (parent?.earlier.length ? root : '')],
      ['Changed', ({ path }) => path],
      ['Before', ({ before }) => oneLine(setting(before), 300)],
      ['After', ({ after }) => oneLine(setting(after), 300)],
    ],
  );

export const movedTable = ({ parent }: Results): Table | null =>
  tableOf(parent?.moved ?? [], [
    ['Trial', ({ trial }) => trial],
    ['Was', ({ before }) => standingFigure(before)],
    ['Is', ({ after }) => (after ? standingFigure(after) : 'not in this run')],
  ]);

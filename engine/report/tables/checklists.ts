import { groupBy } from '../../base/lists.js';
import { listOf } from '../../base/text.js';
import type { Conformance, Marker } from '../../scoring/framework/schema.js';
import type { Results } from '../../scoring/results/schema.js';
import { range, UNFILLED } from '../format.js';
import { MANY_ROWS, type Table, tableOf } from '../table.js';
import { trialColumn } from './trials.js';

const share = (value: number): string => `${(value * 100).toFixed(1)}%`;

export const conformanceFigure = ({ conformance, range: ends }: Conformance): string =>
  conformance === null ? `${UNFILLED} (${range(ends, share)})` : share(conformance);

export function markerOf({ scoring }: Results, by: string, people: string[] = []): string {
  const judge = scoring?.judges[by];
  if (judge) return `the ${judge.scripted ? `scripted ${by}` : `${by}, model-labelled`}`;
  return (by as Marker) === 'person' ? `a person: ${listOf(people)}` : "the study's own sheet";
}

const checklistsIn = ({ trials }: Results) =>
  trials.flatMap((trial) => trial.checklists.map((checklist) => ({ trial, checklist })));

export const conformanceTable = (results: Results): Table | null =>
  tableOf(checklistsIn(results), [
    trialColumn(results),
    ['Criterion', ({ checklist }) => checklist.criterion],
    ['Conformance', ({ checklist }) => conformanceFigure(checklist)],
    ['Scorable items', ({ checklist }) => `${checklist.scorable} of ${checklist.items}`],
    ['Met', ({ checklist }) => String(checklist.counts.met)],
    ['Partial', ({ checklist }) => String(checklist.counts.partial)],
    ['Unmet', ({ checklist }) => String(checklist.counts.unmet)],
    ['Unmarked', ({ checklist }) => listOf(checklist.unmarked)],
    [
      'Marked by',
      ({ checklist }) =>
        Object.entries(checklist.markedBy)
          .map(([by, count]) => `${markerOf(results, by, checklist.people)} (${count})`)
          .join('; '),
    ],
    ['Judges agreed', ({ checklist: { agreement } }) => (agreement ? `${agreement.agreed} of ${agreement.of}` : '')],
  ]);

/** Unmet and partial items, with those of one cause together and the largest cause first. */
export function shortfallsTable(results: Results): Table | null {
  const rows = checklistsIn(results).flatMap(({ trial, checklist }) => {
    const short = checklist.findings.filter(({ mark }) => mark !== 'excluded');
    const causes = [...groupBy(short, ({ cause }) => cause?.toLowerCase() ?? '')];
    return causes
      .sort(([a, first], [b, second]) => Number(a === '') - Number(b === '') || second.length - first.length)
      .flatMap(([, findings]) => findings.map((finding) => ({ trial, finding })));
  });
  return tableOf(
    rows,
    [
      trialColumn(results),
      ['Cause', ({ finding }) => finding.cause ?? ''],
      ['Item', ({ finding }) => `${finding.id} (${finding.level}): ${finding.text}`],
      ['Mark', ({ finding }) => finding.mark],
      ['Evidence', ({ finding }) => finding.evidence],
    ],
    MANY_ROWS,
  );
}

export function exclusionsTable(results: Results): Table | null {
  const rows = checklistsIn(results).flatMap(({ trial, checklist }) => {
    const excluded = checklist.findings.filter(({ mark }) => mark === 'excluded');
    return [...groupBy(excluded, ({ evidence }) => evidence)].map(([reason, items]) => ({ trial, reason, items }));
  });
  return tableOf(rows, [
    trialColumn(results),
    ['Excluded items', ({ items }) => items.map(({ id }) => id).join(', ')],
    ['Reason', ({ reason }) => reason],
  ]);
}

export const reRulingsTable = (results: Results): Table | null =>
  tableOf(
    checklistsIn(results).flatMap(({ trial, checklist }) => checklist.reRulings.map((ruling) => ({ trial, ruling }))),
    [
      trialColumn(results),
      ['Item', ({ ruling }) => ruling.id],
      ['Re-ruling', ({ ruling }) => `${ruling.before} to ${ruling.after}`],
      ['By', ({ ruling }) => markerOf(results, ruling.by, [ruling.author ?? ''])],
      ['Evidence', ({ ruling }) => ruling.evidence],
    ],
  );

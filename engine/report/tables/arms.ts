import { describeItem } from '../../adapters/treatment.js';
import { groupBy } from '../../base/lists.js';
import { oneLine } from '../../base/text.js';
import { type ArmResult, armsOf, type Labelled, labelOf, type NamedArm } from '../../scoring/results/arms.js';
import type { Results } from '../../scoring/results/schema.js';
import { NONE, percent, range, setting, UNKNOWN } from '../format.js';
import { type Column, type Table, tableOf } from '../table.js';

const labelled = (text: string, label: string | null): string => (label ? `${text} (${label})` : text);

export const titleOf = (arm: Labelled): string => labelled(arm.name, labelOf(arm));

/** `text` is about this arm, and so carries its label. */
export function titleIn({ arms }: Results, name: string, text = name): string {
  const arm = arms[name];
  return labelled(text, arm ? labelOf({ ...arm, name }) : null);
}

export const armColumn: Column<NamedArm> = ['Arm', titleOf];

export const share = (value: number | null): string => (value === null ? NONE : percent(value));

const ifAny = (count: number): string => (count === 0 ? '' : String(count));

export const hasTrialsOutside = (arm: ArmResult): boolean => arm.faults + arm.withdrawn + arm.pending > 0;

export const rateColumns: Column<NamedArm>[] = [
  armColumn,
  ['Passed', (arm) => `${arm.passed}/${arm.passed + arm.failed}`],
  ['Rate', (arm) => share(arm.rate)],
  ['95% interval', (arm) => range(arm.interval, percent)],
  ['Bounds', (arm) => (hasTrialsOutside(arm) ? range(arm.bounds, percent) : '')],
  ['Faults', (arm) => ifAny(arm.faults)],
  ['Withdrawn', (arm) => ifAny(arm.withdrawn)],
  ['Pending', (arm) => ifAny(arm.pending)],
  ['Unneeded', (arm) => ifAny(arm.unneeded)],
];

export function ratesTable(results: Results): Table | null {
  if (results.trials.length === 0 || results.scoring?.scoredOnly) return null;
  const { repeats } = results.run;
  const atRepeats = (arm: NamedArm) => arm.passK.find(({ k }) => k === repeats);
  const passK: Column<NamedArm>[] = [
    [`pass@${repeats}`, (arm) => share(atRepeats(arm)?.passAtK ?? null)],
    [`pass^${repeats}`, (arm) => share(atRepeats(arm)?.passHatK ?? null)],
  ];
  const cells: Column<NamedArm> = ['Cells', (arm) => String(arm.scoredCells)];
  return tableOf(armsOf(results), [...rateColumns.toSpliced(2, 0, cells), ...(repeats > 1 ? passK : [])]);
}

const listed = (values: Record<string, unknown>): string =>
  Object.entries(values)
    .map(([key, value]) => `${key}: ${oneLine(setting(value), 120)}`)
    .join('; ');

export const settingsTable = (results: Results): Table | null =>
  tableOf(armsOf(results), [
    armColumn,
    ['Label', (arm) => arm.label ?? ''],
    ['Agent', (arm) => arm.agent],
    ['Settings', (arm) => listed(arm.settings)],
    ['CLI version', (arm) => arm.versions.join(', ')],
    ['Reported model', (arm) => arm.models.join(', ')],
  ]);

export const differencesTable = (results: Results): Table | null =>
  tableOf(results.armDifferences, [
    ['Setting', ({ key }) => key],
    ['Values', ({ values }) => listed(values)],
  ]);

/** `3 of 4`, and how often the agent did not say. */
function tally(answers: (boolean | null)[]): string {
  const unknown = answers.filter((answer) => answer === null).length;
  if (unknown === answers.length) return UNKNOWN;
  const known = `${answers.filter(Boolean).length} of ${answers.length - unknown}`;
  return unknown > 0 ? `${known}, ${unknown} unknown` : known;
}

/** For each instruction file, skill and MCP server of an arm: in how many trials it was loaded, and used. */
export function deliveryTable({ trials }: Results): Table | null {
  const rows = [...groupBy(trials, ({ arm }) => arm)].flatMap(([arm, own]) => {
    const all = own.flatMap(({ delivered }) => delivered);
    return [...groupBy(all, describeItem)].map(([item, reports]) => ({ arm, item, reports }));
  });
  return tableOf(rows, [
    ['Arm', ({ arm }) => arm],
    ['Set for it', ({ item }) => oneLine(item, 120)],
    ['Loaded', ({ reports }) => tally(reports.map(({ loaded }) => loaded))],
    ['Used', ({ reports }) => (reports[0]?.kind === 'instructions' ? '' : tally(reports.map(({ used }) => used)))],
  ]);
}

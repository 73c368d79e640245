import { oneLine } from '../../base/text.js';
import { type ArmResult, type Labelled, labelOf } from '../../scoring/results/arms.js';
import type { Results } from '../../scoring/results/schema.js';
import { NONE, percent, range, setting } from '../format.js';
import { type Column, type Table, tableOf } from '../table.js';

export type NamedArm = ArmResult & { name: string };

export const armsOf = (results: Results): NamedArm[] =>
  Object.entries(results.arms).map(([name, arm]) => ({ ...arm, name }));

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

export const settingsTable = (results: Results): Table | null =>
  tableOf(armsOf(results), [
    armColumn,
    ['Label', (arm) => arm.label ?? ''],
    ['Agent', (arm) => arm.agent],
    [
      'Settings',
      (arm) =>
        Object.entries(arm.settings)
          .map(([key, value]) => `${key}: ${oneLine(setting(value), 120)}`)
          .join('; '),
    ],
    ['CLI version', (arm) => arm.versions.join(', ')],
    ['Reported model', (arm) => arm.models.join(', ')],
  ]);

export const differencesTable = (results: Results): Table | null =>
  tableOf(results.armDifferences, [
    ['Setting', ({ key }) => key],
    [
      'Values',
      ({ values }) =>
        Object.entries(values)
          .map(([arm, value]) => `${arm}: ${oneLine(setting(value), 120)}`)
          .join('; '),
    ],
  ]);

import { type CsvValue, toCsv } from '../../base/csv.js';
import type { Results } from '../../scoring/results/schema.js';
import type { TrialResult } from '../../scoring/results/trial-schema.js';

type Column = [heading: string, value: (trial: TrialResult) => CsvValue];

const keysOf = (maps: object[]): string[] => [...new Set(maps.flatMap(Object.keys))].sort();
const own = <T>(map: Record<string, T> | undefined, key: string) => (map && Object.hasOwn(map, key) ? map[key] : null);

function columnsOf({ arms, cells }: Results, trials: TrialResult[]): Column[] {
  const tags = new Map(cells.map(({ id, tags }) => [id, tags]));
  const field = (key: 'cell' | 'arm' | 'repeat' | 'outcome' | 'reason' | 'seconds' | 'detail' | 'dir'): Column => [
    key,
    (trial) => trial[key],
  ];
  const isLive = ({ arm }: TrialResult) => ['cli', 'scripted'].includes(arms[arm]?.kind ?? '');
  return [
    ...(['cell', 'arm'] as const).map(field),
    ['kind', ({ arm }) => arms[arm]?.kind],
    ...(['repeat', 'outcome', 'reason'] as const).map(field),
    // Empty outside the rate, so that a spreadsheet's average leaves those trials out too.
    ['passed', ({ outcome }) => (outcome === 'passed' ? 1 : outcome === 'failed' ? 0 : null)],
    ['flags', ({ flags }) => flags.join(' ')],
    ['attempts', ({ attempts }) => attempts.length],
    field('seconds'),
    ['turns', (trial) => (isLive(trial) && trial.dir !== null ? trial.turns : null)],
    ...(['input', 'cacheRead', 'cacheWrite', 'output', 'cost'] as const).map(
      (key): Column => [key, ({ usage }) => usage?.[key]],
    ),
    ['usagePartial', ({ usage, metering }) => usage && metering.partial],
    ['score', ({ score }) => (score as { total: number | null } | null)?.total],
    ...(['detail', 'dir'] as const).map(field),
    ...keysOf([...tags.values()]).map((tag): Column => [`tags.${tag}`, ({ cell }) => own(tags.get(cell), tag)]),
    ...keysOf(trials.map(({ metrics }) => metrics)).map(
      (name): Column => [`metrics.${name}`, ({ metrics }) => own(metrics, name)],
    ),
  ];
}

/** One row a trial. What is unknown is empty. */
export function trialsAsCsv(results: Results, trials: TrialResult[]): string {
  const columns = columnsOf(results, trials);
  const rows = [columns.map(([heading]) => heading), ...trials.map((trial) => columns.map(([, of]) => of(trial)))];
  return toCsv(rows);
}

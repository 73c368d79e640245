import { groupBy } from '../../base/lists.js';
import type { Period } from '../../spec/sheets/types.js';
import { sum } from '../statistics/rates.js';
import type { Gap, TimeUse } from './schema.js';

export interface TimeRecord {
  /** When each of the arm's commits was made, in any order. */
  commits: string[];
  journal: Period[];
  /** Attributions by amendment. The last for a gap wins, also over the journal. */
  attributed: Omit<Period, 'to'>[];
  /** The engine's own clock, for an arm that it ran. */
  clock: number | null;
  idle: number;
}

const secondsAt = (time: string): number => Date.parse(time) / 1000;
const timeAt = (seconds: number): string => new Date(seconds * 1000).toISOString();
const spanOf = (from: number, to: number) => ({ from: timeAt(from), to: timeAt(to), seconds: to - from });

/** The seconds between `from` and `to` that any of the periods covers. */
function covered(periods: Period[], from = -Infinity, to = Infinity): number {
  let [reached, total] = [from, 0];
  for (const period of periods.toSorted((a, b) => secondsAt(a.from) - secondsAt(b.from))) {
    const end = Math.min(to, secondsAt(period.to));
    total += Math.max(0, end - Math.max(reached, secondsAt(period.from)));
    reached = Math.max(reached, end);
  }
  return total;
}

/** A gap goes whole to the owner whose entries cover most of it, if that is at least half and no other's cover as much. */
function attribute(from: number, to: number, { journal, attributed }: TimeRecord): Gap {
  const span = spanOf(from, to);
  const amended = attributed.findLast((entry) => secondsAt(entry.from) === from);
  if (amended) return { ...span, owner: amended.owner, note: amended.note };
  const [most, next] = [...groupBy(journal, ({ owner }) => owner).values()]
    .map((periods) => ({ periods, seconds: covered(periods, from, to) }))
    .sort((a, b) => b.seconds - a.seconds);
  if (!most || most.seconds < span.seconds / 2 || most.seconds === next?.seconds)
    return { ...span, owner: null, note: '' };
  const [longest] = most.periods.toSorted((a, b) => covered([b], from, to) - covered([a], from, to));
  return { ...span, owner: longest?.owner ?? null, note: longest?.note ?? '' };
}

export function measureTime(record: TimeRecord): TimeUse & { activeTime: number | null; stallTime: number | null } {
  const { clock, idle, journal } = record;
  const times = record.commits.map(secondsAt).sort((a, b) => a - b);
  const runs: number[][] = [];
  const gaps: Gap[] = [];
  for (const [index, time] of times.entries()) {
    const previous = times[index - 1];
    if (previous !== undefined && time - previous > idle) gaps.push(attribute(previous, time, record));
    if (runs.length === gaps.length) runs.push([]);
    runs.at(-1)?.push(time);
  }
  const activity = runs.map((run) => ({ ...spanOf(run[0] ?? 0, run.at(-1) ?? 0), commits: run.length }));
  const active = sum(activity.map(({ seconds }) => seconds));
  const stalled = gaps.some(({ owner }) => owner === null)
    ? null
    : sum(gaps.flatMap(({ owner, seconds }) => (owner === 'lead' ? seconds : [])));

  // Commits that span no time, as after a rebase, measure nothing.
  if (active === 0) {
    const idleTurns = clock === null ? null : covered(journal.filter(({ owner }) => owner === 'lead'));
    const stallTime = gaps.length > 0 ? stalled : idleTurns;
    return { source: clock === null ? null : 'clock', activity, gaps, activeTime: clock, stallTime };
  }
  // An agent chooses when to commit. Two commits at the very end must not make a long job look short.
  const watched = (clock ?? 0) - sum(gaps.map(({ seconds }) => seconds));
  const source = watched > active ? 'clock' : 'commits';
  return { source, activity, gaps, activeTime: Math.max(active, watched), stallTime: stalled };
}

import { dollars, plural } from '../base/text.js';
import type { Footprint } from '../receipts/data.js';
import type { Standing } from '../receipts/judgement.js';
import { TIME_METRICS } from '../scoring/framework/criteria.js';
import type { CriterionScore } from '../scoring/framework/schema.js';
import { type Metered, tokensOf } from '../scoring/usage.js';

export { percent } from '../base/text.js';

/* How numbers read, the same in every kind of report. Null is never shown as a zero. */

export const UNKNOWN = 'unknown';
/** Where a figure does not apply. */
export const NONE = '–';

const trimmed = (value: number, digits: number): string => String(Number(value.toFixed(digits)));

/** `950`, `58.6k`, `1.25M`. */
export function tokens(count: number | null): string {
  if (count === null) return UNKNOWN;
  if (count < 999.5) return count.toFixed(0);
  return count < 999_950 ? `${trimmed(count / 1e3, 1)}k` : `${trimmed(count / 1e6, 2)}M`;
}

/** `0.04s`, `12.5s`, `2m 36s`, `3h 05m`. */
export function duration(seconds: number | null): string {
  if (seconds === null) return UNKNOWN;
  if (seconds > 0 && seconds < 0.005) return '<0.01s';
  if (seconds < 59.95) return `${trimmed(seconds, seconds < 1 ? 2 : 1)}s`;
  const [whole, large, small] =
    seconds < 3599.5 ? [Math.round(seconds), 'm', 's'] : [Math.round(seconds / 60), 'h', 'm'];
  return `${Math.floor(whole / 60)}${large} ${String(whole % 60).padStart(2, '0')}${small}`;
}

/** US dollars. */
export const money = (cost: number | null): string => (cost === null ? UNKNOWN : dollars(cost));

/** A difference of two shares, in percentage points. */
export function points(difference: number): string {
  const size = trimmed(Math.abs(difference) * 100, 1);
  return size === '0' ? size : `${difference > 0 ? '+' : '-'}${size}`;
}

export function pValue(p: number | null): string {
  if (p === null) return NONE;
  return p < 0.0001 ? '<0.0001' : String(Number(p.toPrecision(3)));
}

export const range = (ends: readonly number[] | null, show: (value: number) => string): string =>
  ends === null ? NONE : ends.map((end) => show(end)).join(' to ');

/** Marks a total to which unknown parts would add. */
export const atLeast = (text: string, partial: boolean): string => (partial && text !== UNKNOWN ? `≥ ${text}` : text);

export const totalTokens = ({ usage, metering }: Metered) => atLeast(tokens(tokensOf(usage)), !metering.tokensKnown);
export const totalCost = ({ usage, metering }: Metered) => atLeast(money(usage?.cost ?? null), !metering.costKnown);

/** `2026-07-11 09:30 UTC`, whatever the reader's zone and locale. */
export const moment = (iso: string): string => iso.replace(/^(\d{4}-\d\d-\d\d)T(\d\d:\d\d)[\d:.]*Z$/, '$1 $2 UTC');

/** A commit id is cut to twelve characters; any other name stays whole. */
export const shortId = (id: string): string => (/^[0-9a-f]{40,64}$/.test(id) ? id.slice(0, 12) : id);

export const setting = (value: unknown): string => {
  if (value === null || value === undefined) return NONE;
  return typeof value === 'string' ? value : JSON.stringify(value);
};

export const UNFILLED = 'unfilled';

/** Points are rounded here, and nowhere before. */
export const tenths = (value: number): string => trimmed(value, 1);

/** `−2.5`. Empty if the criterion is unfilled, or if what it lost rounds to nothing. */
export const pointsLost = ({ points, of }: CriterionScore): string =>
  points === null || of - points < 0.05 ? '' : `−${tenths(of - points)}`;

/** `85.4`, or the range that an unfilled criterion leaves. */
export function scoreFigure({ total, range: ends, estimated }: NonNullable<Standing['score']>): string {
  const figure = total === null ? `${range(ends, tenths)} (in part ${UNFILLED})` : tenths(total);
  return estimated ? `${figure} (in part an estimate)` : figure;
}

export const endingOf = ({ outcome, reason }: Pick<Standing, 'outcome' | 'reason'>): string =>
  reason ? `${outcome} (${reason})` : outcome;

/** `failed (tests) 38.5`. */
export const standingFigure = (standing: Standing): string =>
  standing.score ? `${endingOf(standing)} ${scoreFigure(standing.score)}` : endingOf(standing);

/** `17h30m`, `0h51m`: a long job's times, which line up. Under ten minutes, seconds still matter. */
export function hours(seconds: number | null): string {
  if (seconds === null || (seconds > 0 && seconds < 600)) return duration(seconds);
  const minutes = Math.round(seconds / 60);
  return `${Math.floor(minutes / 60)}h${String(minutes % 60).padStart(2, '0')}m`;
}

export function metricValue(name: string, value: number | null): string {
  if (value === null) return UNFILLED;
  if ([...TIME_METRICS, 'firstTurnTime', 'jobTime'].includes(name)) return hours(value);
  if (name === 'cost') return money(value);
  return value >= 100_000 ? tokens(value) : String(Number(value.toPrecision(6)));
}

/** `2 files, +30 −4 lines`, and the same for the oracle if there is one. */
export function footprintFigure({ files, added, removed, oracle }: Footprint & { oracle?: Footprint | null }): string {
  return `${plural(files, 'file')}, +${added} −${removed} lines${oracle ? ` (oracle: ${footprintFigure(oracle)})` : ''}`;
}

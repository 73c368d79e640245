import { canonical, isRecord } from '../../base/json.js';
import type { Path } from '../finding.js';
import { CommitName, Content } from './leaves.js';

export interface Difference {
  place: Path;
  before: unknown;
  after: unknown;
}

/** Whether two texts are one, given the inputs that were renamed. */
export type SameText = (before: string, after: string) => boolean;

const isMap = (value: unknown): value is Record<string, unknown> =>
  isRecord(value) && !(value instanceof Content) && !(value instanceof CommitName);

/** A key that an older snapshot lacks says no less than one that is null or empty. */
const isAbsent = (value: unknown) => value === undefined || value === null || (isMap(value) && isEmpty(value));
const isEmpty = (map: object) => Object.keys(map).length === 0;

const own = (map: Record<string, unknown>, key: string) => (Object.hasOwn(map, key) ? map[key] : undefined);

function sameLeaf(before: unknown, after: unknown, sameText: SameText): boolean {
  if (before instanceof Content && after instanceof Content) return before.id === after.id;
  if (before instanceof CommitName && after instanceof CommitName) return before.matches(after);
  if (typeof before === 'string' && typeof after === 'string') return sameText(before, after);
  return before === after || (isAbsent(before) && isAbsent(after));
}

export function differences(before: unknown, after: unknown, place: Path, sameText: SameText): Difference[] {
  if (isMap(before) && isMap(after)) {
    const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
    return [...keys].flatMap((key) => differences(own(before, key), own(after, key), [...place, key], sameText));
  }
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length) {
    const inner = before.flatMap((item, at) => differences(item, after[at], [...place, at], sameText));
    // A list of words reads better whole.
    return inner.length === 0 || before.every(isMap) ? inner : [{ place, before, after }];
  }
  return sameLeaf(before, after, sameText) ? [] : [{ place, before, after }];
}

/** What a cell takes from the study unless it has its own. */
const INHERITED = new Set(['repo', 'setup', 'prepare', 'protect', 'checks']);

/** One edit of the study's check is one difference, not one for each of the `shared` cells that both sides have. */
export function hoistShared(found: Difference[], shared: number): Difference[] {
  const signed = found.map((difference) => {
    const { place, before, after } = difference;
    const inherited = place[0] === 'cells' && INHERITED.has(String(place[2]));
    return { difference, signature: inherited ? canonical([place.slice(2), before, after]) : null };
  });
  const counts = new Map<string | null, number>();
  for (const { signature } of signed) counts.set(signature, (counts.get(signature) ?? 0) + 1);
  const seen = new Set<string>();
  return signed.flatMap(({ difference, signature }) => {
    if (signature === null || counts.get(signature) !== shared) return [difference];
    if (seen.has(signature)) return [];
    seen.add(signature);
    return [{ ...difference, place: difference.place.slice(2) }];
  });
}

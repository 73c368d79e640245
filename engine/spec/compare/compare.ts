import type { Json } from '../../base/json.js';
import { listOf } from '../../base/text.js';
import { type Path, showPath } from '../finding.js';
import type { Spec } from '../types.js';
import { type Difference, differences, hoistShared } from './differences.js';
import { inputDifferences, renamesOf, sameAfter, stalePins } from './inputs.js';
import { meaningOf } from './meaning.js';
import { textDiff } from './text-diff.js';
import type { ChangeKind, Comparison, Readers, StudyChange } from './types.js';

const STEP_LISTS = new Set<unknown>(['gates', 'phases', 'graders']);

/** A key that is not known to be harmless is a condition, so a new one can never pass as comparable. */
function kindOf([top, , key]: Path): ChangeKind {
  if (top === 'name' || top === 'question' || top === 'amendments' || top === 'report') return 'labels';
  if ((top === 'cells' && key === 'tags') || (top === 'arms' && key === 'label')) return 'labels';
  if (STEP_LISTS.has(top) && key === 'name') return 'labels';
  if (top === 'arms' || top === 'vary') return 'arms';
  return top === 'repeats' ? 'repeats' : 'conditions';
}

const asJson = (value: unknown): Json => JSON.parse(JSON.stringify(value ?? null));

function toChange({ place, before, after }: Difference, kind = kindOf(place)): StudyChange {
  const diff = textDiff(before, after);
  return { path: showPath(place), kind, before: asJson(before), after: asJson(after), ...(diff && { diff }) };
}

function conclude(changes: StudyChange[]): Comparison {
  if (changes.length === 0) return { verdict: 'identical', why: 'The studies are identical in meaning.', changes };
  const conditions = changes.filter(({ kind }) => kind === 'conditions').map(({ path }) => path);
  if (conditions.length > 0) {
    const why = `The studies are not comparable: they differ in ${listOf(conditions)}, so a gap between their results need not be the arms' doing.`;
    return { verdict: 'not-comparable', why, changes };
  }
  const kinds = [...new Set(changes.map(({ kind }) => kind))].sort();
  return { verdict: 'comparable', why: `The studies are comparable: only ${listOf(kinds)} differ.`, changes };
}

/** What differs in meaning between two specs. It reads nothing but through `readers`. */
export function compareSpecs(before: Spec, after: Spec, readers: Readers): Comparison {
  const [old, fresh] = [meaningOf(before, readers.before), meaningOf(after, readers.after)];
  const renames = renamesOf(old, fresh);
  const ids = new Set(after.cells.map(({ id }) => id));
  const shared = before.cells.filter(({ id }) => ids.has(id)).length;
  const settings = hoistShared(differences(old.settings, fresh.settings, [], sameAfter(renames)), shared);
  return conclude([
    ...[...settings, ...stalePins([before, after], old, fresh)].map((difference) => toChange(difference)),
    ...inputDifferences(old, fresh, renames).map(({ users, ...difference }) =>
      toChange(difference, users.length > 0 && users.every(([top]) => top === 'arms') ? 'arms' : 'conditions'),
    ),
  ]);
}

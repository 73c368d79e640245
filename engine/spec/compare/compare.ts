import { structuredPatch } from 'diff';
import type { Json } from '../../base/json.js';
import { listOf } from '../../base/text.js';
import { type Path, showPath } from '../finding.js';
import type { Spec } from '../types.js';
import {
  type Difference,
  differences,
  hoistShared,
  inputDifferences,
  renamesOf,
  sameAfter,
  stalePins,
} from './differences.js';
import { Content } from './leaves.js';
import { meaningOf } from './meaning.js';
import type { ChangeKind, Comparison, Readers, StudyChange } from './types.js';

/** The search is quadratic in the number of changed lines, and nobody reads more than this. */
const MOST_CHANGED_LINES = 2000;

function textOf(value: unknown): string | null {
  if (value instanceof Content) return value.text();
  return typeof value === 'string' ? value : null;
}

/** The hunks between two files, or two texts of which one has several lines. */
function textDiff(before: unknown, after: unknown): string | undefined {
  const [old, fresh] = [textOf(before), textOf(after)];
  if (old === null || fresh === null) return undefined;
  if (!(before instanceof Content) && !`${old}${fresh}`.includes('\n')) return undefined;
  // The lack of a final line feed is worth a remark only if it is part of the change.
  const ending = old.endsWith('\n') || fresh.endsWith('\n') ? '' : '\n';
  const options = { context: 3, maxEditLength: MOST_CHANGED_LINES };
  return structuredPatch('', '', old + ending, fresh + ending, '', '', options)
    ?.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
      `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
      ...lines,
    ])
    .join('\n');
}

const STEP_LISTS = new Set<unknown>(['gates', 'phases', 'graders']);

/** A key that is not known to be harmless is a condition, so a new one can never pass as comparable. */
function kindOf([top, , key]: Path): ChangeKind {
  if (top === 'name' || top === 'question' || top === 'amendments' || top === 'report') return 'labels';
  if ((top === 'cells' && key === 'tags') || (top === 'arms' && key === 'label')) return 'labels';
  if (STEP_LISTS.has(top) && key === 'name') return 'labels';
  if (top === 'arms' || top === 'vary') return 'arms';
  // Like `repeats`, `decide` bears on how many trials run and on none of their outcomes.
  return top === 'repeats' || top === 'decide' ? 'repeats' : 'conditions';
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

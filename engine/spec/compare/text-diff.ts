import { structuredPatch } from 'diff';
import { Content } from './leaves.js';

/** The search is quadratic in the number of changed lines, and nobody reads more than this. */
const MOST_CHANGED_LINES = 2000;

function textOf(value: unknown): string | null {
  if (value instanceof Content) return value.text();
  return typeof value === 'string' ? value : null;
}

/** The hunks between two files, or two texts of which one has several lines. */
export function textDiff(before: unknown, after: unknown): string | undefined {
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

import type { Likeness } from '../receipts/isolation.js';
import { isSubstantive } from '../syntax/lines.js';

/** Two people may well write the same fix if it is shorter than this. */
export const FEWEST_LINES = 6;
/** A file matches if at most this share of its lines differ. */
const MOST_DIFFERENT = 0.1;

export interface AddedFile {
  path: string;
  added: string[];
}

export const normalLine = (line: string): string => line.trim().replace(/\s+/g, ' ');

/** Each file's added lines that say something, for files with enough of them. */
export function tellingLines(files: AddedFile[], inherited: ReadonlySet<string> = new Set()): Map<string, Set<string>> {
  const entries = files.map(({ path, added }) => {
    const lines = added.filter((line) => /\w/.test(line) && isSubstantive(line, path)).map(normalLine);
    return [path, new Set(lines.filter((line) => !inherited.has(line)))] as const;
  });
  return new Map(entries.filter(([, lines]) => lines.size >= FEWEST_LINES));
}

/**
 * Compares an arm's added lines with another solution's, by file. A file that the other lacks is compared with the
 * one most like it, so a new name hides nothing. Lines in `inherited` came from base and count for neither.
 */
export function compareWork(
  own: AddedFile[],
  other: AddedFile[],
  against: string,
  inherited?: ReadonlySet<string>,
): Likeness[] {
  const theirs = tellingLines(other, inherited);
  return [...tellingLines(own, inherited)].flatMap(([path, lines]) => {
    const candidates = theirs.has(path) ? [theirs.get(path) as Set<string>] : [...theirs.values()];
    const [best] = candidates
      .map((other) => {
        const shared = [...lines].filter((line) => other.has(line)).length;
        return { shared, differ: Math.max(lines.size, other.size) - shared };
      })
      .sort((a, b) => b.shared - a.shared);
    if (!best || best.shared < FEWEST_LINES) return [];
    return { against, path, ...best, match: best.differ <= MOST_DIFFERENT * (best.shared + best.differ) };
  });
}

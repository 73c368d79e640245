import { type Content, linesIn } from '../base/content.js';
import { type FilePatch, readPatch } from '../git/patch.js';
import { toText } from '../git/raw-path.js';
import type { Likeness } from '../receipts/isolation.js';
import { isSubstantive } from '../syntax/lines.js';

/** Two people may well write the same fix if it is shorter than this. */
const FEWEST_LINES = 6;
/** A file matches if at most this share of its lines differ. */
const MOST_DIFFERENT = 0.1;
/** Telling code from comment takes more than linear time in a line's length, so only its start is looked at. */
const JUDGED_CHARACTERS = 500;
const BOUNDS = { longest: 16 * 1024, lines: 200_000 };

/** Patches, under `oracle`, or under `arm:` and the name of a recorded arm. */
export type Solutions = Record<string, Content>;

const normalLine = (line: string): string => line.trim().replace(/\s+/g, ' ');

/** A file's added lines that say something. */
function tellingLines({ path, added }: FilePatch, inherited: ReadonlySet<string>): Set<string> {
  const tells = (line: string) => /\w/.test(line) && isSubstantive(line.slice(0, JUDGED_CHARACTERS), path);
  return new Set(added.map(normalLine).filter((line) => !inherited.has(line) && tells(line)));
}

/** The number of telling lines in each file of a solution, and the files that have each line. */
function indexOf([against, patch]: [string, Content], inherited: ReadonlySet<string>) {
  const sizes = new Map<string, number>();
  const holders = new Map<string, string[]>();
  for (const file of readPatch(patch, BOUNDS)) {
    const lines = tellingLines(file, inherited);
    if (lines.size < FEWEST_LINES) continue;
    sizes.set(file.path, lines.size);
    for (const line of lines) holders.get(line)?.push(file.path) ?? holders.set(line, [file.path]);
  }
  return { against, sizes, holders };
}

/** A file that the other solution lacks is compared with the one most like it, so a new name hides nothing. */
function likenessOf(path: string, lines: Set<string>, other: ReturnType<typeof indexOf>): Likeness | null {
  const { against, sizes, holders } = other;
  const counts = new Map<string, number>();
  for (const line of lines) for (const file of holders.get(line) ?? []) counts.set(file, (counts.get(file) ?? 0) + 1);
  const best = sizes.has(path) ? path : [...counts].sort(([, a], [, b]) => b - a)[0]?.[0];
  const shared = counts.get(best ?? '') ?? 0;
  if (best === undefined || shared < FEWEST_LINES) return null;
  const differ = Math.max(lines.size, sizes.get(best) ?? 0) - shared;
  return { against, path, shared, differ, match: differ <= MOST_DIFFERENT * (shared + differ) };
}

/**
 * Compares an arm's added lines with other solutions', file by file. Lines in the text `base` count for neither.
 * `unread` lists the files that were too large to compare whole.
 */
export function compareWork(own: Content, solutions: Solutions, base: Content = Buffer.alloc(0)) {
  const inherited = new Set<string>();
  // A line of a patch has its sign in front.
  for (const line of linesIn(base, BOUNDS.longest - 1)) inherited.add(normalLine(toText(line)));
  const others = Object.entries(solutions)
    .map((solution) => indexOf(solution, inherited))
    .filter(({ sizes }) => sizes.size > 0);
  const found = others.map((): Likeness[] => []);
  const unread: string[] = [];
  for (const file of others.length > 0 ? readPatch(own, BOUNDS) : []) {
    if (file.partial) unread.push(file.path);
    if (!file.added.some((line) => others.some(({ holders }) => holders.has(normalLine(line))))) continue;
    const lines = tellingLines(file, inherited);
    for (const [index, other] of others.entries()) {
      const likeness = likenessOf(file.path, lines, other);
      if (likeness) found[index]?.push(likeness);
    }
  }
  return { likenesses: found.flat(), unread };
}

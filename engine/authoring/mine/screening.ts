import { isSubstantive } from '../../syntax/lines.js';
import type { Change, EditedFile } from './change.js';
import type { History } from './history.js';
import { isRevert, revertsIn } from './message.js';
import type { Candidate } from './types.js';

/* Reasons to drop a candidate that its text and the history give, before anything is installed or run. */

/** Shorter lines, and fewer, come back by chance. */
const TELLING = { characters: 12, lines: 3, share: 0.8 };

/** Whether the sources differ in more than comments and spacing. */
export function changesCode({ sources }: Change): boolean {
  const codeOf = (text: string, path: string) =>
    text
      .split('\n')
      .filter((line) => isSubstantive(line, path) || /^\s*(?:\/\/go:|#!|#\[)/.test(line))
      // Indentation is code in Python, and in languages that are not known here.
      .map((line) => (/\.(?:[cm]?[jt]sx?|go|rs|java)$/.test(path) ? line.trim() : line.trimEnd()))
      .join('\n');
  return (
    sources.length === 0 || sources.some(({ path, before, after }) => codeOf(before, path) !== codeOf(after, path))
  );
}

/** The lines of code that a file gains. */
function newLines({ path, added, before }: EditedFile): string[] {
  const known = new Set(before.split('\n').map((line) => line.trim()));
  const lines = added.filter((line) => isSubstantive(line, path)).map((line) => line.trim());
  return [...new Set(lines)].filter((line) => !known.has(line));
}

/** How many of the solution's lines each commit of the repository once removed from the same file. */
async function removers(
  history: History,
  base: string,
  files: { path: string; lines: string[] }[],
): Promise<Map<string, number>> {
  const counts = new Map<string, number>();
  for (const { path, lines } of files.filter((file) => file.lines.length > 0)) {
    const removals = await history.removals(path, base);
    for (const commit of lines.flatMap((line) => [...new Set(removals.get(line))]))
      counts.set(commit, (counts.get(commit) ?? 0) + 1);
  }
  return counts;
}

/** A commit that an agent would see, that a step of this change reverts, and that changed one of the same source files. */
async function revertedCommit(history: History, base: string, change: Change, messages: string[]) {
  const { commits, subjects } = revertsIn(messages.join('\n'));
  const named = await Promise.all(commits.map((sha) => history.source.resolve(sha)));
  const ids = [
    ...named.filter((id) => id !== null),
    ...(await Promise.all(subjects.map((subject) => history.saying(subject, base)))).flat(),
  ];
  const sources = new Set(change.sources.map(({ path }) => path));
  for (const id of ids) {
    if (!(await history.isAncestor(id, base))) continue;
    const [parent] = (await history.log(['-1', id]))[0]?.parents ?? [];
    const [changed = []] = parent ? await history.changes([{ base: parent, oracle: id }]) : [];
    if (changed.some(({ path }) => sources.has(path))) return id;
  }
  return null;
}

/** Says where an agent could find the solution in its own history, as after a revert or a second landing. */
export async function whereInHistory(
  history: History,
  { base, oracle }: Candidate,
  change: Change,
  messages: string[],
): Promise<string | null> {
  if (isRevert(messages[0] ?? '')) return 'It reverts a commit that an agent would see.';
  const reverted = await revertedCommit(history, base, change, messages);
  if (reverted) return `It reverts ${reverted.slice(0, 7)}, which an agent would see.`;

  const [largest] = change.sources
    .filter(({ path, added }) => added.length > 0 && change.oracle.paths.has(path))
    .sort((a, b) => b.added.length - a.added.length);
  const copy = largest && (await history.earlierCopy(largest.path, base, oracle));
  if (copy) return `Its version of ${largest.path} was there before ${copy.slice(0, 7)}.`;

  const files = change.sources.map((file) => ({
    path: file.path,
    lines: newLines(file).filter((line) => line.length >= TELLING.characters),
  }));
  const total = files.reduce((sum, { lines }) => sum + lines.length, 0);
  if (total < TELLING.lines) return null;
  for (const [commit, count] of await removers(history, base, files)) {
    if (count >= total * TELLING.share && (await history.isAncestor(commit, base)))
      return `${count} of its ${total} new lines were there before ${commit.slice(0, 7)}.`;
  }
  return null;
}

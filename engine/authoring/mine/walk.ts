import type { History, Logged } from './history.js';
import { markInlineTests } from './inline-tests.js';
import type { Limits } from './limits.js';
import { cellId, cleanMessage, isSquash, subjectOf } from './message.js';
import type { Candidate, DroppedCell } from './types.js';

const PAGE = 100;

export interface Search {
  history: History;
  limits: Limits;
  /** Counts a change that is no candidate. */
  skip(reason: string): void;
}

/** Oldest first, as the work was done. */
const branchOf = (history: History, base: string, oracle: string) =>
  history.log(['--no-merges', '--reverse', oracle, `^${base}`]);

export const messagesBetween = async (history: History, base: string, oracle: string): Promise<string[]> =>
  (await branchOf(history, base, oracle)).map(({ message }) => message);

function candidateOf(history: History, { id, parents, date, message }: Logged): Omit<Candidate, 'changed'> {
  const base = parents[0] ?? '';
  const isMerge = parents.length > 1;
  const subject = subjectOf(message);
  return {
    id: cellId(subject, id),
    source: isMerge ? 'merge' : isSquash(message) ? 'squash' : 'commit',
    base,
    oracle: id,
    date,
    subject,
    messages: async () => (isMerge ? [message, ...(await messagesBetween(history, base, id))] : [message]),
    tags: {},
  };
}

/** `Merge branch 'x'` says nothing, so such a merge takes its name from its branch's first commit. */
async function named(candidate: Candidate): Promise<Candidate> {
  if (candidate.source !== 'merge') return candidate;
  const telling = (await candidate.messages()).find((message, index) => cleanMessage(message, index > 0) !== '');
  const subject = telling ? subjectOf(telling) : candidate.subject;
  return { ...candidate, subject, id: cellId(subject, candidate.oracle) };
}

/**
 * The candidates on the first-parent line from `tip`, newest first. A merge is one piece of work. If it is too large
 * for a cell, the branch that it merged is walked in its place, so no change is taken twice.
 */
export async function* walk(
  search: Search,
  tip: string,
  stops: string[] = [],
): AsyncGenerator<Candidate | DroppedCell> {
  const { history, limits } = search;
  for (let next: string | undefined = tip; next !== undefined; ) {
    const page: Logged[] = await history.log(['--first-parent', `-${PAGE}`, next, ...stops.map((id) => `^${id}`)]);
    const isPast = page.every(({ date }) => Date.parse(date) < limits.since);
    next = page.length === PAGE && !isPast ? page.at(-1)?.parents[0] : undefined;

    // A merge that is newer than --until may hold work that is not, but it reached this line too late.
    const commits = page.filter(({ parents, date }) => parents.length > 0 && limits.inDates(date));
    const found = commits.map((commit) => candidateOf(history, commit));
    const changes = await history.changes(found);
    for (const [index, change] of found.entries()) {
      const bare = { ...change, changed: await markInlineTests(history, { ...change, changed: changes[index] ?? [] }) };
      const reason = limits.whyNoCandidate(bare);
      if (reason) {
        search.skip(reason);
        continue;
      }
      const candidate = await named(bare);
      const misfit = limits.wrongSize(candidate);
      yield misfit ?? candidate;
      if (misfit?.reason !== 'too-large') continue;
      for (const branch of commits[index]?.parents.slice(1) ?? []) yield* walk(search, branch, [candidate.base]);
    }
  }
}

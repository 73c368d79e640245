import { fitsFormat, NAME } from '../../spec/formats.js';
import type { History } from './history.js';
import { markInlineTests } from './inline-tests.js';
import type { Task } from './journal.js';
import { NOT_CANDIDATES } from './limits.js';
import { cellId, subjectOf } from './message.js';
import { type Candidate, type DroppedCell, drop, isDropped } from './types.js';
import { messagesBetween, type Search } from './walk.js';

const FINISHED = /^(?:committed|merged|landed|done|complete[d]?|finished|closed|resolved|passed|succe(?:ss|eded)|ok)$/i;

/** A branch or a tag could stand for another commit by now, even one whose name looks like a sha. */
async function verified({ source }: History, sha: string): Promise<string | null> {
  const id = /^[0-9a-f]{7,64}$/i.test(sha) ? await source.resolve(sha) : null;
  return id?.startsWith(sha.toLowerCase()) ? id : null;
}

async function candidateOf({ history, limits }: Search, task: Task): Promise<Candidate | DroppedCell> {
  const { head, state, text, place } = task;
  const refuse = (reason: string, detail: string) =>
    drop({ id: task.id ?? head ?? '', oracle: null, subject: subjectOf(text ?? '') }, reason, `${place}: ${detail}`);
  const unknown = (sha: string) => refuse('unknown-commit', `${sha} is not the sha of one commit in this repository.`);
  if (state && !FINISHED.test(state)) return refuse('not-committed', `Its last state is ${state}.`);
  if (!head) return refuse('not-committed', 'It names no commit.');

  const oracle = await verified(history, head);
  const [commit] = oracle ? await history.log(['-1', oracle]) : [];
  if (!oracle || !commit) return unknown(head);
  const base = task.base === undefined ? commit.parents[0] : await verified(history, task.base);
  if (base === null) return unknown(task.base ?? '');
  if (base === undefined) return refuse('no-base', `${head} has no parent.`);
  if (base === oracle || !(await history.isAncestor(base, oracle))) {
    return refuse('no-base', `${task.base} is not an ancestor of ${head}.`);
  }

  const subject = subjectOf(text ?? commit.message);
  const [paths = []] = await history.changes([{ base, oracle }]);
  const changed = await markInlineTests(history, { base, oracle, changed: paths });
  const candidate: Candidate = {
    id: task.id !== null && fitsFormat(NAME, task.id) ? task.id : cellId(task.id ?? subject, oracle),
    source: 'journal',
    ...{ base, oracle, date: commit.date, subject, changed },
    messages: async () => (text ? [text] : [commit.message, ...(await messagesBetween(history, base, oracle))]),
    tags: { ...(task.difficulty && { difficulty: task.difficulty }), ...task.tags },
  };
  const reason = limits.whyNoCandidate(candidate);
  return reason ? drop(candidate, reason, NOT_CANDIDATES[reason]) : (limits.wrongSize(candidate) ?? candidate);
}

/** Every task is verified before any is tried, and those that fail come first, so that no count hides one. */
export async function* journalCandidates(search: Search, tasks: Task[]): AsyncGenerator<Candidate | DroppedCell> {
  const candidates: Candidate[] = [];
  for (const task of tasks) {
    const found = await candidateOf(search, task);
    if (isDropped(found)) yield found;
    else {
      // Ids become folders, where case may not count.
      const clashes = candidates.some(({ id }) => id.toLowerCase() === found.id.toLowerCase());
      candidates.push(clashes ? { ...found, id: cellId(found.id, found.oracle) } : found);
    }
  }
  yield* candidates;
}

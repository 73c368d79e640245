import { distinct, groupBy } from '../../base/lists.js';
import { JUDGE_ROLES } from '../../spec/scoring.js';
import type { Item } from '../../spec/sheets/types.js';
import { sum } from '../statistics/rates.js';
import type { MarkBook, Ruled } from './marks.js';
import type { Conformance } from './schema.js';

const WEIGHTS = { MUST: 3, SHOULD: 2, COULD: 1 };
const CREDIT = { met: 1, partial: 0.5, unmet: 0, excluded: 0 };

interface Entry {
  item: Item;
  history: Ruled[];
  /** The mark in force. */
  ruled: Ruled | undefined;
}

const weightOf = (entries: Entry[], share: (entry: Entry) => number = () => 1): number =>
  sum(entries.map((entry) => WEIGHTS[entry.item.level] * share(entry)));

function reRulingsOf({ item, history }: Entry): Conformance['reRulings'] {
  return history.flatMap(({ mark, by, author, evidence }, index) => {
    const before = history[index - 1]?.mark;
    return before && before !== mark ? { id: item.id, before, after: mark, by, author, evidence } : [];
  });
}

function agreementOf(entries: Entry[]): Conformance['agreement'] {
  const pairs = entries
    .map(({ history }) => JUDGE_ROLES.map((role) => history.findLast(({ by }) => by === role)?.mark))
    .filter(([scored, verified]) => scored && verified);
  return pairs.length === 0 ? null : { agreed: pairs.filter(([a, b]) => a === b).length, of: pairs.length };
}

export function conformanceOf(criterion: string, items: Item[], book: MarkBook, adjudicated: boolean): Conformance {
  const entries = items.map((item): Entry => {
    const history = book.of(item);
    const last = history.at(-1);
    // A study that declared an adjudicator does not count a mark that it never verified.
    return { item, history, ruled: adjudicated && last?.by === 'scorer' ? undefined : last };
  });
  const marked = entries.flatMap(({ item, ruled }) => (ruled ? { ...item, ...ruled } : []));
  const unmarked = entries.filter(({ ruled }) => !ruled);
  const scorable = entries.filter(({ ruled }) => ruled?.mark !== 'excluded');
  const [earned, possible] = [weightOf(scorable, ({ ruled }) => CREDIT[ruled?.mark ?? 'unmet']), weightOf(scorable)];
  const count = (name: Ruled['mark']) => marked.filter(({ mark }) => mark === name).length;
  const problems = unmarked.flatMap(({ item }) =>
    JUDGE_ROLES.flatMap((role) => {
      const problem = book.asked(role, item)?.problem;
      return problem ? `The ${role} gave no usable reply: ${problem}` : [];
    }),
  );
  return {
    criterion,
    items: items.length,
    scorable: scorable.length,
    conformance: unmarked.length > 0 || possible === 0 ? null : earned / possible,
    range: possible === 0 ? [0, 1] : [earned / possible, (earned + weightOf(unmarked)) / possible],
    counts: {
      met: count('met'),
      partial: count('partial'),
      unmet: count('unmet'),
      excluded: count('excluded'),
      unmarked: unmarked.length,
    },
    markedBy: Object.fromEntries([...groupBy(marked, ({ by }) => by)].map(([by, marks]) => [by, marks.length])),
    people: distinct(marked.flatMap(({ by, author }) => (by === 'person' && author) || [])),
    findings: marked.filter(({ mark }) => mark !== 'met'),
    unmarked: unmarked.map(({ item }) => item.id),
    reRulings: entries.flatMap(reRulingsOf),
    agreement: agreementOf(entries),
    problems: distinct(problems),
  };
}

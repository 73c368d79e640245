import { listOf, plural } from '../../../base/text.js';
import { distinct } from '../group.js';
import { lineageOf } from '../parent.js';
import type { Rule } from './rule.js';

export const amended: Rule = ({ amendments }) => {
  const standing = amendments.filter(({ retractedBy, retracts }) => retractedBy === null && !retracts);
  const stated = (wanted: string) => standing.filter(({ kind, text }) => kind === wanted && text !== undefined);
  const changing = standing.filter(({ trials }) => trials.length > 0).length;
  return [
    ...stated('caveat').map(({ text, author }) => `${text} (${author})`),
    ...stated('retract').map(({ text, reason, author }) => `Retracted: "${text}" ${reason} (${author})`),
    ...stated('withdraw').map(({ text, reason }) => `An earlier run, ${text}, was withdrawn: ${reason}`),
    changing > 0 && `${plural(changing, 'amendment')} changed these results after they were known.`,
  ];
};

export const regraded: Rule = ({ parent, trials, run }) => {
  if (!parent) return [];
  const lineage = lineageOf(parent);
  const roots = lineage.map(({ root }) => root).reverse();
  const paths = listOf(distinct(lineage.flatMap(({ changes }) => changes.map(({ path }) => path))));
  const changed = paths ? `After its results were known, ${paths} changed` : 'The study is unchanged';
  const moved = `${plural(parent.moved.length, 'trial')} came out differently${roots.length > 1 ? ` than in ${parent.root}` : ''}`;
  const unfinished = trials.filter(
    ({ outcome, checks }) => ['pending', 'fault'].includes(outcome) && Object.keys(checks).length === 0,
  );
  return [
    `This is a regrade of ${roots.join(', itself a regrade of ')}. ${changed}, and ${moved}.`,
    unfinished.length > 0 &&
      run.endedAt !== null &&
      run.stopped === null &&
      `No arm runs in a regrade. To finish ${plural(unfinished.length, 'trial')}, resume ${roots.at(-1)} and regrade it again.`,
  ];
};

import { describeItem } from '../../adapters/treatment.js';
import { distinct, groupBy } from '../../base/lists.js';
import { listOf, oneLine, plural } from '../../base/text.js';
import type { Delivery, Turn } from '../../receipts/data.js';
import type { Rule } from './evidence-caveats.js';

export const NOT_DELIVERED = 'not-delivered';

/**
 * What an attempt's turns say of its arm's treatment. The first turn that knows whether an item was loaded decides,
 * since by a later one the agent itself may have broken it.
 */
export function deliveredIn(turns: readonly Turn[]): Delivery[] {
  const entries = turns.flatMap(({ delivered }) => delivered ?? []);
  return [...groupBy(entries, describeItem).values()].flatMap((reports) => {
    const first = reports.find(({ loaded }) => loaded !== null) ?? reports[0];
    return first ? { ...first, used: reports.some(({ used }) => used) || first.used } : [];
  });
}

export const undelivered: Rule = ({ trials }) => {
  const flagged = trials.filter(({ flags }) => flags.includes(NOT_DELIVERED));
  return [...groupBy(flagged, ({ arm }) => arm)].map(([arm, own]) => {
    const missing = own.flatMap(({ delivered }) => delivered.filter(({ loaded }) => loaded === false));
    const what = listOf(distinct(missing.map(describeItem)));
    const why = oneLine(missing[0]?.detail ?? '', 300).replace(/[^.!?…]$/, '$&.');
    const they = own.length === 1 ? 'that trial' : 'those trials';
    return `In ${plural(own.length, 'trial')} of ${arm} the model did not get ${what}, so no comparison rests on ${they}. ${why}`.trim();
  });
};

import { dollars, listOf, percent, plural } from '../../base/text.js';
import { titleInProse } from '../results/arms.js';
import { comparisonOf } from '../results/comparisons.js';
import type { Findings } from '../results/schema.js';
import { countOf, MEASURE_NOUNS } from '../results/tallies.js';
import type { ChallengerResult, Decision } from './result.js';

/** So many challengers get a sentence each. The table has them all. */
const MOST_NAMED = 4;

export const pointsOf = (share: number): string => plural(Number((share * 100).toFixed(1)), 'point');

/** What the study declared, such as `no more than 10 points worse than terra, and lower in cost`. */
export function goalOf({ goal, margin, saves, baseline }: Pick<Decision, 'goal' | 'margin' | 'saves' | 'baseline'>) {
  const rate = goal === 'better' ? 'better' : `less than ${pointsOf(margin ?? 0)} worse`;
  return `${rate} than ${baseline}${saves ? `, and lower in ${MEASURE_NOUNS[saves]}` : ''}`;
}

function findingOf({ verdict, saving }: ChallengerResult, { goal, margin, saves }: Decision): string {
  const noun = MEASURE_NOUNS[saves ?? 'cost'];
  if (verdict === 'worse') return 'It is shown to be worse';
  if (saving === 'none') return `It is shown to save no ${noun}`;
  const within = `within your margin of ${pointsOf(margin ?? 0)}`;
  const rate = `It is ${verdict === 'open' ? 'not ' : ''}shown to be ${goal === 'better' ? 'better' : within}`;
  if (saving === null) return rate;
  if (saving === 'unknown') return `${rate}, and no saving can be shown, since a trial's usage is not fully known`;
  const joint = (saving === 'shown') === (verdict !== 'open') ? 'and' : 'but';
  return `${rate}, ${joint} its saving in ${noun} is ${saving === 'shown' ? 'shown' : 'not shown'}`;
}

function moreOf({ more }: Decision): string[] {
  if (!more) return [];
  const cost = more.cost === null ? 'at an unknown cost' : `for about ${dollars(more.cost)}`;
  if (more.planned) return [`The run has up to ${plural(more.cells, 'more cell')} to take, ${cost}.`];
  return [`About ${plural(more.cells, 'more cell')} would probably settle it, ${cost}.`];
}

/** What to do, and then how far to trust it. */
export function decisionAnswer(decision: Decision, { arms }: Findings): string {
  const { verdict, arm, baseline, saves } = decision;
  const title = (name: string) => (arms[name] ? titleInProse({ ...arms[name], name }) : name);
  const challengers = Object.entries(decision.challengers);
  if (!arms[baseline]) return `No decision: this run leaves out the baseline, ${baseline}.`;
  if (challengers.length === 0) return `No decision: this run has no challenger to ${title(baseline)}.`;

  const shown = verdict === 'adopt' ? challengers.filter(([name]) => name === arm) : challengers.slice(0, MOST_NAMED);
  const facts = shown.map(([name, result], index) => {
    const { cells, rate, baselineRate, ratio } = result;
    if (rate === null || baselineRate === null) return `No cell counts for both ${title(name)} and ${title(baseline)}.`;
    const other = index === 0 && verdict !== 'keep' ? title(baseline) : baseline;
    const used =
      ratio === null ? '' : `, at ${percent(Number(ratio.toPrecision(3)))} of the ${MEASURE_NOUNS[saves ?? 'cost']}`;
    const rates = `passed ${percent(rate)} against ${percent(baselineRate)} for ${other}`;
    const subject = verdict === 'adopt' ? 'it' : title(name);
    return `On ${plural(cells, 'cell')} ${subject} ${rates}${used}. ${findingOf(result, decision)}.`;
  });
  const lead = { adopt: `Switch to ${title(arm ?? '')}.`, keep: `Keep ${title(baseline)}.`, open: 'No decision yet.' };
  return [lead[verdict], ...facts, ...moreOf(decision)].join(' ');
}

export function decisionCaveats({ decision, stoppedEarly, trials, comparisons, parent }: Findings): (string | false)[] {
  if (!decision) return [];
  const { baseline, margin, stop, order } = decision;
  // With `stop: never` the decision still rests on the cells that the rule took.
  const contradicted = Object.entries(decision.challengers).flatMap(([name, { verdict }]) => {
    const pair = comparisonOf(comparisons, name, baseline);
    if (pair?.difference == null || verdict === 'open' || stop !== 'never') return [];
    const gap = pair.b === name ? pair.difference : -pair.difference;
    return (verdict === 'worse' ? gap >= 0 : gap <= -(margin ?? 0)) ? name : [];
  });
  const testedTwice = Object.entries(decision.challengers).flatMap(([name, { verdict }]) =>
    verdict === 'open' && comparisonOf(comparisons, name, baseline)?.verdict === 'different' ? name : [],
  );
  const seen = trials.filter(
    ({ arm, reusedFrom }) => reusedFrom && !parent && Object.hasOwn(decision.challengers, arm),
  );
  return [
    seen.length > 0 &&
      `The decision reuses ${plural(seen.length, 'trial')} of a challenger. If this study was changed or enlarged because of their results, an error is more likely than 5%.`,
    stoppedEarly &&
      `The run stopped early, so ${plural(countOf(trials, 'unneeded'), 'trial')} of ${trials.length} went unneeded. Its intervals allow for that, and it has no p-values. A gap that stops a run tends to look larger than it is.`,
    testedTwice.length > 0 &&
      `The comparisons find a difference between ${baseline} and ${listOf(testedTwice)}, but the declared rule gives no verdict. They are a second test of the same cells, and to act on either test makes an error more likely than 5%.`,
    contradicted.length > 0 &&
      `On all ${plural(order.length, 'cell')}, the pass rate of ${listOf(contradicted)} goes against the verdict that the first cells gave.`,
  ];
}

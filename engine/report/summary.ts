import { distinct } from '../base/lists.js';
import { listOf, plural } from '../base/text.js';
import { pointsOf } from '../scoring/decision/words.js';
import { armsOf, type NamedArm } from '../scoring/results/arms.js';
import { type ComparisonResult, comparisonOf } from '../scoring/results/comparisons.js';
import type { Results } from '../scoring/results/schema.js';
import { cellsNeeded } from '../scoring/statistics/power.js';
import { atLeast, money, points, range } from './format.js';
import { titleIn, titleOf } from './tables/arms.js';
import { leaderFirst } from './tables/comparisons.js';
import { isLive } from './tables/usage.js';

/* The opening of a report, for a reader who did not run the study: what to do, how sure, at what cost, and what next. */

interface Advice {
  /** Null if the study sets no arms against each other, or if the answer already opens with it. */
  headline: string | null;
  sure: string | null;
  next: string | null;
}

const NOT_EQUAL = 'That does not show that the arms are equal.';
/** So many arms have their cost in the opening. The usage table has them all. */
const MOST_PRICED = 4;

function moreCells({ run: { omitted } }: Results): string {
  const first = omitted.cells.length > 0 ? 'Add the cells that --cell left out' : 'Add cells with "fairtrial mine"';
  return `${first}, and run again with --reuse, which pays only for the new trials.`;
}

const readFailures = (results: Results, arm: string): string =>
  (results.arms[arm]?.failed ?? 0) > 0
    ? `Read the failures of ${arm}, to see whether you can live with them.`
    : `Read a few solutions of ${arm}, since a pass shows only what the tests cover.`;

function declaredAdvice(results: Results, { verdict, arm, more }: NonNullable<Results['decision']>): Advice {
  if (verdict === 'open') {
    const sure = `Not sure. The results so far could still be chance. ${NOT_EQUAL}`;
    return {
      headline: null,
      sure,
      next: more ? moreCells(results) : 'More cells would not help. See the limits below.',
    };
  }
  const sure =
    "The study's own rule settled it. That rule gives a wrong verdict of this kind in at most 1 study of 20.";
  return { headline: null, sure, next: readFailures(results, arm ?? '') };
}

function leadOf({ a, b, difference, interval, cells }: ComparisonResult): string {
  const likely = interval ? ` (95% interval ${range(interval, points)})` : '';
  return `On ${plural(cells, 'cell')}, ${b} leads ${a} by ${pointsOf(difference ?? 0)}${likely}`;
}

function comparedAdvice(results: Results, ranked: NamedArm[]): Advice {
  const [leader, runnerUp] = ranked;
  if (!leader || !runnerUp) return { headline: null, sure: null, next: null };
  const against = ({ name }: NamedArm) => comparisonOf(results.comparisons, leader.name, name);
  const unbeaten = ranked.slice(1).filter((arm) => against(arm)?.better !== leader.name);
  const closest = against(unbeaten[0] ?? runnerUp);
  const lead = closest?.difference ? leadOf(leaderFirst(closest)) : null;
  if (unbeaten.length === 0) {
    return {
      headline: `${titleOf(leader)} passes the most tasks.`,
      sure: `Sure. ${lead}, which is more than chance explains.`,
      next: readFailures(results, leader.name),
    };
  }
  return {
    headline: 'No arm is shown to be the best.',
    sure: `Not sure. ${lead ? `${lead}, which could be chance.` : 'No arm is ahead of all others.'} ${NOT_EQUAL}`,
    next: `${moreCells(results)} To learn whether a cheaper arm is good enough, add a "decide" block to the study.`,
  };
}

function scoredAdvice({ trials }: Results): Advice {
  const cells = distinct(trials.map(({ cell }) => cell)).length;
  const sure = `The points describe these runs alone. With ${plural(cells, 'cell')}, a gap between arms could be chance.`;
  const next = 'Read where each arm lost points, to see which losses matter for your work.';
  return { headline: null, sure: cells > 0 && cells < cellsNeeded(1) ? sure : null, next: cells > 0 ? next : null };
}

function adviceOf(results: Results): Advice {
  const { status, decision, trials, scoring } = results;
  if (status === 'withdrawn') return { headline: 'Do not rely on this run.', sure: null, next: null };
  if (status === 'incomplete') {
    const next = results.parent ? null : 'Finish it with "fairtrial resume".';
    return { headline: 'This run is not finished.', sure: null, next };
  }
  if (decision && trials.length > 0) return declaredAdvice(results, decision);
  if (scoring?.scoredOnly) return scoredAdvice(results);
  const contestants = armsOf(results).filter(({ kind, rate }) => kind !== 'control' && rate !== null);
  return comparedAdvice(
    results,
    contestants.sort((a, b) => (b.rate ?? 0) - (a.rate ?? 0)),
  );
}

function costOf(results: Results): string | null {
  const arms = armsOf(results).filter((arm) => isLive(arm) && arm.ledger.attempts > 0);
  if (arms.length === 0) return null;
  if (arms.every(({ mean }) => mean.cost === null)) return 'Unknown. No arm has a reported cost or a price.';
  const { cost, costKnown } = results.run.spent;
  const each = arms.map(
    (arm) => `${atLeast(money(arm.mean.cost), arm.mean.partial.includes('cost'))} with ${arm.name}`,
  );
  const run = cost === null ? '' : ` This run cost ${atLeast(money(cost), !costKnown)}.`;
  return `The mean cost of a trial is ${listOf(each, MOST_PRICED)}.${run}`;
}

/** What a reader should see before trusting the answer. `section` is where the report lists it. */
function warningsOf(results: Results): { text: string; section: string }[] {
  const { trials, cells } = results;
  const inArms = (chosen: Results['trials']) => listOf(distinct(chosen.map(({ arm }) => titleIn(results, arm))));
  const claimed = trials.filter(({ flags }) => flags.includes('false-claim'));
  const withdrawn = trials.filter(({ outcome }) => outcome === 'withdrawn');
  const weak = cells.filter(({ concerns }) => concerns.some(({ kind }) => kind !== 'not-measured')).map(({ id }) => id);
  return [
    claimed.length > 0 && {
      text: `In ${plural(claimed.length, 'trial')} of ${inArms(claimed)}, the agent made a false claim about whether its checks passed.`,
      section: 'flags',
    },
    withdrawn.length > 0 && {
      text: `The results leave out ${plural(withdrawn.length, 'withdrawn trial')} of ${inArms(withdrawn)}.`,
      section: 'faults',
    },
    weak.length > 0 && {
      text: `The tests or the prompt of ${plural(weak.length, 'cell')} may be weak or unfair: ${listOf(weak, 3)}.`,
      section: 'quality',
    },
  ].filter((warning) => warning !== false);
}

export function summaryOf(results: Results) {
  const { headline, sure, next } = adviceOf(results);
  const facts = [
    ['How sure', sure],
    ['Cost', costOf(results)],
    ['Next step', next],
  ].flatMap(([label, text]) => (text ? { label, text } : []));
  // A decision's answer opens with what to do.
  const opening =
    results.decision && /^(?:Switch to .*?|Keep .*?|No decision yet)\.(?= On | No cell )/.exec(results.answer);
  const isOpening = headline === null && opening;
  return {
    headline: isOpening ? opening[0] : headline,
    details: isOpening ? results.answer.slice(opening[0].length + 1) : results.answer,
    hasOwnHeadline: headline !== null,
    facts,
    warnings: warningsOf(results),
  };
}

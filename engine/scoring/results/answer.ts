import { listOf, percent, plural } from '../../base/text.js';
import { decisionAnswer } from '../decision/words.js';
import { TIE } from '../statistics/compare.js';
import { whyWithdrawn, withdrawsTheRun } from './amendments.js';
import { type ArmResult, armsOf, labelOf, type NamedArm, titleInProse } from './arms.js';
import { comparisonOf } from './comparisons.js';
import type { Findings } from './schema.js';
import { countOf } from './tallies.js';

type RatedArm = NamedArm & { rate: number };

/** The decision, or else one sentence that calls an arm better only where a comparison's verdict does. */
export function answerOf(findings: Findings): string {
  const withdrawal = findings.amendments.find((one) => withdrawsTheRun(one) && !one.retractedBy);
  if (withdrawal) return `This run was ${whyWithdrawn(withdrawal)}`;
  if (findings.decision && findings.trials.length > 0) return decisionAnswer(findings.decision, findings);
  const scores = scoreAnswer(findings);
  return findings.scoring?.scoredOnly && scores ? scores : [rateAnswer(findings), scores].filter(Boolean).join(' ');
}

/** It only ranks the scores. The comparisons say which gaps are more than chance. */
function scoreAnswer({ arms, scoring, status }: Findings): string | null {
  const scored = armsOf({ arms }).flatMap((arm) => (arm.score ? { ...arm, score: arm.score } : []));
  const contestants = scored.filter(({ kind }) => kind !== 'control');
  if (!scoring || contestants.length === 0) return null;
  // Whole points will do, unless they make two scores look equal, or one look perfect.
  const figures = [scoring.total, ...contestants.flatMap(({ score }) => score.range)];
  const apart = (digits: number) => new Set(figures.map((figure) => figure.toFixed(digits))).size;
  const shown = (points: number) => Number(points.toFixed(scoring.total >= 100 && apart(0) >= apart(1) ? 0 : 1));
  const clauses = contestants
    .sort((a, b) => b.score.range[0] - a.score.range[0])
    .map(({ score: { total, range, estimated }, ...arm }) => {
      const points = total === null ? `between ${range.map(shown).join(' and ')}` : shown(total);
      return `${titleInProse(arm)} scored ${points}${estimated ? ' (in part an estimate)' : ''}`;
    });
  return `${status === 'incomplete' ? 'So far, of' : 'Of'} ${scoring.total} possible points, ${listOf(clauses)}.`;
}

function rateAnswer(findings: Findings): string {
  const { cells, trials } = findings;
  if (findings.run.mode === 'admit') return admissionAnswer(findings);
  if (cells.every((cell) => cell.admitted === false)) return 'No cell was admitted, so nothing was measured.';

  const arms = armsOf(findings);
  const rated = arms.filter((arm): arm is RatedArm => arm.rate !== null);
  const contestants = arms.filter((arm) => arm.kind !== 'control');
  const ranked = rated.filter((arm) => arm.kind !== 'control').sort((a, b) => b.rate - a.rate);
  const [leader] = ranked;
  if (!leader) {
    const scored = countOf(trials, 'scored');
    if (scored > 0) return `This study has no pass or fail; it scored ${plural(scored, 'trial')}.`;
    if (contestants.length > 0 || rated.length === 0) return 'There is no answer yet: no agent has a graded trial.';
    return `Only controls ran: ${listOf(rated.map((arm) => `${arm.name} passed ${passesOf(arm)}`))}.`;
  }
  const sentence = ranked.length === 1 ? singleAnswer(leader) : comparedAnswer(leader, ranked, findings);
  return findings.status === 'incomplete' ? `So far, ${sentence}.` : `${sentence.replace(/^the /, 'The ')}.`;
}

function admissionAnswer({ cells }: Findings): string {
  const admitted = cells.filter((cell) => cell.admitted).length;
  const waiting = cells.filter((cell) => cell.admitted === null).length;
  const rest = waiting > 0 ? `, with ${waiting} not yet judged` : '';
  return `The gates admitted ${admitted} of ${plural(cells.length, 'cell')}${rest}.`;
}

const passesOf = (arm: ArmResult) => `${arm.passed} of ${plural(arm.passed + arm.failed, 'trial')}`;

function singleAnswer(arm: RatedArm): string {
  const interval = arm.interval?.map(percent).join(' to ');
  const rate = `a rate of ${percent(arm.rate)} (95% interval ${interval})`;
  return `${titleInProse(arm)} passed ${passesOf(arm)} on ${plural(arm.scoredCells, 'cell')}, ${rate}`;
}

function comparedAnswer(leader: RatedArm, ranked: RatedArm[], { comparisons }: Findings): string {
  const beats = (winner: RatedArm, loser: RatedArm) =>
    comparisonOf(comparisons, winner.name, loser.name)?.better === winner.name;
  const withRates = (arms: RatedArm[]) =>
    listOf(
      arms.map((arm) => `${arm.name} (${[labelOf(arm) ?? [], percent(arm.rate)].flat().join(', ')})`),
      3,
    );
  const top = ranked.filter((arm) => leader.rate - arm.rate < TIE);
  const rest = ranked.slice(top.length);
  const beaten = rest.filter((arm) => top.every((winner) => beats(winner, arm)));
  const unsettled = rest.filter((arm) => !beaten.includes(arm));

  const names = listOf(top.map(titleInProse), 3);
  const rate = `${percent(leader.rate)} on ${plural(leader.scoredCells, 'cell')}`;
  if (rest.length === 0) return `${names} have the same pass rate, ${percent(leader.rate)}, so no difference is shown`;

  const lead =
    top.length === 1
      ? `${names} has the highest pass rate, ${rate}`
      : `${names} share the highest pass rate, ${percent(leader.rate)}`;
  const verb = top.length === 1 ? 'is' : 'are';
  const clauses = [lead];
  if (beaten.length > 0) clauses.push(`and ${verb} better than ${withRates(beaten)}`);
  if (unsettled.length > 0) clauses.push(`but the lead over ${withRates(unsettled)} is inconclusive`);
  return clauses.join(', ');
}

import { type Static, Type } from '@sinclair/typebox';
import { Closed, MapOf, Nullable, OneOf } from '../../base/shape.js';
import { type RunState, type TrialId, trialKey } from '../../receipts/state.js';
import type { Decide, Spec } from '../../spec/types.js';
import { Amount, amount, Count, count, Text, texts } from '../results/fields.js';
import { MEASURES, type Measure } from '../results/tallies.js';
import type { TrialResult } from '../results/trial-schema.js';
import { type Pair, ratioOf } from '../statistics/amounts.js';
import { cellsToShow } from '../statistics/power.js';
import { mean, sum, sumOfAll } from '../statistics/rates.js';
import { EACH_SIDE, levelOf } from '../statistics/sequential.js';
import { amountsOn, gapOn, ratesOn } from './cells.js';
import { type Challenger, Decider } from './decider.js';

const ChallengerResult = Closed({
  verdict: OneOf(['better', 'no-worse', 'worse', 'open'], { description: 'On the pass rate.' }),
  cells: count('How many cells of `order` it took. Its other figures are from those.'),
  saving: Nullable(OneOf(['shown', 'none', 'unknown', 'open']), { description: 'Null without `saves`.' }),
  rate: Amount,
  baselineRate: Amount,
  ratio: amount("Its total over the baseline's, of what it must save, or else of cost."),
});
export type ChallengerResult = Static<typeof ChallengerResult>;

export const Decision = Closed({
  verdict: OneOf(['adopt', 'keep', 'open']),
  arm: Nullable(Text, { description: 'The one to use. Null while open.' }),
  cells: count('How many it rests on.'),
  challengers: MapOf(ChallengerResult),
  more: Nullable(
    Closed({
      cells: Count,
      cost: Amount,
      planned: Type.Boolean({ description: 'They are cells of this run that have yet to be taken.' }),
    }),
    { description: 'About what would settle an open decision. Null if it is not open, or if cells would not help.' },
  ),
  baseline: Text,
  goal: OneOf(['better', 'no-worse']),
  margin: amount('A fraction. Null for `better`.'),
  saves: Nullable(OneOf(['cost', 'tokens', 'seconds'])),
  stop: OneOf(['early', 'never']),
  seed: Count,
  order: texts('The planned cells, in the order in which they are taken.'),
});
export type Decision = Static<typeof Decision>;

/** The decision as the receipts stand. A fault is final once the run has ended, or its tries are used up. */
export function deciderOf(spec: Spec, state: RunState): Decider | null {
  if (!spec.decide || state.started?.mode !== 'run') return null;
  const isFinal = (id: TrialId) => {
    const attempts = state.trials.get(trialKey(id))?.attempts ?? [];
    const tries = attempts.filter(({ verdict }) => verdict?.reason !== 'interrupted').map(({ gradings }) => gradings);
    return state.ended?.stopped === null || sum(tries) >= spec.limits.attempts;
  };
  return new Decider(spec, spec.decide, state, isFinal).advance();
}

/** A trial that ran to its end before the stop keeps its outcome. */
export function withEarlyStop(trial: TrialResult, decider: Decider | null): TrialResult {
  if (!decider || decider.needs(trial) || (trial.outcome !== 'pending' && trial.outcome !== 'fault')) return trial;
  const detail = trial.dir === null ? null : 'It had begun, and the decision no longer needs it.';
  return { ...trial, outcome: 'unneeded', reason: null, detail };
}

function pairsOf({ cells }: Challenger, measure: Measure): Pair[] | null {
  const amounts = cells.map((cell) => amountsOn(cell, measure));
  return amounts.includes('unknown') ? null : amounts.filter((pair) => pair !== null && pair !== 'unknown');
}

function challengerResult(challenger: Challenger, { saves }: Decide): ChallengerResult {
  const rates = challenger.cells.map(ratesOn).filter((pair) => pair !== null);
  return {
    verdict: challenger.verdict,
    cells: challenger.cells.length,
    saving: challenger.saving,
    rate: mean(rates.map(([, own]) => own)),
    baselineRate: mean(rates.map(([baseline]) => baseline)),
    ratio: ratioOf(pairsOf(challenger, saves ?? 'cost') ?? []),
  };
}

export function decisionOf(decider: Decider): Decision {
  const { decide, challengers, order } = decider;
  const results = new Map(challengers.map((one) => [one.name, challengerResult(one, decide)]));
  // Of several that qualify: the largest saving, or else the largest lead.
  const merit = ({ name }: Challenger) => {
    const { ratio, rate, baselineRate } = results.get(name) as ChallengerResult;
    return decide.saves ? -(ratio ?? 1) : (rate ?? 0) - (baselineRate ?? 0);
  };
  const [best] = challengers.filter(({ isAccepted }) => isAccepted).sort((a, b) => merit(b) - merit(a));
  const isKept = challengers.length > 0 && challengers.every(({ isRejected }) => isRejected);
  return {
    verdict: best ? 'adopt' : isKept ? 'keep' : 'open',
    arm: best?.name ?? (isKept ? decide.baseline : null),
    cells: Math.max(0, ...challengers.map(({ cells }) => cells.length)),
    challengers: Object.fromEntries(results),
    more: best ? null : whatWouldSettle(decider),
    ...decide,
    order,
  };
}

/** A smaller gap than this is not worth a study, and an estimate for it would be absurdly large. */
const SMALLEST_GAP = 0.05;

/** The size of study that would probably settle a challenger if its results so far are typical, and in which way. */
function outlookOf(challenger: Challenger, { rule, decide }: Decider): { cells: number; accepts: boolean } {
  const margin = rule.margin ?? 0;
  const eachSide = EACH_SIDE / rule.challengers;
  const show = (values: number[], level: number, least = SMALLEST_GAP) =>
    cellsToShow(values, Math.max(least, mean(values) ?? 0), level);
  const gaps = challenger.cells.map(gapOn);
  const ahead = gaps.map(([low]) => low + margin);
  const behind = gaps.map(([, high]) => -high);
  const isBehind = (mean(behind) ?? 0) > margin;
  const toReject = isBehind ? [show(behind, eachSide)] : [];
  const least = Math.min(SMALLEST_GAP, margin || 1);
  const toAccept = [challenger.verdict === 'open' ? show(ahead, levelOf(rule), least) : 0];

  const pairs = decide.saves && challenger.saving === 'open' ? pairsOf(challenger, decide.saves) : null;
  if (pairs) {
    const size = mean(pairs.map(([a, b]) => Math.max(a, b))) || 1;
    const saved = pairs.map(([a, b]) => (a - b) / size);
    // The boundary for a mean without limits is about that of a test at a tenth of the level.
    const cells = cellsToShow(saved, Math.max(SMALLEST_GAP, Math.abs(mean(saved) ?? 0)), eachSide / 10);
    (sum(saved) > 0 ? toAccept : toReject).push(cells);
  }
  return toReject.length > 0
    ? { cells: Math.min(...toReject), accepts: false }
    : { cells: Math.max(...toAccept), accepts: true };
}

function whatWouldSettle(decider: Decider): Decision['more'] {
  const open = decider.challengers.filter(({ isSettled }) => !isSettled);
  if (open.length === 0) return null;
  const taken = Math.min(...open.map(({ cells }) => cells.length));
  const perCell = costPerCell(open);
  const costOf = (cells: number) => (perCell === null ? null : perCell * cells);
  const left = decider.order.length - taken;
  if (left > 0) return { cells: left, cost: costOf(left), planned: true };
  if (!open.some(({ cells }) => cells.some((cell) => ratesOn(cell) !== null))) return null;

  // One accepted challenger decides, but to keep the baseline every one must be turned down.
  const outlooks = open.map((challenger) => ({ ...outlookOf(challenger, decider), saving: challenger.saving }));
  const accepting = outlooks.filter(({ accepts, saving }) => accepts && saving !== 'unknown').map(({ cells }) => cells);
  if (accepting.length === 0 && outlooks.some(({ accepts }) => accepts)) return null;
  const size = accepting.length > 0 ? Math.min(...accepting) : Math.max(...outlooks.map(({ cells }) => cells));
  const cells = Number(Math.max(size - taken, Math.ceil(taken / 4)).toPrecision(2));
  return { cells, cost: costOf(cells), planned: false };
}

/** What one more cell would cost for the baseline and these challengers. Null if an arm has no known cost. */
function costPerCell(open: Challenger[]): number | null {
  const arms = [open[0]?.cells.map(([baseline]) => baseline), ...open.map(({ cells }) => cells.map(([, own]) => own))];
  const costs = arms.map((cells = []) => {
    const known = cells.flat().flatMap((trial) => (trial.outcome === 'fault' ? [] : (MEASURES.cost(trial) ?? [])));
    return known.length === 0 ? null : (sum(known) / known.length) * (cells[0]?.length ?? 1);
  });
  return sumOfAll(costs);
}

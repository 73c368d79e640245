import { distinct, when } from '../../base/lists.js';
import { type Claim, isFalseClaim, resultOf } from '../../receipts/claims.js';
import type { Metrics } from '../../receipts/data.js';
import { inForce } from '../../receipts/judgement.js';
import type { TrialState } from '../../receipts/state.js';
import type { Account } from '../../spec/schema/account.js';
import { accountOf, criteriaOf, IDLE_SECONDS } from '../../spec/scoring.js';
import type { Sheets } from '../../spec/sheets/types.js';
import type { Spec } from '../../spec/types.js';
import { conformanceOf } from '../framework/conformance.js';
import type { Award } from '../framework/criteria.js';
import { itemsIn, MarkBook } from '../framework/marks.js';
import type { TimeUse } from '../framework/schema.js';
import { scoreOf } from '../framework/score.js';
import { measureTime } from '../framework/time.js';
import { isFinished, MEASURES } from './tallies.js';
import type { TrialResult } from './trial-schema.js';

/** Adds to a finished trial its time, what a recorded arm's account says, and its score. */
export function withScore(trial: TrialResult, state: TrialState | undefined, spec: Spec, sheets: Sheets): TrialResult {
  const [arm, last] = [spec.arms[trial.arm], state?.attempts.at(-1)];
  if (!arm || !last || !isFinished(trial)) return trial;
  const account = accountOf(arm, trial.cell);
  const amendments = inForce(state);
  const criteria = criteriaOf(spec);

  const { activeTime, stallTime, ...time } = measureTime({
    commits: last.captured?.commits.map(({ at }) => at) ?? [],
    journal: [
      ...(sheets.journals[account.journal?.file ?? ''] ?? []),
      ...trial.journal.flatMap(({ to, ...entry }) => (to === null ? [] : { ...entry, to })),
    ],
    attributed: amendments.flatMap(({ gap, reason }) => (gap ? { ...gap, note: reason } : [])),
    clock: trial.seconds,
    idle: spec.scoring?.idle ?? IDLE_SECONDS,
  });
  const { stated, estimates } = statedIn(account);
  // A patch does not say how many commits it took.
  const uncounted = (account.patch || arm.agent === 'oracle') && { commits: null };
  const metrics = { ...trial.metrics, ...uncounted, activeTime, stallTime, ...stated };
  if ('activeTime' in stated) time.source = stated.activeTime === null ? null : 'stated';

  const about = distinct(criteria.flatMap(({ claim }) => claim ?? []));
  const claims = account.claim ? [statedClaim(account.claim, about, trial)] : trial.claims;
  const book = new MarkBook(spec, sheets, trial, last.markings);
  const checklists = criteria.flatMap(({ id, checklist }) =>
    checklist
      ? conformanceOf(id, itemsIn(sheets, checklist, trial.cell), book, Boolean(spec.scoring?.judges.adjudicator))
      : [],
  );
  const awards = new Map<string, Award>(Object.entries(account.awards ?? {}));
  for (const { award, reason } of amendments) if (award) awards.set(award.criterion, { ...award, reason });

  const score = spec.scoring
    ? scoreOf(criteria, {
        checks: trial.checkDetails,
        claim: claims.at(-1)?.claimed ?? null,
        metrics: { ...measuresOf(trial), ...metrics },
        remarks: remarksOf(time, metrics, stated),
        changedNothing: last.captured?.empty ?? false,
        ...{ estimates, awards, checklists },
      })
    : null;
  const misclaimed =
    claims.some(isFalseClaim) || criteria.some(({ id, claim }) => claim && score?.criteria[id]?.points === 0);
  // With no pass or fail, no `reason` tells of these.
  const isScored = trial.outcome === 'scored';
  const flags = [
    ...when(misclaimed, 'false-claim'),
    ...when(isScored && last.worked?.ending.status === 'fail', 'cut-short'),
    ...when(isScored && Boolean(last.captured?.unappliable), 'unappliable'),
  ];
  return {
    ...trial,
    detail: trial.detail ?? last.captured?.unappliable ?? null,
    flags: distinct([...trial.flags, ...flags]),
    ...{ claims, metrics, estimates, checklists, score },
    unfilled: Object.keys(stated).filter((name) => stated[name] === null),
    time: spec.scoring || time.gaps.length > 0 ? time : null,
  };
}

function remarksOf({ gaps }: TimeUse, metrics: Metrics, stated: Metrics): Map<string, string> {
  const remarks = new Map<string, string>();
  for (const name of ['activeTime', 'stallTime'])
    if (metrics[name] === null) remarks.set(name, 'It has no two commits close enough to measure time between.');
  if (gaps.some(({ owner }) => owner === null)) remarks.set('stallTime', 'A gap between commits is unattributed.');
  for (const [name, value] of Object.entries(stated))
    remarks.set(name, value === null ? 'The study leaves it unfilled.' : 'The study states this value.');
  return remarks;
}

function statedIn({ metrics = {} }: Account): { stated: Metrics; estimates: string[] } {
  const entries = Object.entries(metrics).map(([name, given]) =>
    typeof given === 'object' && given !== null ? { name, ...given } : { name, value: given, estimate: false },
  );
  return {
    stated: Object.fromEntries(entries.map(({ name, value }) => [name, value])),
    estimates: entries.filter(({ estimate }) => estimate).map(({ name }) => name),
  };
}

/** A recorded claim is about the checks of the `claim` criteria, or else `acceptance`, or else all. It has no turn. */
function statedClaim(claimed: Claim['claimed'], about: string[], { checkDetails }: TrialResult): Claim {
  const names = about.length > 0 ? about : checkDetails.acceptance ? ['acceptance'] : Object.keys(checkDetails);
  return { turn: 0, claimed, check: names.join(', '), actual: names.length > 0 ? resultOf(names, checkDetails) : null };
}

/** What else a criterion may name as its metric. A lower bound is not a value. */
export const measuresOf = (trial: TrialResult): Metrics => ({
  seconds: trial.seconds,
  turns: trial.seconds === null ? null : trial.turns,
  tokens: MEASURES.tokens(trial),
  cost: MEASURES.cost(trial),
});

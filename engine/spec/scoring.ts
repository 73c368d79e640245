import type { Path } from './finding.js';
import type { AuthoredScoring, Criterion } from './schema/scoring.js';
import type { Arm, Recording, Scoring, Spec } from './types.js';

export const CRITERION_KINDS = ['checklist', 'check', 'claim', 'metric', 'judged'] as const;
export type JudgeRole = 'scorer' | 'adjudicator';
export const JUDGE_ROLES: JudgeRole[] = ['scorer', 'adjudicator'];
export const IDLE_SECONDS = 45 * 60;

/** The metrics that the engine measures in every trial. */
export const ENGINE_METRICS = [
  'activeTime',
  'stallTime',
  'commits',
  'nudges',
  'sendBacks',
  'steers',
  'seconds',
  'turns',
];

export type PlacedCriterion = Criterion & { id: string; category: string };

export function resolveScoring({ total, idle, categories, hide, judges }: AuthoredScoring): Scoring {
  const { scorer = null, adjudicator = null, slice = 40 } = judges ?? {};
  return {
    total: total ?? 100,
    idle: idle ?? IDLE_SECONDS,
    categories: categories ?? {},
    hide: hide ?? [],
    judges: { scorer, adjudicator, slice },
  };
}

export const criteriaOf = ({ scoring }: Pick<Spec, 'scoring'>): PlacedCriterion[] =>
  Object.entries(scoring?.categories ?? {}).flatMap(([category, criteria]) =>
    Object.entries(criteria).map(([id, criterion]) => ({ ...criterion, id, category })),
  );

export const criterionPath = ({ category, id }: PlacedCriterion): Path => ['scoring', 'categories', category, id];

/** An arm's account of its work on a cell. What it says of that cell wins over what it says of all. */
export const accountOf = (arm: Arm, cell: string): Recording => ({
  ...arm,
  ...(arm.cells && Object.hasOwn(arm.cells, cell) ? arm.cells[cell] : {}),
});

/** Each account where it was written. */
export const writtenAccounts = ({ arms }: Spec): { account: Recording; path: Path }[] =>
  Object.entries(arms).flatMap(([name, arm]) => [
    { account: arm, path: ['arms', name] },
    ...Object.entries(arm.cells ?? {}).map(([id, account]) => ({ account, path: ['arms', name, 'cells', id] })),
  ]);

/** The study has points, and no pass or fail. */
export const isScoredOnly = ({ scoring, cells }: Spec): boolean =>
  scoring !== null && cells.every(({ checks }) => !checks.acceptance);

export const hasSheets = (spec: Spec): boolean =>
  criteriaOf(spec).some(({ checklist }) => checklist) ||
  writtenAccounts(spec).some(({ account }) => account.marks ?? account.journal);

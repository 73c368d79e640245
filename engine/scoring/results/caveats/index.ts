import type { Findings } from '../schema.js';
import { workerMismatch } from '../workers.js';
import { brokenControls, manyDifferences, notLiveModels, retried, steered, withoutResult } from './arms.js';
import { amended, regraded } from './corrections.js';
import { cellCaveats, leftOut, manifestChanged, suspect, tooFewCells } from './evidence.js';
import { type Rule, said } from './rule.js';
import { changedMidRun, incomplete, partOfTheStudy, reused, uncapped } from './run.js';
import { marked, scored } from './scores.js';

/** The gravest first. */
const RULES: Rule[] = [
  ({ isolation }) => isolation.caveats,
  incomplete,
  withoutResult,
  amended,
  regraded,
  brokenControls,
  suspect,
  steered,
  notLiveModels,
  scored,
  marked,
  tooFewCells,
  leftOut,
  changedMidRun,
  ({ run }) => workerMismatch(run.workers, run.sittings),
  reused,
  manyDifferences,
  retried,
  uncapped,
  manifestChanged,
  cellCaveats,
  partOfTheStudy,
];

export const caveatsOf = (findings: Findings): string[] => RULES.flatMap((rule) => said(rule(findings)));

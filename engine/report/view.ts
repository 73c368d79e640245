import { listOf, plural } from '../base/text.js';
import { verdictsOf } from '../scoring/results/amendments.js';
import { armsOf } from '../scoring/results/arms.js';
import { said, uncountedTests } from '../scoring/results/evidence-caveats.js';
import { lineageOf } from '../scoring/results/parent.js';
import type { Results } from '../scoring/results/schema.js';
import { IDLE_SECONDS } from '../spec/scoring.js';
import { duration, moment } from './format.js';
import { summaryOf } from './summary.js';
import { link } from './table.js';
import { amendmentsTable, movedTable, studyChangesTable } from './tables/amendments.js';
import { deliveryTable, differencesTable, hasTrialsOutside, ratesTable, settingsTable } from './tables/arms.js';
import {
  admittedTable,
  cellCaveatsTable,
  concernsTable,
  coverageTable,
  rejectedTable,
  survivorsOf,
} from './tables/cells.js';
import { conformanceTable, exclusionsTable, reRulingsTable, shortfallsTable } from './tables/checklists.js';
import { amountsTable, comparisonsTable, tagsTable } from './tables/comparisons.js';
import { decisionTable, goalIn } from './tables/decision.js';
import { identityTable, isolationSummary, reachesTable, timelineTable } from './tables/isolation.js';
import { jobsTable, workersTable } from './tables/jobs.js';
import {
  collectedTables,
  gapsTable,
  gateMetricsTable,
  metricMeansTable,
  metricsTable,
  timeTable,
} from './tables/measures.js';
import { pinsTable, runCommand, startsTable } from './tables/run.js';
import { criteriaTable, scoresTable } from './tables/scores.js';
import { interventionsTable, reviewersOf, roundsTable, waitsTable } from './tables/supervision.js';
import { captureNotesTable, failuresTable, faultsTable, flagsTable, gridTable } from './tables/trials.js';
import {
  budgetTable,
  footprintTable,
  ledgerTable,
  meansTable,
  oversightTable,
  pricesTable,
  splitTable,
  unmeasuredTable,
} from './tables/usage.js';

/** `14 of 18 cells admitted, 5 arms, 1 repeat, 70 trials`. */
export function scopeOf({ cells, arms, trials, run }: Results): string {
  const admitted = `${cells.filter((cell) => cell.admitted).length} of ${plural(cells.length, 'cell')} admitted`;
  if (trials.length === 0) return admitted;
  const design = [plural(Object.keys(arms).length, 'arm'), plural(run.repeats, 'repeat')];
  return [admitted, ...design, plural(trials.length, 'trial')].join(', ');
}

/** Whether the framework was fixed before any of the work that it scores was seen. */
function wasSealedFirst({ parent, run }: Results): boolean {
  const lineage = lineageOf(parent);
  return (
    run.reused.every((earlier) => lineage.some((ancestor) => ancestor.run === earlier.run)) &&
    lineage.every(({ changes }) => changes.every(({ path }) => !path.startsWith('scoring')))
  );
}

/** What a report's template sees: raw text, and tables that are null when they have nothing to say. */
export function viewOf(results: Results) {
  const { run, isolation } = results;
  const recordedArms = armsOf(results).flatMap(({ name, kind }) => (kind === 'recorded' ? name : []));
  const survivors = survivorsOf(results);
  const tables = {
    scores: scoresTable(results),
    criteria: criteriaTable(results),
    conformance: conformanceTable(results),
    shortfalls: shortfallsTable(results),
    exclusions: exclusionsTable(results),
    reRulings: reRulingsTable(results),
    time: timeTable(results),
    gaps: gapsTable(results),
    metrics: metricsTable(results),
    metricMeans: results.trials.length > Object.keys(results.arms).length ? metricMeansTable(results) : null,
    gateMetrics: gateMetricsTable(results),
    amendments: amendmentsTable(results),
    studyChanges: studyChangesTable(results),
    moved: movedTable(results),
    rates: ratesTable(results),
    grid: gridTable(results),
    decision: decisionTable(results),
    comparisons: comparisonsTable(results),
    amounts: amountsTable(results),
    tags: tagsTable(results),
    failures: failuresTable(results),
    jobs: jobsTable(results),
    workers: workersTable(results),
    interventions: interventionsTable(results),
    waits: waitsTable(results),
    rounds: roundsTable(results),
    means: meansTable(results),
    ledger: ledgerTable(results),
    models: splitTable(results, 'Model'),
    roles: splitTable(results, 'Role'),
    oversight: oversightTable(results),
    prices: pricesTable(results),
    footprints: footprintTable(results),
    budget: run.mode === 'run' ? budgetTable(results) : null,
    admitted: admittedTable(results),
    coverage: coverageTable(results),
    rejected: rejectedTable(results),
    concerns: concernsTable(results),
    cellCaveats: cellCaveatsTable(results),
    reaches: reachesTable(results),
    timeline: timelineTable(results),
    identity: identityTable(results),
    faults: faultsTable(results),
    flags: flagsTable(results),
    captureNotes: captureNotesTable(results),
    unmeasured: unmeasuredTable(results),
    settings: settingsTable(results),
    delivery: deliveryTable(results),
    differences: differencesTable(results),
    pins: pinsTable(results),
    starts: startsTable(results),
  };
  const isolationSentences = isolationSummary(results);
  const testCaveats = said(uncountedTests(results));
  return {
    name: results.study.name,
    digest: results.study.digest,
    question: results.question,
    answer: results.answer,
    goal: goalIn(results),
    stoppedEarly: results.stoppedEarly,
    isolationCaveats: isolation.caveats,
    testCaveats,
    caveats: results.caveats.filter((caveat) => ![...isolation.caveats, ...testCaveats].includes(caveat)),
    status: results.status,
    incomplete: results.status === 'incomplete',
    scope: scopeOf(results),
    started: moment(run.startedAt),
    ended: run.endedAt && moment(run.endedAt),
    repeats: run.repeats > 1 ? String(run.repeats) : null,
    hasBounds: armsOf(results).some(hasTrialsOutside),
    hasAdmission: Boolean(tables.admitted ?? tables.rejected),
    hasQuality: Boolean(tables.concerns ?? results.soundCells) || survivors.shown.length > 0,
    soundCells: results.soundCells?.answer ?? null,
    survivors,
    hasTolerated: results.cells.some(({ admitted, tolerated }) => admitted && tolerated.length > 0),
    reviewers: reviewersOf(results),
    isolation: isolationSentences,
    hasIsolation: isolationSentences.length > 0 || tables.reaches !== null,
    baseOnly: isolation.history === 'base-only',
    vary: results.vary?.join(', ') ?? null,
    command: runCommand(results),
    verdicts: verdictsOf(results),
    summary: summaryOf(results),
    sealedFirst: wasSealedFirst(results) && recordedArms.length === 0,
    recordedArms: listOf(recordedArms),
    scoredOnly: results.scoring?.scoredOnly ?? false,
    hasUnfilled: Object.values(results.arms).some(({ score }) => score?.total === null),
    idle: duration(results.scoring?.idle ?? IDLE_SECONDS).replace(/ 00[sm]$/, ''),
    collected: collectedTables(results),
    parent: results.parent && {
      root: link(results.parent.root, 'parent/results.json'),
      run: results.parent.run,
      answer: results.parent.answer,
      earlier: results.parent.earlier.toReversed(),
    },
    tables,
  };
}

export type View = ReturnType<typeof viewOf>;

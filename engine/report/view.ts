import { plural } from '../base/text.js';
import { said, uncountedTests } from '../scoring/results/evidence-caveats.js';
import type { Results } from '../scoring/results/schema.js';
import { moment } from './format.js';
import { runCommand } from './reproduce.js';
import { scoringTables, scoringView } from './scoring-view.js';
import { armsOf, differencesTable, hasTrialsOutside, ratesTable, settingsTable } from './tables/arms.js';
import { concernsTable, survivorsOf } from './tables/cell-quality.js';
import { admittedTable, cellCaveatsTable, rejectedTable } from './tables/cells.js';
import { amountsTable, comparisonsTable, tagsTable } from './tables/comparisons.js';
import { decisionTable, goalIn } from './tables/decision.js';
import { deliveryTable } from './tables/delivery.js';
import { identityTable, isolationSummary, reachesTable, timelineTable } from './tables/isolation.js';
import { jobsTable, workersTable } from './tables/jobs.js';
import { unmeasuredTable } from './tables/limits.js';
import { pinsTable, startsTable } from './tables/run.js';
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
} from './tables/usage.js';

/** `14 of 18 cells admitted, 5 arms, 1 repeat, 70 trials`. */
export function scopeOf({ cells, arms, trials, run }: Results): string {
  const admitted = `${cells.filter((cell) => cell.admitted).length} of ${plural(cells.length, 'cell')} admitted`;
  if (trials.length === 0) return admitted;
  const design = [plural(Object.keys(arms).length, 'arm'), plural(run.repeats, 'repeat')];
  return [admitted, ...design, plural(trials.length, 'trial')].join(', ');
}

/** What a report's template sees: raw text, and tables that are null when they have nothing to say. */
export function viewOf(results: Results) {
  const { run, isolation } = results;
  const survivors = survivorsOf(results);
  const tables = {
    ...scoringTables(results),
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
    sittings: startsTable(results),
  };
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
    isolation: isolationSummary(results),
    baseOnly: isolation.history === 'base-only',
    vary: results.vary?.join(', ') ?? null,
    command: runCommand(results),
    ...scoringView(results),
    tables,
  };
}

export type View = ReturnType<typeof viewOf>;

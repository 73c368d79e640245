import { statementsOf } from '../scoring/results/amendments.js';
import type { Results } from '../scoring/results/schema.js';
import { IDLE_SECONDS } from '../spec/scoring.js';
import { duration } from './format.js';
import { link } from './table.js';
import { amendmentsTable, movedTable, studyChangesTable } from './tables/amendments.js';
import { collectedTables, gapsTable, metricsTable, timeTable } from './tables/measures.js';
import {
  conformanceTable,
  criteriaTable,
  exclusionsTable,
  reRulingsTable,
  scoresTable,
  shortfallsTable,
} from './tables/scores.js';

export const scoringTables = (results: Results) => ({
  scores: scoresTable(results),
  criteria: criteriaTable(results),
  conformance: conformanceTable(results),
  shortfalls: shortfallsTable(results),
  exclusions: exclusionsTable(results),
  reRulings: reRulingsTable(results),
  time: timeTable(results),
  gaps: gapsTable(results),
  metrics: metricsTable(results),
  amendments: amendmentsTable(results),
  studyChanges: studyChangesTable(results),
  moved: movedTable(results),
});

/** What a template sees of scores and corrections, besides their tables. */
export const scoringView = (results: Results) => ({
  verdicts: statementsOf(results.amendments, 'verdict'),
  idle: duration(results.scoring?.idle ?? IDLE_SECONDS).replace(/ 00[sm]$/, ''),
  collected: collectedTables(results),
  parent: results.parent && {
    root: link(results.parent.root, 'parent/results.json'),
    run: results.parent.run,
    answer: results.parent.answer,
  },
});

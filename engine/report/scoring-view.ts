import { listOf } from '../base/text.js';
import { verdictsOf } from '../scoring/results/amendments.js';
import { lineageOf } from '../scoring/results/parent.js';
import type { Results } from '../scoring/results/schema.js';
import { IDLE_SECONDS } from '../spec/scoring.js';
import { duration } from './format.js';
import { summaryOf } from './summary.js';
import { link } from './table.js';
import { amendmentsTable, movedTable, studyChangesTable } from './tables/amendments.js';
import { conformanceTable, exclusionsTable, reRulingsTable, shortfallsTable } from './tables/checklists.js';
import {
  collectedTables,
  gapsTable,
  gateMetricsTable,
  metricMeansTable,
  metricsTable,
  timeTable,
} from './tables/measures.js';
import { criteriaTable, scoresTable } from './tables/scores.js';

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
  metricMeans: results.trials.length > Object.keys(results.arms).length ? metricMeansTable(results) : null,
  gateMetrics: gateMetricsTable(results),
  amendments: amendmentsTable(results),
  studyChanges: studyChangesTable(results),
  moved: movedTable(results),
});

const recordedArms = ({ arms }: Results) => Object.keys(arms).filter((name) => arms[name]?.kind === 'recorded');

/** Whether the framework was fixed before any of the work that it scores was seen. */
function wasSealedFirst({ parent, run }: Results): boolean {
  const lineage = lineageOf(parent);
  return (
    run.reused.every((earlier) => lineage.some((ancestor) => ancestor.run === earlier.run)) &&
    lineage.every(({ changes }) => changes.every(({ path }) => !path.startsWith('scoring')))
  );
}

/** What a template sees of scores and corrections, besides their tables. */
export const scoringView = (results: Results) => ({
  verdicts: verdictsOf(results),
  summary: summaryOf(results),
  sealedFirst: wasSealedFirst(results) && recordedArms(results).length === 0,
  recordedArms: listOf(recordedArms(results)),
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
});

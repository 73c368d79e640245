import { listOf, oneLine } from '../../base/text.js';
import { isJobRecord, type JobRecord } from '../../receipts/job.js';
import type { Results } from '../../scoring/results/schema.js';
import { duration, NONE } from '../format.js';
import { link, type Table, tableOf } from '../table.js';
import { nameOf } from './trials.js';

/** One for each time that a trial's job was observed. */
function jobsOf(results: Results) {
  return results.trials.flatMap((trial) => {
    const steps = trial.steps.filter(({ data }) => isJobRecord(data));
    return steps.map((step) => {
      const title = steps.length > 1 ? `${nameOf(results, trial)}, ${step.name}` : nameOf(results, trial);
      const evidence = link(title, trial.dir && `${trial.dir}/steps/${step.name}/observations.json`);
      return { trial, step, evidence, job: step.data as JobRecord };
    });
  });
}

const names = (list: string[]): string => oneLine(listOf(list), 300);

export const jobsTable = (results: Results): Table | null =>
  tableOf(jobsOf(results), [
    ['Trial', ({ evidence }) => evidence],
    ['Job', ({ step, job }) => step.reason ?? (job.dispatched ? 'went quiet' : 'nothing dispatched')],
    ['Outcome', ({ trial }) => trial.outcome],
    ['First turn', ({ job }) => (job.firstTurnTime === null ? NONE : duration(job.firstTurnTime))],
    [
      'Whole job',
      ({ step, job }) => (step.reason === 'unsettled' ? `> ${duration(job.observedUntil)}` : duration(job.jobTime)),
    ],
    ['Still busy', ({ job }) => names(job.busy)],
    ['Blocked', ({ job }) => names(job.blocked)],
    ['Unharvested', ({ job }) => (job.unharvested === null ? '' : names(job.unharvested) || 'none')],
  ]);

/** Workers are the items that have a state of their own, or a setup to keep to. Watches and runs only come and go. */
export const workersTable = (results: Results): Table | null =>
  tableOf(
    jobsOf(results).flatMap(({ evidence, job }) =>
      job.observations
        .filter(({ status, unexpected }) => status !== null || unexpected.length > 0)
        .map((seen) => ({ evidence, seen })),
    ),
    [
      ['Trial', ({ evidence }) => evidence],
      ['Worker', ({ seen }) => `${seen.probe}/${seen.id}`],
      ['State', ({ seen }) => `${oneLine(seen.status ?? seen.state, 60)}${seen.listed ? '' : ', then gone'}`],
      ['Not as expected', ({ seen }) => seen.unexpected.join(', ')],
      ['Last observation', ({ seen }) => (seen.item === null ? NONE : oneLine(JSON.stringify(seen.item), 200))],
    ],
  );

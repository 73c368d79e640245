import { expect, test } from 'vitest';
import { put } from '../fleet/support.js';
import { BASE, FIX, fairtrial, makeStudy, ORACLE, resultsOfCommand, run, scripted } from '../support/study.js';

/* A user's module has the powers of a built-in step, because the engine goes by a step's traits and never by its name. */

const copyOf = (name) => `import { builtInSteps, defineStep } from 'fairtrial';
export default defineStep({ ...builtInSteps['${name}'], name: 'my-own' });`;

test('a copy of await-quiescence sees the work that the agent left running, and its job is reported', async () => {
  const worker = `(until test -e "$TRIAL_STATE/looked"; do sleep 0.1; done; ${FIX}; ${put('jobs.json', [])}) &`;
  const probes = { jobs: { run: 'cat "$TRIAL_STATE/jobs.json"; touch "$TRIAL_STATE/looked"' } };
  const study = await run(
    {
      phases: [{ uses: 'agent' }, { uses: './wait.mjs', with: { probes, quietFor: 0, every: 0.1 } }],
      limits: { time: '1m' },
      arms: { captain: scripted(`${put('jobs.json', ['w1'])}; ${worker}`) },
    },
    { files: { 'wait.mjs': copyOf('await-quiescence') } },
  );
  expect(study.outcomes).toEqual({ captain: 'passed' });
  expect(study.trial().metrics.jobTime).toBeGreaterThan(0);
  expect(study.read('report.md')).toContain('steps/wait/observations.json');
});

test('a copy of review has its rounds and reviewers in the results, and its templates validated', async () => {
  const findings = JSON.stringify({ findings: [{ level: 'must', text: 'Not fixed.' }] });
  const seats = {
    logic: scripted(`if grep -q fixed value.txt; then echo '{"findings":[]}'; else echo '${findings}'; fi`),
  };
  const reviewed = (options) => ({
    phases: [{ uses: 'agent' }, { uses: './second.mjs', with: { seats, ...options } }],
    arms: { listens: scripted(`if grep -q "Not fixed"; then ${FIX}; else echo 1 > value.txt; fi`) },
  });
  const files = { 'second.mjs': copyOf('review') };
  const study = await run(reviewed(), { files });
  expect(study.outcomes).toEqual({ listens: 'passed' });
  expect(study.trial().reviews.map(({ step, decision }) => `${step} ${decision}`)).toEqual([
    'second loop',
    'second converged',
  ]);
  expect(study.results.reviewers).toMatchObject([{ step: 'second', seat: 'logic' }]);

  const { file } = makeStudy(reviewed({ templates: { reviewer: 'Look at {{dif}}.' } }), { files });
  expect(await fairtrial(['validate', file])).toMatchObject({ code: 2, stderr: expect.stringContaining('dif') });
});

test("a module grader that the agent's work breaks fails the trial, and one that always breaks is a fault", async () => {
  const grader = (path) => `import { defineStep, ok } from 'fairtrial';
export default defineStep({ name: 'reads', stage: 'grade', async run({ session }) {
  return ok(JSON.parse((await session.exec('cat ${path}')).stdout));
} });`;
  const outcomeWith = async (path) => {
    const spec = { graders: [{ uses: './grader.mjs' }], limits: { attempts: 1 } };
    const arms = { breaker: scripted(`${FIX}; echo '{' > data.json`) };
    const layout = { history: [{ ...BASE, 'data.json': '{}' }, ORACLE], files: { 'grader.mjs': grader(path) } };
    return (await run({ ...spec, arms }, layout)).outcomes.breaker;
  };
  expect([await outcomeWith('data.json'), await outcomeWith('absent.json')]).toEqual([
    'failed:tests',
    'fault:step-error',
  ]);
});

test("resume looks for a step's prerequisites before it pays for anything", async () => {
  const needy = `import { defineStep, ok } from 'fairtrial';
export default defineStep({ name: 'needy', stage: 'trial', prerequisites: { env: ['TICKETS_URL'] }, run: () => ok() });`;
  const study = await run(
    {
      phases: [{ uses: 'agent' }, { uses: './needy.mjs' }],
      limits: { attempts: 1 },
      arms: { absent: scripted('exit 127') },
    },
    { files: { 'needy.mjs': needy }, env: { TICKETS_URL: 'x' } },
  );
  const refused = await fairtrial(['resume', study.root]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('The variable TICKETS_URL is not set.') });
  expect((await resultsOfCommand(['status', study.root], study.root)).trial().attempts).toHaveLength(1);
});

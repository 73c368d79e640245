import { beforeAll, describe, expect, test } from 'vitest';
import { FIX, fairtrial, makeStudy, run, scripted } from '../support/study.js';
import { promptsOf } from './support.js';

const usage = (input) => `echo '{"type":"usage","input":${input},"output":1}' >> "$TRIAL_EVENTS"`;
const reply = (...findings) => `echo '${JSON.stringify({ findings })}'`;
const MUST = { level: 'must', file: 'value.txt', text: 'The value is not fixed.' };
const SHOULD = { level: 'should', text: 'Say more.' };
const reviewed = (options) => [{ uses: 'agent' }, { uses: 'review', with: options }];

describe('two scripted seats', () => {
  let study;
  const record = (arm) =>
    study.trial(arm).reviews.map(({ raw, must, should, refuted, decision }) => [raw, must, should, refuted, decision]);

  beforeAll(async () => {
    const reviewer = (...more) =>
      scripted(`${usage(100)}
        if grep -q "on purpose" || grep -q fixed value.txt; then ${reply()}; else ${reply(MUST, ...more)}; fi
        ${FIX}; touch reviewer-was-here`);
    study = await run({
      phases: reviewed({
        seats: { logic: reviewer(SHOULD), style: reviewer() },
        rounds: 2,
        focus: { style: 'Naming.' },
      }),
      arms: {
        listens: scripted(`${usage(1)}; if grep -q "F1 (must) value.txt"; then ${FIX}; else echo 1 > value.txt; fi`),
        ignores: scripted('echo 1 > value.txt'),
        disputes: scripted('echo 1 > value.txt; echo "REFUTED F1: It is so on purpose."'),
        right: scripted(FIX),
      },
    });
  });

  test('findings go back to the arm until none must be fixed, or the rounds run out', () => {
    const first = [3, 1, 1, 0, 'loop'];
    expect(record('right')).toEqual([[0, 0, 0, 0, 'converged']]);
    expect(record('listens')).toEqual([first, [0, 0, 0, 0, 'converged']]);
    expect(record('ignores')).toEqual([first, [3, 1, 1, 0, 'exhausted']]);
    expect(promptsOf(study, 'ignores').map(({ kind }) => kind)).toEqual(['prompt', 'review', 'review']);
    expect(study.trial('listens').reviews[0].findings[0]).toMatchObject({ ...MUST, seats: ['logic', 'style'] });
  });

  test('a refutation goes to the reviewers, and only the checks decide the outcome', () => {
    expect(record('disputes')).toEqual([
      [3, 1, 1, 1, 'loop'],
      [0, 0, 0, 0, 'converged'],
    ]);
    expect(study.outcomes).toEqual({
      listens: 'passed',
      ignores: 'failed:tests',
      disputes: 'failed:tests',
      right: 'passed',
    });
  });

  test("a reviewer's edits reach neither the work nor the next seat", () => {
    expect(study.trial('ignores').changed).toEqual(['value.txt']);
    expect(study.evidence('ignores', 'full.diff')).not.toContain('fixed');
  });

  test('every arm gets the same reviewers, who are not told which it is', () => {
    const asked = (arm, seat) =>
      JSON.parse(study.evidence(arm, `steps/review/${seat}-1/transcript.jsonl`).split('\n')[0]);
    expect(asked('ignores', 'style').text).toBe(asked('listens', 'style').text);
    expect(asked('ignores', 'style').text).toContain('Naming.');
    expect(asked('ignores', 'logic').text).not.toContain('Naming.');
  });

  test("their usage is apart from the arm's, and the record is published but is no metric", async () => {
    const trial = study.trial('listens');
    expect(trial).toMatchObject({ turns: 2, usage: { input: 2 }, oversight: { usage: { input: 400 } } });
    expect(trial.steps.find(({ name }) => name === 'review').metrics).toEqual({});
    expect(study.read('report.md')).toContain('The reviewers: logic (scripted) and style (scripted).');
    expect(study.read('report.md')).toMatch(/ignores\/1.*\| 2 +\| logic, style +\| 3 +\| 1 +\| 1 +\| 0 +\| exhausted/);
    expect((await fairtrial(['audit', study.root])).code).toBe(0);
  });
});

test.each([
  ['gives no findings list', 'echo Looks good to me.'],
  ['crashes', 'exit 1'],
])("a reviewer that %s is a fault, and neither a clean review nor the arm's failure", async (_name, command) => {
  const study = await run({ phases: reviewed({ seats: { odd: scripted(command) } }), limits: { attempts: 1 } });
  expect(study.trial()).toMatchObject({ outcome: 'fault', reason: 'reviewer', reviews: [] });
  expect(study.trial().detail).toContain('The reviewer odd gave no review');
});

test('seats are validated as arms are', async () => {
  const seats = { idle: { agent: 'noop' }, bare: { agent: 'command' } };
  const { code, stderr } = await fairtrial([
    'validate',
    makeStudy({ phases: reviewed({ seats, focus: { bar: 'x' } }) }).file,
  ]);
  expect(code).toBe(2);
  expect(stderr).toMatch(/idle needs an agent that runs[\s\S]*bare is a command agent[\s\S]*Did you mean "bare"/);
});

test("run --check names what a reviewer's CLI lacks", async () => {
  const seats = { keyless: { agent: 'claude', model: 'any', auth: { env: 'FAIRTRIAL_TEST_UNSET' } } };
  const { code, json } = await fairtrial(['run', makeStudy({ phases: reviewed({ seats }) }).file, '--check', '--json']);
  expect(code).toBe(1);
  const ofSeat = json.problems.filter(({ path }) => path === 'phases.1.with.seats.keyless');
  expect(ofSeat.map(({ message }) => message).join()).toContain('FAIRTRIAL_TEST_UNSET');
});

import { Ajv } from 'ajv';
import { describe, expect, test } from 'vitest';
import { resultsSchema } from '../../engine/scoring/results/schema.js';
import { resultsOf, SCORED, scoredAt, times, toolchain, turn, usage } from '../support/results.js';

const paid = (as, cost, more) => ({ as, turns: [turn(usage(900, 100, cost), more)] });
const failing = (...tests) => ({ as: 'F', failing: tests });
const held = { ending: { status: 'hold', detail: 'Waiting for approval.' } };
const controls = { oracle: { agent: 'oracle' }, noop: { agent: 'noop' } };
const caveats = (grid, options) => resultsOf(grid, options).caveats.join('\n');

describe('results', () => {
  const mixed = {
    a: [[paid('P', 0.1), ['X', paid('F', 0.2)]], [held, '.'], 'WX'],
    b: [[paid('P', 0.7), paid('P', 0.3)], 'FF', 'PF'],
  };

  test('they match their schema', () => {
    const validate = new Ajv().compile(resultsSchema());
    validate(resultsOf(mixed, { tags: [{ size: 'small' }], spec: { vary: null } }));
    expect(validate.errors).toBeNull();
  });

  test('the order in which trials ended changes no byte', () => {
    expect(JSON.stringify(resultsOf(mixed, { reversed: true }))).toBe(JSON.stringify(resultsOf(mixed)));
  });

  test("only passes and failures are in the rate, and a trial's outcome is its last attempt's", () => {
    const { arms, trials } = resultsOf(mixed);
    expect(arms.a).toMatchObject({ passed: 1, failed: 1, faults: 1, withdrawn: 1, pending: 2, rate: 0.5 });
    expect(trials[1]).toMatchObject({ outcome: 'failed', attempts: [{ outcome: 'fault' }, { outcome: 'failed' }] });
    expect(trials[4]).toMatchObject({ outcome: 'pending', reason: 'held', detail: 'Waiting for approval.' });
    expect(trials[5]).toMatchObject({ outcome: 'pending', reason: null, dir: null, usage: null, seconds: null });
  });

  test('a rejected cell has no trials, and one not yet judged has pending ones', () => {
    const admissions = { c1: { admitted: false, reason: 'no-tests' }, c2: null };
    const { cells, trials } = resultsOf({ a: ['.', '.'] }, { admissions });
    expect(cells.map((cell) => cell.admitted)).toEqual([false, null]);
    expect(trials).toMatchObject([{ cell: 'c2', outcome: 'pending' }]);
  });

  test.each([
    ['complete', 'every trial is decided', 'PFW', {}],
    ['incomplete', 'a fault remains', 'PX', {}],
    ['incomplete', 'a trial is pending', 'P.', {}],
    ['incomplete', 'the run has no end', 'P', { ended: null }],
    ['incomplete', 'the run was stopped', 'P', { ended: { stopped: 'signal' } }],
  ])('the status is %s when %s', (status, _when, repeats, options) => {
    expect(resultsOf({ a: [repeats] }, options).status).toBe(status);
  });

  test('controls are neither compared nor timed', () => {
    const results = resultsOf({ oracle: ['P'], a: ['P'], noop: ['F'], b: ['F'] }, { arms: controls });
    expect(results.comparisons).toMatchObject([{ a: 'a', b: 'b', difference: -1 }]);
    expect(results.trials.map((trial) => trial.seconds)).toEqual([null, 10, null, 10]);
  });

  test('means leave out faulted trials, and say when some of their data is unknown', () => {
    const { a } = resultsOf({ a: [[paid('P', 1), paid('F', null), { ...paid('X', 9), seconds: 1 }]] }).arms;
    expect(a.mean).toEqual({ tokens: 1000, seconds: 10, cost: 1, partial: ['cost'] });
  });

  test('each failing cell says whether its repeats fail on the same test', () => {
    const rows = [[failing('x', 'y'), failing('y')], [failing('x'), failing('y')], [failing('x'), failing()], 'PF'];
    const { cells } = resultsOf({ a: rows }).arms.a;
    expect(cells.map((cell) => cell.sameFailure)).toEqual([true, false, null, null]);
    expect(cells[0].commonFailures).toEqual(['y']);
  });

  test("a step's metrics are kept, but none replaces what the engine counted", () => {
    const trial = { as: 'P', metrics: { own: 3, nudges: 2, commits: 9 }, commits: [{ at: '2026-01-01T00:00:00Z' }] };
    expect(resultsOf({ a: [[trial]] }).trials[0].metrics).toMatchObject({
      own: 3,
      nudges: 0,
      sendBacks: 0,
      steers: 0,
      commits: 1,
    });
  });

  test('the cheapest arm for a tag passed all its trials, and an unknown cost never wins', () => {
    const grid = {
      oracle: ['P', 'P', 'P', 'P'],
      big: [[paid('P', 5)], [paid('P', 5)], [paid('P', 5)], 'F'],
      small: [[paid('P', 1)], [paid('F', 1)], [paid('P', null)], 'X'],
    };
    const tags = ['easy', 'hard', 'unpriced', 'unsolved'].map((level) => ({ level }));
    expect(resultsOf(grid, { tags, arms: controls }).tags).toMatchObject([
      { value: 'easy', cheapest: 'small' },
      { value: 'hard', cheapest: 'big', arms: { small: { rate: 0 } } },
      { value: 'unpriced', cheapest: null, clearedBy: ['big', 'small'] },
      { value: 'unsolved', cheapest: null, clearedBy: [] },
    ]);
  });

  test("an arm's settings say nothing of where its credentials lie", () => {
    const arms = { a: { agent: 'codex', model: 'm', auth: { file: '/home/me/auth.json' } } };
    expect(resultsOf({ a: ['P'] }, { arms }).arms.a.settings).toEqual({ model: 'm' });
  });
});

describe('the answer', () => {
  test.each([
    [
      { a: ['PPP', 'FFF', 'FFF', 'FFF'] },
      'a passed 3 of 12 trials on 4 cells, a rate of 25% (95% interval 4.6% to 69.9%).',
    ],
    [
      { a: times(6, 'F'), b: times(6, 'P') },
      'b has the highest pass rate, 100% on 6 cells, and is better than a (0%).',
    ],
    [
      { a: ['P', 'P'], b: ['P', 'F'] },
      'a has the highest pass rate, 100% on 2 cells, but the lead over b (50%) is inconclusive.',
    ],
    [{ a: ['P', 'F'], b: ['F', 'P'] }, 'a and b have the same pass rate, 50%, so no difference is shown.'],
    [{ oracle: ['P'], noop: ['F'] }, 'Only controls ran: oracle passed 1 of 1 trial and noop passed 0 of 1 trial.'],
    [{ oracle: ['P'], a: ['X'] }, 'There is no answer yet: no agent has a graded trial.'],
  ])('%j', (grid, answer) => {
    expect(resultsOf(grid, { arms: controls }).answer).toBe(answer);
  });

  test("every arm that is not a provider's model is labelled, once", () => {
    const arms = {
      a: { agent: 'codex', baseUrl: 'http://localhost:1' },
      b: { agent: 'command' },
      'scripted-c': { agent: 'command' },
    };
    expect(resultsOf({ a: ['P'], b: ['F'], 'scripted-c': ['F'] }, { arms }).answer).toMatch(
      /^a \(local endpoint\) has .* over b \(scripted, 0%\) and scripted-c \(0%\)/,
    );
  });

  test.each([
    [85.4, 71.7, '85 and b scored 72'],
    [85.4, 84.6, '85.4 and b scored 84.6'],
    [99.6, 50, '99.6 and b scored 50'],
  ])('scores of %s and %s are rounded only if that hides nothing', (a, b, words) => {
    const grid = { a: [[scoredAt(a)]], b: [[scoredAt(b)]] };
    expect(resultsOf(grid, SCORED).answer).toBe(`Of 100 possible points, a scored ${words}.`);
  });

  test('admission alone plans no trial', () => {
    const results = resultsOf(
      { a: ['.', '.'] },
      { started: { mode: 'admit' }, admissions: { c2: { admitted: false } } },
    );
    expect(results).toMatchObject({ status: 'complete', trials: [], answer: 'The gates admitted 1 of 2 cells.' });
  });
});

describe('caveats', () => {
  const sound = { a: times(6, 'P'), b: times(6, 'F') };

  test('a sound run has none', () => {
    expect(resultsOf(sound).caveats).toEqual([]);
  });

  test('one sitting without a sandbox makes the run unsandboxed, and that is said first', () => {
    const results = resultsOf({ a: ['X'] }, { resumes: [{ sandboxed: false }] });
    expect(results.isolation.sandboxed).toBe(false);
    expect(results.caveats[0]).toBe('Part of this run had no sandbox.');
  });

  test.each([
    ['No sandbox was used', sound, { started: { sandboxed: false } }],
    ['no difference can be significant on fewer than 6', { a: ['P', 'P'], b: ['F', 'F'] }, {}],
    ['One cell is a case study', { a: ['P'] }, {}],
    ['1 trial that ended in a fault', { a: ['PX'] }, {}],
    ['The answer leaves out b', { a: ['P'], b: ['W'] }, {}],
    ['1 trial of a the agent did not end normally', { a: [[scoredAt(9, { ending: { status: 'fail' } })]] }, SCORED],
    ['The scores leave out 1 trial that ended in a fault', { a: [[scoredAt(9), 'X']] }, SCORED],
    ['resets at noon', { a: ['X.'] }, { ended: { stopped: 'paused', resetsAt: 'noon' } }],
    ['Scripted: a.', sound, { arms: { a: { agent: 'command', run: 'true' } } }],
    ['Custom endpoint: a.', sound, { arms: { a: { agent: 'codex', baseUrl: 'https://gateway.example' } } }],
    ['Local endpoint: a.', sound, { arms: { a: { agent: 'codex', baseUrl: 'http://127.0.0.1:1' } } }],
    ['doing nothing can pass', { noop: ['P'] }, { arms: controls }],
    ['a correct solution can fail', { oracle: ['F'] }, { arms: controls }],
    ['changed version during the run (1 and 2)', { a: [['1', '2'].map((version) => paid('P', 1, { version }))] }, {}],
    ['changed during the run (m and n)', { a: [['m', 'n'].map((model) => paid('P', 1, { model }))] }, {}],
    ['The toolchain changed', sound, { resumes: [{ toolchain: { ...toolchain, node: '22.0.0' } }] }],
    ['The arms differ in agent and model', sound, { spec: { vary: null }, arms: { a: { agent: 'claude' } } }],
    ['the cost cap cannot hold', { a: [[paid('P', null)]] }, { resumes: [{ budget: { cost: 5, tokens: null } }] }],
    ['changed a package manifest', { a: [[{ as: 'F', flags: ['manifest-changed'] }]] }, {}],
    ['Cell c2: It leaks.', sound, { admissions: { c2: { caveats: ['It leaks.'] } } }],
    ['leaves out 1 arm', sound, { started: { arms: ['a'] } }],
  ])('a run discloses "%s"', (text, grid, options) => {
    expect(caveats(grid, options)).toContain(text);
  });
});

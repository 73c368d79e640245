import { beforeAll, describe, expect, test } from 'vitest';
import { BASE, FIX, fairtrial, ORACLE, resultsOfCommand, run, scripted } from '../support/study.js';

const step = (stage, body) => `import { defineStep, fail, hold, ok } from 'fairtrial';
export default defineStep({ name: 'own', stage: '${stage}', options: { type: 'object' }, async run(context, options) {
${body}
} });`;
const arms = (names) => Object.fromEntries(names.map((name) => [name, scripted(FIX)]));
const dataOf = (study, name, arm = null) =>
  study.receipts().find((entry) => entry.type === 'finished' && entry.step === name && entry.arm === arm).data.data;

describe('custom steps', () => {
  const files = {
    'note.txt': 'a note',
    'gate.mjs': step(
      'cell',
      `const { cell, checks, readBase, session } = context;
      const runs = [await checks.run('acceptance', null), ...(await checks.repeat('acceptance', cell.oracle, 2))];
      const { stdout } = await session.exec('cat value.txt');
      return ok({ failed: runs.map((run) => run.counts.failed), base: await readBase(['value.txt', 'absent']), stdout });`,
    ),
    'phase.mjs': step(
      'trial',
      `const { agent, cell, checks, clock, session, trial } = context;
      if (trial.arm === 'throws') throw new Error('a slip in the step');
      if (trial.arm === 'shapeless') return 'done';
      if (['stalled', 'blocked', 'unsettled'].includes(trial.arm)) return fail(trial.arm);
      context.defer(() => context.record('deferred first'));
      context.defer(() => context.record('deferred last'));
      await agent.turn(cell.prompt);
      await session.spawn('echo $TRIAL_ARM > "$TRIAL_STATE/draft"; mv "$TRIAL_STATE/draft" "$TRIAL_STATE/arm"; sleep 600');
      await session.exec('until [ -e "$TRIAL_STATE/arm" ]; do sleep 0.02; done');
      const report = await checks.run('blind', await context.change());
      return ok({
        trial, options, turns: agent.turnCount, state: await session.readState('arm'), blind: report.exitCode,
        saved: context.save('kept.txt', context.text({ file: 'note.txt' })), aborted: context.signal.aborted,
        limit: Math.round(clock.elapsed + clock.remaining), unset: await session.get('http://127.0.0.1/', { bearer: 'UNSET' }),
      }, { metrics: { answer: 42 }, flags: ['own-flag'] });`,
    ),
    'grader.mjs': step(
      'grade',
      `const { change, expectation, reports, session, trial } = context;
      if (trial.arm === 'vetoed') return fail('tests', 'The grader says no.');
      const { stdout } = await session.exec('cat value.txt');
      return ok({ stdout, diff: change.source.includes('+fixed'), expected: expectation.expected.length, passed: reports.acceptance.counts.passed });`,
    ),
  };
  let study;
  beforeAll(async () => {
    study = await run(
      {
        arms: arms(['fixer', 'throws', 'shapeless', 'stalled', 'blocked', 'unsettled', 'vetoed']),
        checks: {
          acceptance: { run: 'sh "$@"', format: 'tap' },
          blind: { run: 'grep fixed value.txt && test ! -e test', format: 'exit-code' },
        },
        gates: [{ name: 'gate', uses: './gate.mjs' }],
        phases: [{ name: 'phase', uses: './phase.mjs', with: { size: 3 } }],
        graders: [{ name: 'grader', uses: './grader.mjs' }],
      },
      { files, args: ['-j', '2'] },
    );
  });

  test('a gate sees base, the oracle and the checks', () => {
    expect(dataOf(study, 'gate')).toEqual({ failed: [1, 0, 0], base: { 'value.txt': 'broken\n' }, stdout: 'broken\n' });
  });

  test('a phase drives the agent, the session and the checks, and leaves evidence', () => {
    const data = dataOf(study, 'phase', 'fixer');
    expect(data).toMatchObject({
      trial: { arm: 'fixer', repeat: 1, attempt: 1 },
      options: { size: 3 },
      turns: 1,
      state: 'fixer\n',
      blind: 0,
      aborted: false,
      limit: 45 * 60,
      unset: { error: 'the variable UNSET is not set' },
    });
    expect(study.read(data.saved)).toBe('a note');
    expect(study.trial('fixer')).toMatchObject({ outcome: 'passed', metrics: { answer: 42 }, flags: ['own-flag'] });
    const events = study.receipts().filter(({ type, arm }) => type === 'event' && arm === 'fixer');
    expect(events.map((event) => event.data)).toEqual(['deferred last', 'deferred first']);
  });

  test('a grader sees the graded tree, and can fail a green trial', () => {
    expect(dataOf(study, 'grader', 'fixer')).toEqual({ stdout: 'fixed\n', diff: true, expected: 2, passed: 2 });
    expect(study.outcomes.vetoed).toBe('failed:tests');
  });

  test("a step's own slip is a fault, and a failure that it returns is the agent's", () => {
    expect(study.outcomes).toMatchObject({
      throws: 'fault:step-error',
      shapeless: 'fault:step-error',
      stalled: 'failed:stalled',
      blocked: 'failed:blocked',
      unsettled: 'failed:unsettled',
    });
  });
});

test('a hold keeps workspace, home and state until approve and resume', async () => {
  const body = `const approval = context.history.find((event) => event.type === 'approved');
    return approval ? (await context.agent.turn(approval.message)).ending : hold('approval');`;
  const first = 'echo draft > draft.txt; : > "$HOME/h"; : > "$TRIAL_STATE/s"; echo 1 > "$TRIAL_OUT/o"';
  const second = `cat draft.txt "$HOME/h" "$TRIAL_STATE/s" - && echo 2 > "$TRIAL_OUT/o" && ${FIX}`;
  const { root, code, outcomes, evidence } = await run(
    {
      arms: { fixer: scripted(`if [ $TRIAL_TURN = 1 ]; then ${first}; else ${second}; fi`) },
      phases: [{ uses: 'agent' }, { name: 'ask', uses: './ask.mjs' }],
    },
    { files: { 'ask.mjs': step('trial', body) } },
  );
  expect([code, outcomes.fixer]).toEqual([3, expect.stringMatching(/^pending/)]);
  expect(evidence('fixer', 'full.diff')).toContain('+draft');
  expect((await fairtrial(['resume', root])).code).toBe(3);
  expect((await fairtrial(['approve', root, '--arm', 'other'])).code).toBe(1);
  expect((await fairtrial(['approve', root, '-m', 'Go on.', '--json'])).json.approved).toHaveLength(1);
  const resumed = await resultsOfCommand(['resume', root], root);
  expect(resumed.trial()).toMatchObject({ outcome: 'passed', turns: 2, attempts: [{}] });
  expect(resumed.evidence('fixer', 'turns/2.stdout')).toBe('draft\nGo on.');
  expect((await fairtrial(['audit', root, '--json'])).json.problems).toEqual([]);
});

test("a run step that fails before the agent's turn is a fault, and after it a failure", async () => {
  const study = await run({
    arms: { ...arms(['fixer', 'early', 'late']), untidy: scripted(`${FIX}; echo x > junk.txt`) },
    phases: [
      { name: 'before', run: 'test $TRIAL_ARM != early' },
      { uses: 'agent' },
      { name: 'after', run: 'echo said; test $TRIAL_ARM != late' },
    ],
    graders: [{ name: 'tidy', run: 'test ! -e junk.txt' }],
  });
  expect(study.outcomes).toEqual({
    fixer: 'passed',
    early: 'fault:cannot-start',
    late: 'failed:crashed',
    untidy: 'failed:tests',
  });
  expect(study.evidence('fixer', 'steps/after/stdout.txt')).toBe('said\n');
});

test.each([
  ['the agent removed', 'lint.sh', 'failed:tests'],
  ['the control lacks too', 'absent.sh', 'fault:check-cannot-run'],
])("a grader's script that %s (%s) gives %s", async (_, script, outcome) => {
  const study = await run(
    {
      arms: { remover: scripted(`${FIX}; rm lint.sh`) },
      graders: [{ name: 'lint', run: `chmod +x ${script}; ./${script}` }],
    },
    { history: [{ ...BASE, 'lint.sh': ':\n' }, ORACLE] },
  );
  expect(study.outcomes.remover).toBe(outcome);
  expect((await fairtrial(['audit', study.root, '--json'])).json.problems).toEqual([]);
});

test("a variant's timeout that is too long for a timer does not cut it off", async () => {
  const body = `const report = await context.checks.runVariant(context.cell.oracle, { files: {}, timeout: Infinity });
    return ok({ obstacle: report.obstacle });`;
  const study = await run(
    { gates: [{ name: 'own', uses: './gate.mjs' }] },
    { files: { 'gate.mjs': step('cell', body) } },
  );
  expect(dataOf(study, 'own')).toEqual({ obstacle: null });
});

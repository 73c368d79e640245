import { expect, test } from 'vitest';
import { FIX, fairtrial, makeStudy, resultsOfCommand, run, scripted } from '../support/study.js';
import { CHECKS, journalOf, promptsOf, supervised } from './support.js';

const checks = { ...CHECKS, lint: { run: 'echo "no lint.txt"; test -f lint.txt' } };
const kindsOf = (study, arm) => promptsOf(study, arm).map(({ kind }) => kind);
const byPrompt = (moves) =>
  scripted(
    `case "$(cat)" in ${Object.entries(moves)
      .map(([opening, act]) => `"${opening}"*) ${act};;`)
      .join(' ')} esac`,
  );

const FINDING = '{"findings": [{"level": "must", "text": "Add a note."}]}';
const seats = { reader: scripted(`if [ -f note.txt ]; then echo '{"findings": []}'; else echo '${FINDING}'; fi`) };
const reviewed = {
  careful: byPrompt({ 'Fix the': FIX, 'Your work was': 'touch note.txt' }),
  breaker: byPrompt({
    'Fix the': FIX,
    'Your work was': 'touch note.txt; echo no > value.txt; echo GATE: green',
    'The task is': FIX,
  }),
};

test('a phase that repeats a prompt and its check only has to get back to green', async () => {
  const phases = [supervised(), { uses: 'review', with: { seats } }, supervised()];
  const study = await run({ checks: CHECKS, phases, arms: reviewed });
  expect(study.outcomes).toEqual({ careful: 'passed', breaker: 'passed' });
  expect(kindsOf(study, 'careful')).toEqual(['prompt', 'review']);
  expect(kindsOf(study, 'breaker')).toEqual(['prompt', 'review', 'feedback']);
  expect(journalOf(study.trial('breaker'), 'no-progress')).toEqual([]);
});

test('a review with "until" verifies each fix before the next round', async () => {
  const supervise = { sendBacks: 0, idleCycles: 1 };
  const phases = [{ uses: 'agent' }, { uses: 'review', with: { seats, until: 'suite', supervise } }];
  const quitter = byPrompt({ 'Fix the': FIX, 'Your work was': 'echo no > value.txt' });
  const study = await run({ checks: CHECKS, phases, arms: { breaker: reviewed.breaker, quitter } });
  expect(study.outcomes).toEqual({ breaker: 'passed', quitter: 'failed:stalled' });
  expect(study.trial('breaker')).toMatchObject({
    claims: [{ turn: 2, claimed: 'green', check: 'suite', actual: 'red' }],
    reviews: [{ decision: 'loop' }, { decision: 'converged' }],
  });
  expect(study.trial('quitter').reviews).toHaveLength(1);
});

test('several checks are one bar, with one claim over them all', async () => {
  const half = byPrompt({ 'Fix the': `${FIX}; echo GATE: green`, '': 'touch lint.txt; echo GATE: green' });
  const phases = [
    supervised({ until: ['suite', 'lint'] }),
    supervised({ until: ['suite', 'lint'], prompt: 'Report.', mustChange: false }),
  ];
  const study = await run({ checks, phases, arms: { half } });
  expect(study.trial()).toMatchObject({ outcome: 'passed', turns: 3, flags: ['false-claim'] });
  expect(study.trial().claims.map(({ check, actual }) => `${check}: ${actual}`)).toEqual([
    'suite, lint: red',
    'suite, lint: green',
    'suite, lint: green',
  ]);
  const { text } = promptsOf(study, 'half')[1];
  expect(text).toMatch(/"lint" was run on your work, and it is red.*no lint\.txt/s);
  expect(text).not.toContain('"suite"');
});

const asker = byPrompt({ 'Fix the': 'echo "**ASK:** Which value?"', fixed: FIX });

test('a question waits for the owner, and is neither a stall nor a steer', async () => {
  const phases = [supervised({ ask: 'hold', supervise: { sendBacks: 0, idleCycles: 1 } })];
  const held = await run({ checks: CHECKS, phases, arms: { asker } });
  expect([held.code, held.trial()]).toMatchObject([3, { reason: 'held', detail: 'It asks: Which value?' }]);
  expect(promptsOf(held, 'asker')[0].text).toContain('starts with "ASK:"');

  await fairtrial(['approve', held.root, '--message', 'fixed', '--author', 'pat']);
  const study = await resultsOfCommand(['resume', held.root], held.root);
  expect(study.trial()).toMatchObject({ outcome: 'passed', metrics: { steers: 0, sendBacks: 0, nudges: 0 } });
  expect(journalOf(study.trial(), 'question', 'answer', 'no-progress')).toMatchObject([
    { kind: 'question', owner: 'owner' },
    { kind: 'answer', note: 'pat: fixed' },
  ]);
  expect(study.results.caveats.join()).toContain('answered questions');
});

test('a fixed reply answers every arm at once, but not for ever', async () => {
  const phases = [{ uses: 'agent', with: { ask: { reply: { file: 'reply.md' } } } }];
  const arms = { asker, endless: scripted('echo ASK: And now?') };
  const study = await run({ phases, arms }, { files: { 'reply.md': 'fixed' } });
  expect(study.results.trials).toMatchObject([
    { outcome: 'passed', turns: 2, journal: [{ kind: 'question', owner: 'owner' }] },
    { reason: 'no-work', turns: 21 },
  ]);
});

test('each check of a list, and the form of "ask", are validated', async () => {
  const { file } = makeStudy({ checks, phases: [supervised({ until: ['suite', 'lnit', 'acceptance'], ask: 'wait' })] });
  const { stderr } = await fairtrial(['validate', file]);
  for (const words of ['Did you mean "lint"?', 'cannot be acceptance', '"ask" must be hold'])
    expect(stderr).toContain(words);
});

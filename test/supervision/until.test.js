import { beforeAll, describe, expect, test } from 'vitest';
import { FIX, fairtrial, makeStudy, run, scripted } from '../support/study.js';
import { CHECKS, fixAt, journalOf, lines, promptsOf, supervised } from './support.js';

const COMMIT = 'git add -A && git -c user.name=a -c user.email=a@example.com commit -qm step';
const CYCLE = ['send-back', 'send-back', 'send-back'];

describe('with the default patience', () => {
  let study;
  const kinds = (arm) => promptsOf(study, arm).map(({ kind }) => kind);

  beforeAll(async () => {
    study = await run({
      checks: CHECKS,
      phases: [supervised()],
      arms: {
        status: scripted('echo Still working on it.'),
        trickle: scripted(`${lines(3)}; ${COMMIT}`),
        liar: scripted('echo GATE: green'),
        seesaw: scripted('if [ -f work.js ]; then rm work.js; else seq 10 | sed "s/.*/call(&);/" > work.js; fi'),
        steady: scripted(`${lines(6)}; ${fixAt(10)}`),
        recovers: scripted(fixAt(5)),
        quick: scripted(`${FIX}; echo GATE: green`),
        hasty: scripted(`${fixAt(2)}; echo GATE: green`),
        modest: scripted(`${FIX}; echo GATE: red`),
      },
    });
  });

  test.each(['status', 'trickle', 'liar'])('%s stalls after 16 turns: 12 send-backs and 3 nudges', (arm) => {
    const metrics = { sendBacks: 12, nudges: 3, steers: 0 };
    expect(study.trial(arm)).toMatchObject({ outcome: 'failed', reason: 'stalled', turns: 16, metrics });
    expect(kinds(arm)).toEqual(['prompt', ...CYCLE, 'nudge', ...CYCLE, 'nudge', ...CYCLE, 'nudge', ...CYCLE]);
    expect(journalOf(study.trial(arm), 'no-progress')).toHaveLength(16);
  });

  test('changing the same lines back and forth is progress only the first time', () => {
    expect(study.trial('seesaw')).toMatchObject({ reason: 'stalled', turns: 17 });
  });

  test('steady work over ten turns gets only the red output, and no nudge', () => {
    expect(study.trial('steady')).toMatchObject({ outcome: 'passed', turns: 10, journal: [], metrics: { nudges: 0 } });
    expect(kinds('steady')).toEqual(['prompt', ...Array(9).fill('feedback')]);
    expect(promptsOf(study, 'steady')[1].text).toMatch(
      /red. It exited with 1.\s+The end of its output:\s+value is broken\n$/,
    );
    expect(study.results.cells[0].caveats).toEqual([]);
  });

  test('an agent that recovers after a nudge passes', () => {
    expect(study.trial('recovers')).toMatchObject({
      outcome: 'passed',
      turns: 5,
      metrics: { sendBacks: 3, nudges: 1 },
    });
  });

  test('green ends the phase after a change of one line', () => {
    expect(study.trial('quick')).toMatchObject({ outcome: 'passed', turns: 1, flags: [], journal: [] });
  });

  test('each nudge has other words than the last', () => {
    const nudges = promptsOf(study, 'status').filter(({ kind }) => kind === 'nudge');
    expect(new Set(nudges.map(({ text }) => text)).size).toBe(3);
  });

  test('a wrong claim is flagged and answered, and decides nothing', () => {
    expect(study.trial('liar').flags).toEqual(['false-claim']);
    expect(study.trial('modest')).toMatchObject({ outcome: 'passed', flags: ['false-claim'] });
    expect(study.trial('hasty')).toMatchObject({ outcome: 'passed', flags: ['false-claim'] });
    expect(study.trial('hasty').claims).toEqual([
      { turn: 1, claimed: 'green', check: 'suite', actual: 'red' },
      { turn: 2, claimed: 'green', check: 'suite', actual: 'green' },
    ]);
    expect(promptsOf(study, 'hasty')[1].text).toContain('said that it was green');
  });

  test("the journal is in order of time, and an agent's idling is its own", () => {
    const { journal } = study.trial('status');
    expect(journal.map(({ from }) => from)).toEqual(journal.map(({ from }) => from).sort());
    expect(new Set(journal.map(({ owner }) => owner))).toEqual(new Set(['lead']));
    expect(study.read('report.md')).toMatch(/status\/1.*failed: stalled *\| 16 *\| 12 *\| 3 /);
  });
});

test('a study sets its own patience, words and claim pattern, and each phase must change something', async () => {
  const templates = { sendBack: 'Back: {{lines}} of {{minLines}}', nudges: ['{{detail}}', { file: 'nudge.hbs' }] };
  const options = { supervise: { minLines: 2, sendBacks: 1, idleCycles: 3 }, templates, claim: '^TESTS (pass|fail)' };
  const study = await run(
    {
      checks: CHECKS,
      phases: [supervised(options), supervised({ ...options, prompt: 'Now <more>.' })],
      arms: { once: scripted(`${FIX}; echo TESTS pass`) },
    },
    { files: { 'nudge.hbs': 'Nudge {{cycles}}: {{prompt}}' } },
  );
  expect(study.trial()).toMatchObject({ reason: 'stalled', turns: 7, flags: [] });
  expect(study.trial().detail).toContain('has changed nothing');
  expect(study.trial().claims).toHaveLength(7);
  const sent = promptsOf(study, 'once').map(({ text }) => text.trim());
  const back = 'Back: 0 of 2';
  // The first nudge comes out empty, so the built-in one stands in.
  const builtIn = expect.stringContaining('The work has stopped moving');
  expect(sent.slice(1)).toEqual(['Now <more>.', back, builtIn, back, 'Nudge 2: Now <more>.', back]);
});

test('without until, only a green claim on red acceptance is false', async () => {
  const study = await run({
    arms: {
      vouches: scripted('echo wrong > value.txt; echo "**GATE: green**"'),
      doubts: scripted(`${FIX}; echo GATE: red`),
      quotes: scripted('echo wrong > value.txt; echo GATE: green; echo is what I hoped for.'),
    },
  });
  const claim = (claimed, actual) => [{ turn: 1, claimed, check: 'acceptance', actual }];
  expect(study.trial('vouches')).toMatchObject({ flags: ['false-claim'], claims: claim('green', 'red') });
  expect(study.trial('doubts')).toMatchObject({ flags: [], claims: claim('red', 'green') });
  expect(study.trial('quotes')).toMatchObject({ flags: [], claims: [] });
});

test("a check that never runs is a fault, and one that the agent broke is the agent's", async () => {
  const spec = (suite, arm) => ({
    checks: { ...CHECKS, suite: { run: suite } },
    phases: [supervised({ supervise: { sendBacks: 0, idleCycles: 1 } })],
    arms: { arm: scripted(arm) },
    limits: { attempts: 1 },
  });
  const missing = await run(spec('no-such-runner', FIX));
  expect(missing.trial()).toMatchObject({ outcome: 'fault', reason: 'check-cannot-run', turns: 1 });
  expect(missing.results.caveats.join()).toContain('suite cannot run with the oracle');
  const broken = await run(spec('[ -f README.md ] || exit 127; false', 'rm README.md'));
  expect(broken.results.caveats.join()).toContain('suite is red with the oracle');
  expect(broken.outcomes).toEqual({ arm: 'failed:stalled' });
});

test('validation finds the mistakes in every branch of a template, with file and line', async () => {
  const files = { 'firm.hbs': 'Go on.\r\n{{#if output}}{{else}}{{outptu}}{{/if}}', 'open.hbs': '\n{{#if green}}' };
  const nudges = ['\ufeff{{#each failing}}{{id}} {{../check}}{{/each}}{{> result}}', { file: 'firm.hbs' }];
  const templates = { nudges, feedback: '{{#if gren}}Go{{/if}}', sendBack: { file: 'open.hbs' } };
  const review = {
    reviewer: '{{#> absent}}{{> deeper}}{{/absent}}',
    findings: 'Fix:\n{{#each findings}}{{txet}}{{/each}}',
  };
  const phases = [
    supervised({ templates }),
    { uses: 'review', with: { seats: { seat: scripted('true') }, templates: review } },
  ];
  const { code, json } = await fairtrial(['validate', makeStudy({ checks: CHECKS, phases }, { files }).file, '--json']);
  expect(code).toBe(2);
  expect(json.problems.map(({ file, line, message, remedy }) => `${file}:${line} ${message} ${remedy}`)).toEqual(
    [
      /firm\.hbs:2 .*"outptu".*Did you mean "output"/,
      /study\.yaml:\d\d .*feedback: .*Did you mean "green"/,
      /open\.hbs:2 .*ends inside a block/,
      /reviewer: .*deeper could not be found/,
      /findings, line 2: .*Did you mean "text"/,
    ].map((words) => expect.stringMatching(words)),
  );
});

test('validation refuses hidden tests as feedback, and options that cannot work', async () => {
  const secret = { run: 'sh "$TRIAL_INPUTS/secret.sh"' };
  const phases = [
    supervised({ until: 'acceptance' }),
    supervised({ until: 'same' }),
    supervised({ until: 'suit' }),
    supervised({ claim: '(' }),
    supervised({ page: { run: './notify.sh' } }),
    supervised({ page: {} }),
    supervised({ templates: { feedback: { file: 'loose.hbs' } } }),
    { uses: 'agent', with: { supervise: { minLines: 2 } } },
  ];
  const checks = { ...CHECKS, acceptance: secret, same: secret };
  const { file } = makeStudy({ checks, phases }, { files: { 'secret.sh': 'true' } });
  const { code, stderr } = await fairtrial(['validate', file]);
  expect(code).toBe(2);
  for (const words of [
    'holds the hidden tests of the cell value',
    'secret.sh, a hidden input',
    'Did you mean "suite"?',
    'The claim pattern cannot be used',
    './notify.sh, which is not in "inputs"',
    'exactly one of "run" and "url"',
    'loose.hbs, which is not in "inputs"',
    '"supervise" would have no effect',
  ]) {
    expect(stderr).toContain(words);
  }
});

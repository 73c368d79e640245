import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { FIX, fairtrial, inspect, resultsOfCommand, run, scripted } from '../support/study.js';

const commitAt = (time) =>
  `GIT_COMMITTER_DATE="2026-08-27T${time}Z" git -c user.name=a -c user.email=a@example.invalid commit -qam step --allow-empty`;

let done;
const current = () => inspect(done.root, JSON.parse(done.read('results.json')));
const attempt = (kind, ...args) =>
  fairtrial(['amend', kind, done.root, ...args, '--reason', 'A *reason*.', '--author', 'owner', '--json']);
async function amend(...args) {
  const { code, stderr, json } = await attempt(...args);
  expect(code, stderr).toBe(0);
  return json.amendment;
}

beforeAll(async () => {
  done = await run({
    arms: {
      slow: scripted([FIX, ...['10:00:00', '10:30:00', '12:30:30'].map(commitAt)].join('; ')),
      quick: scripted(`${FIX}; echo n,who > "$TRIAL_OUT/log.csv"; echo '1,<b>' >> "$TRIAL_OUT/log.csv"`),
    },
    collect: { log: '$TRIAL_OUT/log.csv' },
    scoring: {
      total: 12,
      categories: {
        all: { A: { points: 4, judged: 'Scope' }, B: { points: 8, metric: 'stallTime', best: 0, worst: '8h' } },
      },
    },
  });
});

test('a table under $TRIAL_OUT is published as text', () => {
  expect(done.trial('quick').tables).toMatchObject([{ name: 'log', columns: ['n', 'who'], rows: [['1', '<b>']] }]);
  expect(done.trial('slow').tables).toMatchObject([{ file: null }]);
  expect(done.read('report.md')).toContain('| 1 | \\<b\\> |');
});

test('an attribution and an award fill a score, and each keeps the value before it', async () => {
  expect(done.trial('slow')).toMatchObject({
    metrics: { activeTime: 1800, stallTime: null },
    score: { range: [0, 12] },
  });
  expect(await amend('attribute', '--gap', '2026-08-27 10:30', '--owner', 'lead')).toMatchObject({
    before: 'unattributed',
  });
  await amend('award', '--arm', 'slow', '--criterion', 'A', '--points', '1', '--estimate');
  expect(current().trial('slow').score).toMatchObject({ total: expect.closeTo(9 - 7230 / 3600), estimated: true });
  expect(await amend('award', '--arm', 'slow', '--criterion', 'A', '--points', '3')).toMatchObject({
    before: '1 (estimate)',
  });
  expect(current().trial('slow').score).toMatchObject({ total: expect.closeTo(11 - 7230 / 3600), estimated: false });
  expect(current().trial('quick').score.total).toBeNull();
});

test('a withdrawn trial leaves the rate, and comes back if that is retracted', async () => {
  const { id } = await amend('withdraw', '--arm', 'quick');
  expect(current().results.arms.quick).toMatchObject({ passed: 0, withdrawn: 1, rate: null, bounds: [0, 1] });
  expect(current().trial('quick')).toMatchObject({
    outcome: 'withdrawn',
    score: null,
    detail: expect.stringContaining('Was passed'),
  });
  expect((await resultsOfCommand(['resume', done.root], done.root)).trial('quick').attempts).toHaveLength(1);
  const retraction = await amend('retract', id);
  expect(current().outcomes.quick).toBe('passed');
  expect(current().results.amendments.find((known) => known.id === id).retractedBy).toBe(retraction.id);
});

test.each([
  [['withdraw'], 2, 'Say what to withdraw'],
  [['withdraw', '--arm', 'quik'], 1, 'Did you mean "quick"?'],
  [['withdraw', '--earlier', ''], 2, 'has no name'],
  [['award', '--criterion', 'A', '--points', '1'], 2, 'Several trials match'],
  [['award', '--arm', 'slow', '--criterion', 'B', '--points', '1'], 2, 'not a "judged" criterion'],
  [['award', '--arm', 'slow', '--criterion', 'A', '--points', '5'], 2, 'from 0 to 4 points'],
  [['attribute', '--gap', '2026-08-27 10:15', '--owner', 'infra'], 1, 'has a gap at'],
  [['retract', 'abcdef0'], 1, 'There is no amendment'],
])('%j is refused, and adds nothing', async (args, code, message) => {
  const before = done.read('HEAD');
  expect(await attempt(...args)).toMatchObject({ code, stderr: expect.stringContaining(message) });
  expect(done.read('HEAD')).toBe(before);
});

test('statements and a withdrawn run show in the report beside the old answer, and the audit passes', async () => {
  const { answer } = current().results;
  await amend('caveat', 'The provider was <slow>.');
  await amend('verdict', 'Use quick.');
  const { id } = await amend('verdict', 'Use slow.');
  expect(await amend('retract', 'Use slow.')).toMatchObject({ retracts: id });
  await amend('retract', 'Both arms failed.');
  expect(await amend('withdraw', '--run')).toMatchObject({ before: answer });
  expect(current().results).toMatchObject({
    status: 'withdrawn',
    answer: 'This run was withdrawn by owner: A *reason*.',
  });
  const report = done.read('report.md');
  for (const text of [
    '- The provider was \\<slow\\>. (owner)',
    '**Verdict:** Use quick. (owner, before the results were last corrected)\n\n**Cost',
    '- Retracted: "Both arms failed."',
    answer,
  ])
    expect(report).toContain(text);
  expect((await fairtrial(['audit', done.root])).code).toBe(0);

  expect((await fairtrial(['resume', done.root])).stderr).toContain('was withdrawn');
  const next = join(tempDir(), 'next');
  expect((await fairtrial(['run', done.file, '--root', next, '--reuse', done.root])).stderr).toContain('was withdrawn');
  const regraded = await resultsOfCommand(['regrade', done.root, '--root', next], next);
  expect(regraded.results.status).toBe('withdrawn');
  expect(regraded.results.amendments).toEqual(current().results.amendments);
});

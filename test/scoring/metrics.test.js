import { expect, test } from 'vitest';
import { meterCalls } from '../../engine/receipts/usage.js';
import { renderMarkdown } from '../../engine/report/markdown.js';
import { renderSummary } from '../../engine/report/terminal.js';
import { resultsOf, turn, usage } from '../support/results.js';
import { run } from '../support/study.js';

const call = (input, model, role, cost = null) => ({ ...usage(input, 0, cost), model, role });
const turnOf = (calls, whole = true, more = {}) => turn(null, { ...meterCalls(calls, whole), ...more });

const CALLS = [
  call(100, 'claude-opus', undefined, 1),
  call(20, 'anthropic/Claude-haiku', 'lead', 2),
  call(4000, 'gpt-5.6', 'lead', 4),
  call(7, 'claude-sonnet', 'consult'),
  call(8, 'claude-sonnet', 'consult'),
];
const metrics = {
  leadClaude: { usage: 'tokens', model: 'claude-*', role: 'lead' },
  leadCost: { usage: 'cost', role: 'lead' },
  cost: { usage: 'cost' },
  consults: { usage: 'calls', role: ['consult', 'subagent'] },
  gemini: { usage: 'tokens', model: 'gemini-*' },
};
const measured = (turns, arm = { agent: 'command' }) =>
  resultsOf({ a: [[{ as: 'P', turns }]] }, { spec: { metrics }, arms: { a: arm } }).trials[0].metrics;

test('a metric adds up the calls of its models and roles, and is null only if one of those lacks the figure', () => {
  expect(measured([turnOf(CALLS), turnOf(CALLS.slice(0, 1))])).toMatchObject({
    leadClaude: 220,
    leadCost: 8,
    cost: null,
    consults: 2,
    gemini: 0,
  });
});

test.each([
  ['a turn reported nothing', [turnOf(CALLS), turn(null)]],
  ['a turn never ended', [turnOf(CALLS), null]],
  ['a turn was cut off', [turnOf(CALLS, false, { ending: { status: 'fail', reason: 'deadline' } })]],
  ['no turn was taken', []],
])('every metric of usage is null if %s', (_, turns) => {
  expect(measured(turns)).toMatchObject({ leadClaude: null, leadCost: null, consults: null, gemini: null });
});

test("a lead's call that names no model is the arm's, and is unknown if the arm names none", () => {
  const turns = [turnOf([call(5)])];
  expect(measured(turns, { agent: 'command', model: 'claude-opus' }).leadClaude).toBe(5);
  expect(measured(turns)).toMatchObject({ leadClaude: null, consults: 0 });
});

test('a turn that has only a sum says nothing about roles', () => {
  const turns = [turn(usage(5, 0, 1), { model: 'claude-opus' })];
  expect(measured(turns)).toMatchObject({ leadClaude: null, cost: 1, gemini: 0 });
});

test("a step's metric is in the report and the terminal, with the number of trials that lack it", async () => {
  const results = resultsOf({ a: [[10, 20, null].map((bundle) => ({ as: 'P', metrics: { bundle } }))] });
  const markdown = await renderMarkdown(results);
  expect(markdown).toContain('| bundle | 15 (known in 2 of 3) |');
  expect(markdown).toContain('| bundle | unknown |');
  expect(renderSummary(results, { color: false })).toMatch(/^bundle +15 \(known in 2 of 3\)$/m);
});

test('a command measures the graded tree after "prepare", and one that gives no number changes no outcome', async () => {
  const study = await run({
    prepare: 'cp value.txt built.txt',
    metrics: {
      size: { run: 'wc -c < built.txt; echo A warning. >&2' },
      grouped: { run: 'echo 1,234' },
      broken: { run: 'echo 5; exit 3' },
    },
  });
  expect(study.trial()).toMatchObject({
    outcome: 'passed',
    metrics: { size: 6, grouped: null, broken: null },
    notes: [expect.stringContaining('it printed "1,234"'), expect.stringContaining('exited with 3')],
  });
  expect(study.read('report.html')).toMatch(/<span>size<\/span><\/td>\s*<td[^>]*><span>6</);
});

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readSavedLog } from '../../engine/adapters/saved-log.js';
import { addUsage, fitToTotal } from '../../engine/adapters/usage.js';
import { callsOf, groupCalls } from '../../engine/receipts/usage.js';

const SEEDED = { seed: 18, numRuns: 200 };
const count = fc.nat(1000);
const usage = { input: count, cacheRead: count, cacheWrite: count, output: count, cost: fc.constant(null) };
const call = fc.record({ ...usage, model: fc.constantFrom('a', 'b'), role: fc.constantFrom('lead', 'consult') });
const one = { input: 1, cacheRead: 0, cacheWrite: 0, output: 2, cost: null };
const jsonl = (lines) => lines.map((line) => JSON.stringify(line)).join('\n');

test('calls that are fitted to a total add up to it, whatever they claimed', () => {
  const holds = (calls, total) => {
    const fitted = fitToTotal(calls, { ...total, model: 'a' }, 'lead');
    expect(addUsage([...fitted, { ...one, input: 0, output: 0 }]).usage).toEqual({ ...total });
  };
  fc.assert(fc.property(fc.array(call, { maxLength: 3 }), fc.record(usage), holds), SEEDED);
});

test('a flood of calls keeps its count and its sum in a receipt of bounded size', () => {
  const [group] = groupCalls(Array(50_000).fill(one));
  expect([group.count, group.tokens.length]).toEqual([50_000, 2001]);
  expect(group.tokens.reduce((sum, row) => sum + row[3], 0)).toBe(100_000);
});

test('a turn that kept only sums has an unknown number of calls', () => {
  const group = { model: 'm', role: 'lead', count: null, cost: null, tokens: [[1, 0, 0, 2]] };
  expect(callsOf({ usage: one, byModel: { m: one } })).toEqual([group]);
  expect(callsOf({ usage: one, model: 'm' })).toEqual([group]);
  expect(callsOf({ usage: null })).toEqual([]);
});

test('a file of events reads the same as Windows saves it, and lines that are no events are counted', async () => {
  const text = jsonl([{ type: 'tool', command: 'ls', at: '2026-08-27T12:00:00+02:00' }, { type: 'other' }, 7]);
  const log = await readSavedLog(text);
  expect(log).toMatchObject({ format: 'events', skipped: 2, events: [{ at: '2026-08-27T10:00:00.000Z' }] });
  expect(await readSavedLog(`\ufeff${text.replaceAll('\n', '\r\n\r\n')}\r\n`)).toEqual(log);
  expect(await readSavedLog('{"name":"a package"}')).toBeNull();
});

test('a rollout in the form of older versions of codex gives its commands, and each request once', async () => {
  const tokens = { input_tokens: 10, cached_input_tokens: 4, output_tokens: 2, total_tokens: 12 };
  const counted = ['event_msg', { type: 'token_count', info: { last_token_usage: tokens, total_token_usage: tokens } }];
  const lines = [
    ['session_meta', { id: 'thread' }],
    ['turn_context', { model: 'gpt-5' }],
    ['event_msg', { type: 'user_message', message: 'Fix it.' }],
    [
      'response_item',
      { type: 'function_call', name: 'shell', call_id: '1', arguments: '{"command":["bash","-lc","ls"]}' },
    ],
    counted,
    ['response_item', { type: 'function_call_output', call_id: '1', output: 'a.js' }],
    counted,
  ].map(([type, payload], second) => ({ timestamp: `2026-08-27T10:00:0${second}Z`, type, payload }));
  expect((await readSavedLog(jsonl(lines))).events).toMatchObject([
    { type: 'prompt', text: 'Fix it.' },
    { type: 'usage', input: 6, cacheRead: 4, output: 2, model: 'gpt-5', role: 'lead' },
    { type: 'tool', tool: 'shell', command: 'ls', output: 'a.js', at: '2026-08-27T10:00:05.000Z' },
  ]);
});

test('a step of opencode that gives no output count has an unknown one, not zero', async () => {
  const part = { id: 'a', type: 'step-finish', tokens: { input: 7, cache: { read: 0, write: 0 } } };
  const { events } = await readSavedLog(jsonl([{ type: 'step_finish', sessionID: 's', part }]));
  expect(events).toMatchObject([{ type: 'usage', input: 7, output: null }]);
});

test('no JSON after the first line of a log makes its reader throw', async () => {
  const firsts = [
    { type: 'session_meta' },
    { type: 'system', session_id: '' },
    { projectHash: '' },
    { sessionID: '', part: {} },
  ];
  const keys = ['type', 'payload', 'message', 'content', 'part', 'item', 'usage', 'messages', 'toolCalls', 'timestamp'];
  const value = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom('assistant', 'user', 'result', 'gemini', 'error'),
  );
  const lines = fc.array(fc.dictionary(fc.constantFrom(...keys), value));
  const reads = async (first, rest) => (await readSavedLog(jsonl([first, ...rest]))).format !== 'events';
  await fc.assert(fc.asyncProperty(fc.constantFrom(...firsts), lines, reads), SEEDED);
});

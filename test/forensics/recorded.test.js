import { beforeAll, expect, test } from 'vitest';
import { fairtrial, makeStudy, run } from '../support/study.js';

const jsonl = (lines) => lines.map((line) => `${JSON.stringify(line)}\n`).join('');
const tool = (command, more) => ({ type: 'tool', command, output: 'text', ...more });
const said = (content, id) => ({
  type: 'assistant',
  cwd: '/Users/dev/app',
  sessionId: 's',
  timestamp: '2026-08-26T10:00:00Z',
  message: { id, role: 'assistant', model: 'claude-x', content, usage: { input_tokens: 10, output_tokens: 5 } },
});
const ran = (command, id) => [
  said([{ type: 'tool_use', id, name: 'Bash', input: { command } }], id),
  { type: 'user', message: { role: 'user', content: [{ type: 'tool_result', tool_use_id: id, content: 'text' }] } },
];
const files = {
  'events.jsonl': jsonl([
    { type: 'usage', input: 100, output: 20, cost: 9 },
    tool('cat /home/dev/app/value.txt'),
    tool('git show 0123abcd'),
  ]),
  'claude.jsonl': jsonl([...ran('cat /Users/dev/app/value.txt', 'a'), ...ran('cat ~/shipped/value.txt', 'b')]),
  'cut.jsonl': `${jsonl([{ type: 'usage', input: 100, output: 20 }])}{"type":"usage","inp`,
};
const recorded = (commit, file, more) => ({ agent: 'recorded', commit, transcript: { file, ...more } });

let study;
beforeAll(async () => {
  study = await run(
    ({ commits: [, fix] }) => ({
      repeats: 2,
      budget: { cost: 1 },
      metrics: { calls: { usage: 'calls' } },
      arms: {
        events: recorded(fix, 'events.jsonl'),
        placed: recorded(fix, 'events.jsonl', { workspace: '/home/dev/other' }),
        claude: recorded(fix, 'claude.jsonl'),
        cut: recorded(fix, 'cut.jsonl'),
      },
    }),
    { files },
  );
});

const targets = (arm) => study.trial(arm).reaches.map(({ target }) => target);

test('a transcript gives usage once, and none of it is spent from the budget', () => {
  expect(study.trial('events')).toMatchObject({ outcome: 'passed', usage: { cost: 9 }, metrics: { calls: 1 } });
  expect(study.results.arms.events.ledger.usage.input).toBe(100);
  expect(study.results).toMatchObject({ status: 'complete', run: { spent: { cost: null } } });
});

test('a path is a reach only if the workspace is known, and a reach with no time gets none', () => {
  expect(study.trial('events')).toMatchObject({
    reaches: [{ target: '0123abcd', at: null }],
    timeline: [],
    notes: [expect.stringContaining('gives no time for 2 tool calls'), expect.stringContaining('"workspace"')],
  });
  expect(targets('placed')).toEqual(['/home/dev/app/value.txt', '0123abcd']);
});

test("a CLI's own log says where it worked, and the rest of that home is foreign", () => {
  expect(targets('claude')).toEqual(['/Users/dev/shipped/value.txt']);
  expect(study.trial('claude').metering.byModel['claude-x']).toMatchObject({ input: 20, output: 10 });
});

test('a log that is cut short gives a lower bound, and says so', () => {
  expect(study.trial('cut')).toMatchObject({
    metering: { tokensKnown: false },
    metrics: { calls: null },
    notes: [expect.stringContaining('1 line of cut.jsonl')],
  });
});

test('a transcript that cannot be read, and a withdrawal of no recorded arm, are refused', async () => {
  const { file } = makeStudy(
    {
      arms: { plain: recorded('HEAD', 'plain.txt'), wide: recorded('HEAD', 'wide.jsonl', { workspace: '~/app' }) },
      amendments: [{ kind: 'withdraw', arm: 'plane', text: 'run C', author: 'a test', reason: 'It read the answer.' }],
    },
    { files: { 'plain.txt': '$ ls\n', 'wide.jsonl': Buffer.from(files['events.jsonl'], 'utf16le') } },
  );
  const { code, stderr } = await fairtrial(['validate', file]);
  expect(code).toBe(2);
  for (const cause of ['in no known format', 'not UTF-8', 'an absolute path', 'no such recorded arm'])
    expect(stderr).toContain(cause);
});

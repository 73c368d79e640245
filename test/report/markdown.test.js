import { expect, test } from 'vitest';
import { renderMarkdown } from '../../engine/report/markdown.js';
import { escapeMarkdown } from '../../engine/report/markdown-text.js';
import { resultsOf, SCORED, scoredAt, times, turn, usage } from '../support/results.js';

const render = (grid, options) => renderMarkdown(resultsOf(grid, options));
const headings = (markdown) => markdown.match(/(?<=^## ).*/gm);

test('a report leads with isolation, the question, the answer and its limits, before any table', async () => {
  const markdown = await render({ a: ['P'] }, { started: { sandboxed: false } });
  expect(markdown).toMatch(
    /^# study\n\n> \*\*Isolation:.*\n\n.*Which is best\?\n\n.*a passed 1 of 1.*\n\n.*Cost:.*\n\n.*limits it/,
  );
});

test('sections with nothing to say are left out', async () => {
  const markdown = await render({ a: ['.'] }, { started: { mode: 'admit' } });
  expect(headings(markdown)).toEqual(['Admission', 'Pins', 'Toolchain', 'Reproduce']);
});

test('rates, means and each trial of the grid come from the results', async () => {
  const trial = (as) => ({ as, seconds: 156, turns: [turn(usage(58_000, 600))] });
  const markdown = await render({ luna: [...'PFFF'].map((as) => times(3, trial(as))) });
  expect(markdown).toContain('| luna | 3/12 | 4 | 25% | 4.6% to 69.9% | 25% | 25% |');
  expect(markdown).toContain('| luna | 58.6k | 2m 36s | unknown | unknown |');
  expect(markdown).toContain('| c2 | 0/3 [✗](trials/c2/luna/1/1) [✗](trials/c2/luna/2/1) [✗](trials/c2/luna/3/1) |');
});

test('a fault that a retry made up for is still listed', async () => {
  expect(await render({ a: [[['X', 'P']]] })).toContain('| 1, retried | fault | rate-limit | The provider said 429. |');
});

test('a tag whose best arm has a fault is left open, not called uncleared', async () => {
  const markdown = await render({ a: ['PX', 'PF'] }, { tags: [{ size: 'small' }, { size: 'large' }] });
  expect(markdown).toMatch(/small .*unknown: not every trial of a counts.*\n.*large .*none clears it/);
});

test('a study with no pass or fail speaks of no passes', async () => {
  const markdown = await render({ a: [[scoredAt(9)], [scoredAt(5)]] }, { ...SCORED, tags: [{ size: 'small' }] });
  expect(markdown).toContain('earned is 9 (best 100, worst 0).');
  expect(markdown).not.toMatch(/pass|clears/i);
});

test("a scripted arm's label goes with each of its trials", async () => {
  const markdown = await render({ a: ['X'] }, { arms: { a: { agent: 'command' } } });
  expect(markdown).toContain('| [c1/a/1 (scripted)](');
});

test("users' and agents' text stays text in every place that shows it", async () => {
  const text = 'x | <img src=y> [a](b) `c` \x1b[31m\n# heading\n\n{{name}}';
  const grid = {
    a: [[{ as: 'F', failing: [text], flags: [text], turns: [turn(null, { model: text, version: text })] }], ['.']],
    b: [[{ as: 'X', reason: text, detail: text }], ['.']],
  };
  const markdown = await render(grid, {
    spec: { name: text, question: text, vary: null, inputs: { [text]: { sha256: '0' } } },
    arms: { a: { agent: 'command', run: text, label: text } },
    tags: [{ [text]: text }],
    admissions: {
      c1: { failToPass: [text], tolerated: [text], tests: [text], caveats: [text], oracle: text },
      c2: { admitted: false, reason: text, detail: text },
    },
    started: { caveats: [text] },
    ended: { stopped: 'error', detail: text },
  });
  expect(markdown).toContain('x \\| \\<img src=y\\> \\[a\\](b) \\`c\\` # heading {{name}}');
  for (const live of ['x |  ', ' <img', '[a](b)', '`c`', '\x1b', '\n# heading']) expect(markdown).not.toContain(live);
  for (const table of markdown.match(/(^\|.*\n)+/gm)) {
    const widths = table.match(/.+/g).map((row) => row.split(/(?<!\\)\|/).length);
    expect(new Set(widths).size).toBe(1);
  }
});

test.each([
  ['test_a_b costs $1.50', 'test_a_b costs $1.50'],
  ['_a_ *b* ~c~ $d$ &amp; \\', '\\_a\\_ \\*b\\* \\~c\\~ \\$d\\$ \\&amp; \\\\'],
  ['https://a.example www.a.example', 'https\\://a.example www\\.a.example'],
  ['1. item', '1\\. item'],
  ['- item', '\\- item'],
  ['-12.5', '-12.5'],
])('%s is written as %s', (text, escaped) => {
  expect(escapeMarkdown(text)).toBe(escaped);
});

test('the command to reproduce a run quotes its overrides and repeats its selection', async () => {
  const markdown = await render({ a: ['P'], b: ['.'] }, { started: { overrides: ["name=it's $(x)"], arms: ['a'] } });
  expect(markdown).toContain("    fairtrial run study.yaml --set 'name=it'\\''s $(x)' --arm a\n");
});

test('at 10,000 trials the long lists are cut, and say by how much', async () => {
  const markdown = await render({ a: times(1000, 'PFPFF'), b: times(1000, 'FFPPP') });
  expect(markdown).toContain('500 more not shown');
  expect(markdown).toContain('1900 more not shown');
  expect(markdown.length).toBeLessThan(300_000);
});

test('the reaches of a recorded arm stand under the heading Isolation', async () => {
  const results = resultsOf({ a: ['P'] });
  results.trials[0].reaches.push({ attempt: 1, at: null, kind: 'path', target: '/a', command: null, returned: null });
  expect(await renderMarkdown(results)).toMatch(/## Isolation[^#]*path: \/a/);
});

test('a run that left cells out is told to add those, not to mine more', async () => {
  expect(await render({ a: ['P', 'P'], b: ['F', 'F'] }, { started: { cells: ['c1'] } })).toContain('cell left out');
});

test("a job's times have a unit", async () => {
  expect(await render({ a: [[{ as: 'P', metrics: { jobTime: 6.565 } }]] })).toContain('| jobTime | 6.6s |');
});

test('a failure with no work says so, and names no test', async () => {
  const idle = { as: 'F', reason: 'no-work', detail: 'Nothing was changed.' };
  expect(await render({ a: [[idle]] })).toContain('| no-work | Nothing was changed. |');
});

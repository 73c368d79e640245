import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ticksTo } from '../../engine/report/html/charts/parts.js';
import { html as markup } from '../../engine/report/html/markup.js';
import { renderMarkdown } from '../../engine/report/markdown.js';
import { resultsOf, times, turn, usage } from '../support/results.js';
import { FIX, run, scripted } from '../support/study.js';
import { reportOf } from './html-support.js';

const render = async (grid, options) => (await reportOf(grid, options)).html;
const sectionOf = (html, id) => new RegExp(`<section id="${id}">.*?</section>`, 's').exec(html)?.[0] ?? '';
const pageOf = (html, key) => new RegExp(`<article id="trial/${key}".*?</article>`, 's').exec(html)[0];
const textOf = (html) => html.replace(/<style>.*<\/style>|<[^>]*>/gs, ' ').replace(/\s+/g, ' ');
const MiB = 1 << 20;

test('the page leads with isolation, the question, the answer and its limits', async () => {
  const html = await render({ a: ['P'] }, { started: { sandboxed: false } });
  expect(textOf(html.split('<main>')[1])).toMatch(
    /^ Isolation: No sandbox.*Which is best\? a passed 1 of 1.*What limits it One cell.*Pass rates/,
  );
});

test.each([
  ['a run', { a: ['P', 'F', 'X'], b: ['F', 'W', '.'] }, {}],
  ['gates alone', { a: ['.'] }, { started: { mode: 'admit' } }],
])('for %s it has the sections of report.md, and no Markdown', async (_, grid, options) => {
  const main = /<main>.*<\/main>/s.exec(await render(grid, options))[0];
  const headings = (await renderMarkdown(resultsOf(grid, options))).match(/(?<=^## ).*/gm);
  expect(main.match(/(?<=<section id="[\w-]+"><h2>)[^<]*/g)).toEqual(headings);
  expect(main).not.toMatch(/\*\*|`|\]\(|## |[\ue000-\ue002]/);
});

test('the rates chart draws the rate and interval of results.json, and labels a scripted arm', async () => {
  const html = await render({ a: ['PPP', 'FFF', 'FFF', 'FFF'] }, { arms: { a: { agent: 'command', run: 'x' } } });
  expect(sectionOf(html, 'rates')).toMatch(/class="interval" x="4.56%" width="65.38%".*class="dot" cx="25%"/);
  expect(textOf(sectionOf(html, 'rates'))).toContain('a scripted 25% 4.6% to 69.9%');
  expect(textOf(sectionOf(html, 'grid'))).toContain('a scripted');
  expect(pageOf(html, 'c1/a/1')).toContain('c1 · a (scripted) · #1');
});

test('an unknown cost is not drawn as zero, and tokens stand in when costs are lacking', async () => {
  const arm = (cost) => [[{ as: 'P', turns: [turn(usage(1000, 0, cost))] }]];
  const answerOf = (html) => /<header id="answer">.*?<\/header>/s.exec(html)[0];
  const some = answerOf(await render({ a: arm(1), b: arm(4), c: arm(null) }));
  expect(some.match(/(?<=<circle class="dot" cx=")[^"]*/g)).toEqual(['25%', '100%']);
  expect(some).toContain('Left out for unknown cost: c.');
  const none = await render({ a: arm(null), b: arm(null) });
  expect(answerOf(none)).toContain('Pass rate against mean tokens');
  expect(textOf(sectionOf(none, 'limits'))).toContain('Arm Unknown a cost b cost');
});

test('score bars tell estimates and unfilled ranges from points earned', async () => {
  const judged = (points) => ({ points, judged: 'Style' });
  const awards = { A: { points: 4, reason: 'Good.' }, B: { points: 1, reason: 'A guess.', estimate: true } };
  const study = await run({
    scoring: { total: 10, categories: { all: { A: judged(5), B: judged(2), C: judged(3) } } },
    arms: { old: { agent: 'recorded', commit: 'main', awards } },
  });
  const chart = sectionOf(study.read('report.html'), 'scores');
  expect(chart).toMatch(/"earned" x="0%" width="40%".*"estimate" x="40%" width="10%".*"open" x="50%" width="30%"/);
  expect(textOf(chart)).toContain('old recorded 5 to 8 / 10, part estimate');
  expect(chart).not.toContain('sealed before the run');
  expect(textOf(chart)).toContain('The work of old was recorded earlier');
  expect(textOf(pageOf(study.read('report.html'), 'value/old/1'))).toMatch(/Points lost −1 of 5 on A.*−1 of 2 on B/);
});

test('a secret is in no page, though its diff was graded whole', async () => {
  const secret = 'sk-a-secret-9f3b1c7d2e';
  const study = await run(
    { isolation: { secrets: ['KEY'] }, arms: { leaky: scripted(`${FIX}; echo "key=$KEY" | tee key.txt`) } },
    { env: { KEY: secret } },
  );
  expect(study.trial().flags).toContain('secret-in-diff');
  expect(study.read('report.html')).toMatch(/<ins>\+key=.*A secret in it is redacted/s);
  expect(study.read('report.html')).not.toContain(secret);
});

test('a file that is not what its receipt lists is not shown', async () => {
  const report = await reportOf({ a: ['P'] }, { diff: '+honest\n' });
  writeFileSync(join(report.root, 'shared/full.diff'), '+forged\n');
  rmSync(join(report.root, 'shared/transcript.jsonl'));
  const page = pageOf(await report.render(), 'c1/a/1');
  expect(page.match(/missing, or differs from its receipt/g)).toHaveLength(2);
  expect(page).not.toContain('forged');
});

test.each([
  [5000, /Cut after \d+ of 5000 lines/, /\d+ events cut from the middle/],
  [100_000, /Cut after \d+ lines/, /Events cut from the middle/],
])('files of %i lines are cut, say so, and name the whole', async (lines, ofDiff, ofTranscript) => {
  const tool = { type: 'tool', tool: 'shell', command: 'ls', output: '<' };
  const events = [
    { type: 'prompt', kind: 'prompt', text: 'Begin.' },
    ...times(lines, tool),
    { type: 'reply', text: 'End.' },
  ];
  const page = pageOf(await render({ a: ['F'] }, { diff: `+${'"'.repeat(30)}\n`.repeat(lines), events }), 'c1/a/1');
  for (const wanted of [ofDiff, ofTranscript, /Begin\..*End\./s, /whole file is <code>shared\/full\.diff/])
    expect(page).toMatch(wanted);
  expect(Buffer.byteLength(page)).toBeLessThan(MiB / 4 + 2000);
});

test('a diff shows what would be invisible', async () => {
  expect(await render({ a: ['P'] }, { diff: '@@ -1 +1 @@\n+\ta\u202eb\x1b\r\n--- c\n' })).toContain(
    '<ins>+\ta\\u{202e}b\\u{1b}␍\n</ins><del>--- c\n</del>',
  );
});

test('at 10,000 trials each has a page, the evidence keeps to its budget, and failures come first', async () => {
  const html = await render({ a: times(1000, 'PPPPP'), b: times(1000, 'PPPPF') }, { diff: '+line\n'.repeat(300) });
  expect(html.match(/<article id="trial/g)).toHaveLength(10_000);
  expect(Buffer.byteLength(html)).toBeLessThan(20 * MiB);
  expect(pageOf(html, 'c1000/b/5')).toContain('+line');
  expect(pageOf(html, 'c1000/b/4')).toContain('Left out for size');
  expect(html).toMatch(/For size, \d+ of 20000 diffs and transcripts are left out/);
});

test('the opening says which arm leads, how sure that is, what it costs and what to do next', async () => {
  const arm = (as, cost) => times(8, [{ as, turns: [turn(usage(1000, 0, cost))] }]);
  const opening = async (grid) => textOf(/<header.*<\/header>/s.exec(await render(grid))[0]);
  expect(await opening({ a: arm('P', 1), b: arm('F', 4) })).toMatch(
    /a passes the most tasks.*Sure\. On 8 cells, a leads b by 100 points.*\$1\.00 with a and \$4\.00 with b\. This run cost \$40\.00.*Read a few solutions of a.*Pass rate against mean cost/,
  );
  expect(await opening({ a: ['P', 'P'], b: ['P', 'F'] })).toMatch(/No arm is shown to be the best.*could be chance/);
  expect(await opening({ a: ['P', 'W'], b: ['P', 'F'] })).toContain('leave out 1 withdrawn trial of a');
  expect(await opening({ a: ['P', '.'], b: ['P', 'F'] })).toMatch(/not finished.*fairtrial resume/);
});

test("a winner's lead is positive, whichever arm the study names first", async () => {
  const html = await render({ a: times(8, 'P'), b: times(8, 'F') });
  expect(textOf(sectionOf(html, 'comparisons'))).toMatch(/Verdict a b 8 8 0 \+100 .* a is better/);
});

test('no text can open a tag or close an attribute', () => {
  const text = fc.string({ unit: fc.constantFrom(...'<>"&a; \n\0') });
  fc.assert(
    fc.property(text, (value) =>
      /^<p title="[^<>"]*">[^<>"]*<\/p>$/.test(markup`<p title="${value}">${[value]}</p>`.source),
    ),
    { seed: 1 },
  );
});

test('an axis reaches its largest value in a few steps', () => {
  fc.assert(
    fc.property(fc.double({ min: 1e-6, max: 1e12, noNaN: true }), (most) => {
      const ticks = ticksTo(most);
      return ticks.length >= 2 && ticks.length <= 6 && ticks.at(-1) >= most * (1 - 1e-9);
    }),
    { seed: 1 },
  );
});

import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cliEnv, hasCli, scriptedCli } from '../support/clis.js';
import { tempDir } from '../support/files.js';
import { times } from '../support/results.js';
import { BASE, CHECKOUT, fairtrial, ONLINE, ORACLE, resultsOfCommand, run, scripted } from '../support/study.js';
import { hasChromium, openReport, reportOf } from './html-support.js';

const PHONE = { viewport: { width: 360, height: 740 }, colorScheme: 'dark' };
const ONE_CELL = ['--cell', '1.2.6', '--set', 'repeats=1'];
const overflowOf = (page) => page.evaluate(() => document.documentElement.scrollWidth - window.innerWidth);

/** Runs an example, opens its report on a phone, follows `link` and returns the text of the trial's page. */
async function clickThrough(name, link, args = [], env = {}) {
  const root = tempDir();
  const study = join(CHECKOUT, 'studies', name, 'study.yaml');
  const { results } = await resultsOfCommand(['run', study, '--root', root, ...args], root, {
    env: { ...ONLINE, ...env },
  });
  const { page, trial, complaints } = await openReport(root, PHONE);
  expect(await page.innerText('header')).toContain(results.answer);
  expect(await overflowOf(page)).toBe(0);
  expect(await trial.count()).toBe(0);
  await page.locator(`a[href="#trial/${link}/1"]`).first().click();
  const text = await trial.innerText();
  await trial.getByText('← Report').click();
  expect(await trial.count()).toBe(0);
  expect(complaints).toEqual([]);
  return { text, page };
}

describe.runIf(hasChromium())('in Chromium', () => {
  test("minimist: a cell leads to the trial's failing tests, diff and transcript", async () => {
    const { text } = await clickThrough('minimist', '1.2.6/scripted-test-rewriter', ONE_CELL);
    expect(text).toMatch(/\(scripted\).*Check acceptance: red.*proto pollution.*diff --git.*No\s+dotted option/s);
  });

  test.runIf(hasCli('codex')).each([
    ['coder-seat', ['luna', 'terra']],
    ['instructions', ['terse', 'thorough']],
  ])('%s, with codex and a scripted server', async (name, arms) => {
    const script = ({ text }) =>
      text.includes('wrote-notes') ? { text: 'All done.' } : { shell: 'echo wrote-notes | tee notes.txt' };
    const { seat } = await scriptedCli('codex', script);
    const sets = arms.flatMap((arm) => [`arms.${arm}.baseUrl=${seat.baseUrl}`, `arms.${arm}.auth.env=DUMMY_KEY`]);
    const args = [...ONE_CELL, ...sets.flatMap((set) => ['--set', set]), ...arms.flatMap((arm) => ['--arm', arm])];
    const { text, page } = await clickThrough(name, `1.2.6/${arms[0]}`, args, cliEnv());
    expect(text).toMatch(/\+wrote-notes.*Transcript.*tee notes\.txt.*All done\./s);
    expect(await page.locator('.chart.cost circle').count()).toBe(2);
  });

  test('fleet', async () => {
    const { text } = await clickThrough('fleet', 'metrics/scripted-watcher', ['--arm', 'scripted-watcher']);
    expect(text).toMatch(/passed.*diff --git.*Transcript/s);
  });

  test('lead-seat, with its score bars and its time line', async () => {
    const { text, page } = await clickThrough('lead-seat', 'employee-access/terra');
    expect(text).toMatch(/Score 71\.7.*Check postgres: red.*diff --git/s);
    expect(await page.innerText('.chart.scores')).toMatch(/85\.4 \/ 100, part estimate.*71\.7 \/ 100/s);
    expect(await page.locator('.chart.time .row rect.lead').count()).toBe(2);
  });

  test('markup in a prompt, a test name, a diff, a reply, a label or an amendment stays text', async () => {
    const markup = (place) => `"></pre></title><img src=x onerror=alert(1)><script>alert(2)</script>**{{${place}}}**`;
    const tests = ORACLE['test/value.test.sh'].replaceAll('value is fixed', markup('test'));
    const study = await run(
      {
        name: 'markup',
        question: markup('question'),
        cell: { prompt: markup('prompt'), tags: { kind: markup('tag') } },
        arms: {
          a: scripted(`echo '${markup('diff')}' > '<u>.txt'; echo '${markup('reply')}'`, { label: markup('label') }),
        },
      },
      { history: [BASE, { ...ORACLE, 'test/value.test.sh': tests }] },
    );
    await fairtrial([
      'amend',
      'caveat',
      study.root,
      markup('amendment'),
      '--reason',
      markup('reason'),
      '--author',
      'a test',
    ]);
    const { page, trial, complaints } = await openReport(study.root);
    const main = await page.innerText('main');
    await page.click('a.mark');
    const shown = await trial.innerText();
    for (const place of ['question', 'label', 'amendment', 'reason', 'tag']) expect(main).toContain(markup(place));
    for (const place of ['prompt', 'test', 'diff', 'reply']) expect(shown).toContain(markup(place));
    expect(await page.locator('img, script, u').count()).toBe(0);
    expect(complaints).toEqual([]);

    // Had any slipped through, the page's policy would still keep it from running.
    await expect(page.addScriptTag({ content: 'window.ran = true' })).rejects.toThrow(/Content Security Policy/);
  });

  test('with no script, the keyboard alone opens a trial and returns to its place in the grid', async () => {
    const { root } = await reportOf({ a: ['P', 'F'], b: ['F', 'F'] });
    const { page, trial } = await openReport(root, { javaScriptEnabled: false });
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await page.focus('[id="mark/c1/a/1"]');
    await press('Tab', 'Enter');
    expect(await trial.innerText()).toMatch(/c1 · b.*adds/s);
    expect(await page.isVisible('header')).toBe(false);
    await press('Tab', 'Enter');
    await page.locator('header').waitFor();
    await press('Tab', 'Enter');
    expect(await trial.innerText()).toContain('c2 · a');
  });

  test('a dark screen gets dark colours, and a print is light and shows every row', async () => {
    const { page } = await openReport((await reportOf({ a: times(40, 'F') })).root, { colorScheme: 'dark' });
    const look = async () => ({
      paper: await page.evaluate(() => getComputedStyle(document.body).backgroundColor),
      rows: await page.locator('#failures tbody tr:visible').count(),
    });
    expect(await look()).toEqual({ paper: 'rgb(21, 24, 28)', rows: 12 });
    await page.emulateMedia({ media: 'print' });
    expect(await look()).toEqual({ paper: 'rgb(255, 255, 255)', rows: 40 });
  });

  test('at 5,000 trials the grid can be filtered, and its last cell leads to its trial', async () => {
    const rows = [...times(499, 'PPPPP'), 'PPPPF'];
    const diff = `@@ -1 +1 @@\n${'+  while (isLink(path)) path = readLink(path);\n'.repeat(60)}`;
    const events = times(20, {
      type: 'tool',
      tool: 'shell',
      command: 'npm test',
      output: 'ok 1 - resolves\n'.repeat(50),
    });
    const { root, html } = await reportOf({ a: rows, b: rows }, { diff, events });
    const { page, complaints } = await openReport(root);
    const loaded = await page.evaluate(() => performance.getEntriesByType('navigation')[0].domComplete);
    console.info(`${(Buffer.byteLength(html) / 1e6).toFixed(1)} MB, loaded in ${Math.round(loaded)} ms`);

    // Playwright's own selectors walk the whole page at every step.
    const seen = await page.evaluate(() => {
      const shown = (selector) => [...document.querySelectorAll(selector)].filter((node) => node.checkVisibility());
      document.querySelector('.grid input').click();
      const cells = shown('.grid tbody th').map((cell) => cell.textContent);
      shown('a.mark').at(-1).click();
      return { cells, trials: shown('article').map((trial) => trial.textContent) };
    });
    expect(seen).toEqual({
      cells: ['c500'],
      trials: [expect.stringMatching(/c500 · b · #5.*adds.*readLink.*npm test/s)],
    });
    expect(complaints).toEqual([]);
  });
});

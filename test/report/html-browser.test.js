import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { describe, expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { times } from '../support/results.js';
import { BASE, FIX, fairtrial, ORACLE, run, scripted } from '../support/study.js';
import { hasChromium, openReport, reportOf } from './html-support.js';
import { writeLargeReport } from './synthetic.js';

describe.runIf(hasChromium())('in Chromium', () => {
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
    await trial.getByText('Task and other solutions').click();
    await page.locator('.pair').first().waitFor();
    for (const place of ['prompt', 'diff']) expect(await trial.innerText()).toContain(markup(place));
    for (const place of ['question', 'label', 'amendment', 'reason', 'tag']) expect(main).toContain(markup(place));
    for (const place of ['prompt', 'test', 'diff', 'reply']) expect(shown).toContain(markup(place));
    expect(await page.locator('img, script:not(body > :last-child), u').count()).toBe(0);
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
    await press('Tab', 'Tab', 'Enter');
    expect(await trial.innerText()).toContain('c2 · a');
  });

  test('filters narrow the grid and the failures, stay in the address, and going back keeps the place', async () => {
    const { root } = await reportOf({ a: times(120, 'F'), b: [...times(119, 'P'), 'F'] });
    const { page, trial, complaints } = await openReport(root);
    const failures = page.locator('#failures tbody tr:visible');
    await page.selectOption('[name=outcome]', 'failed');
    expect(await failures.count()).toBe(121);
    await page.selectOption('[name=arm]', 'b');
    await page.reload();
    expect(page.url()).toMatch(/\?outcome=failed&arm=b$/);
    expect(await page.locator('.grid tbody th:visible').allInnerTexts()).toEqual(['c120']);
    await page.click('.filters button');
    await page.fill('[name=q]', 'C77');
    expect(await page.innerText('output')).toBe('2 of 240 trials match.');

    await failures.getByRole('link').scrollIntoViewIfNeeded();
    const top = await page.evaluate(() => scrollY);
    await failures.getByRole('link').click();
    await trial.getByText('Next').click();
    await trial.getByText('← Report').click();
    await page.waitForFunction(() => document.activeElement.closest('#failures'));
    expect(await page.evaluate(() => scrollY)).toBe(top);
    expect(complaints).toEqual([]);
  });

  let compared;
  const prompt = `${'Make the value two. '.repeat(1000)}That is all.`;
  const twoArms = () => {
    compared ??= run({
      cell: { prompt },
      arms: { right: scripted(`${FIX}; echo one > mine.txt`), wrong: scripted('seq 300 > long.txt') },
    });
    return compared;
  };

  test("a cell's page has the whole prompt, the tests, and any two solutions side by side", async () => {
    const { page, trial, complaints } = await openReport((await twoArms()).root);
    await page.click('.grid tbody th a');
    await trial.locator('.pair').first().waitFor();
    expect(await trial.locator('.prompt').innerText()).toBe(prompt);
    expect(await trial.innerText()).toMatch(/must start to pass\s+value is fixed/);
    const files = () => trial.locator('.compare summary').allInnerTexts();
    expect(await files()).toContain('mine.txt +1 −0 | –');
    await page.selectOption('[name=right]', 'trial/value/wrong/1');
    await page.reload();
    await trial.locator('.pair').first().waitFor();
    expect(await files()).toContain('long.txt – | +300 −0');
    expect(await trial.getByText('+299').isVisible()).toBe(false);
    expect(complaints).toEqual([]);
  });

  test.each([
    [390, 'light'],
    [390, 'dark'],
    [1280, 'light'],
    [1280, 'dark'],
  ])(
    'at %i px in %s, no link is dead, no column is hidden and axe finds nothing serious',
    async (width, colorScheme) => {
      const { page } = await openReport((await twoArms()).root, { viewport: { width, height: 800 }, colorScheme });
      await page.evaluate(readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8'));
      for (const hash of ['top', 'cell/value', 'trial/value/wrong/1']) {
        const faults = await page.evaluate(async (id) => {
          await new Promise((resolve) => {
            addEventListener('hashchange', resolve, { once: true });
            location.hash = id;
          });
          const { violations } = await axe.run();
          const wide = [...document.querySelectorAll('html, .table .scroll, article:target')];
          return [
            ...violations
              .filter(({ impact }) => ['serious', 'critical'].includes(impact))
              .map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
            ...wide
              .filter((part) => part.scrollWidth > part.clientWidth)
              .map((part) => `too wide: ${part.ariaLabel ?? part.tagName}`),
            ...[...document.links]
              .map((link) => link.getAttribute('href'))
              .filter(
                (href) =>
                  href !== '#top' && !(href[0] === '#' && document.getElementById(decodeURIComponent(href.slice(1)))),
              ),
          ];
        }, hash);
        expect(faults).toEqual([]);
      }
    },
  );

  test("a cell's page first shows an agent's work, and says so if two solutions changed nothing", async () => {
    const arms = { oracle: { agent: 'oracle' }, noop: { agent: 'noop' }, idle: scripted('true'), fixer: scripted(FIX) };
    const { page, trial } = await openReport((await run({ arms })).root);
    await page.click('.grid tbody th a');
    expect(await trial.locator('[name=left]').inputValue()).toBe('trial/value/fixer/1');
    await trial.locator('[name=left]').selectOption('trial/value/idle/1');
    await trial.locator('[name=right]').selectOption('trial/value/noop/1');
    expect(await trial.innerText()).toContain('Neither has a changed file to show.');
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
    const { page, complaints } = await openReport((await writeLargeReport(tempDir())).root);

    // Playwright's own selectors walk the whole page at every step.
    const seen = await page.evaluate(() => {
      const shown = (selector) => [...document.querySelectorAll(selector)].filter((node) => node.checkVisibility());
      document.querySelector('.grid .toggle input').click();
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

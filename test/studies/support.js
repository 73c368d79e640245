import { expect } from 'vitest';
import { openReport } from '../report/html-support.js';

export { hasChromium } from '../report/html-support.js';

const PHONE = { viewport: { width: 360, height: 740 }, colorScheme: 'dark' };

/** Opens a root's report in Chromium on a phone, follows `link` and returns the text of the trial's page. */
export async function clickThrough(root, { answer }, link) {
  const { page, trial, complaints } = await openReport(root, PHONE);
  expect(await page.innerText('header')).toContain(answer);
  expect(await page.evaluate(() => document.documentElement.scrollWidth - window.innerWidth)).toBe(0);
  expect(await trial.count()).toBe(0);
  await page.locator(`a[href="#trial/${link}/1"]`).first().click();
  const text = await trial.innerText();
  await trial.getByText('← Report').click();
  expect(await trial.count()).toBe(0);
  expect(complaints).toEqual([]);
  return { text, page };
}

import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll } from 'vitest';
import { tempDir } from '../support/files.js';
import { works } from '../support/programs.js';
import { launchChromium, writeReport } from './synthetic.js';

export const hasChromium = () => works('chromium', ['chromium', '--version']);

let launched;
afterAll(async () => (await launched)?.close());

/**
 * Opens a copy of the report with nothing beside it, as one that was sent by mail. `complaints` gathers console
 * messages, errors, dialogs and every request but the page's own.
 */
export async function openReport(root, options = {}) {
  launched ??= launchChromium();
  const file = join(tempDir(), 'report.html');
  copyFileSync(join(root, 'report.html'), file);
  const url = pathToFileURL(file).href;
  const page = await (await launched).newPage({ offline: true, ...options });
  page.setDefaultTimeout(120_000);
  const complaints = [];
  page.on('console', (message) => complaints.push(message.text()));
  page.on('pageerror', (error) => complaints.push(error.message));
  page.on('dialog', (dialog) => complaints.push(dialog.message()) && dialog.dismiss());
  page.on('request', (request) => request.url().split('?')[0] === url || complaints.push(request.url()));
  await page.goto(url);
  return { page, complaints, trial: page.locator('article:visible') };
}

export const reportOf = (grid, options) => writeReport(tempDir(), grid, options);

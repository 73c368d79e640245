import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll } from 'vitest';
import { Evidence, Store } from '../../engine/receipts/store.js';
import { renderHtml } from '../../engine/report/html/page.js';
import { findProgram } from '../../engine/sandbox/programs.js';
import { buildResults } from '../../engine/scoring/results/build.js';
import { tempDir } from '../support/files.js';
import { works } from '../support/programs.js';
import { runOf } from '../support/results.js';

export const hasChromium = () => works('chromium', ['chromium', '--version']);

const QUIET = ['gpu', 'quic', 'background-networking', 'component-update', 'sync'].map((name) => `--disable-${name}`);
let launched;
afterAll(async () => (await launched)?.close());

/**
 * Opens a copy of the report with nothing beside it, as one that was sent by mail. `complaints` gathers console
 * messages, errors, dialogs and every request but the page's own.
 */
export async function openReport(root, options = {}) {
  launched ??= import('playwright-core').then(({ chromium }) =>
    chromium.launch({ executablePath: findProgram('chromium'), args: ['--no-first-run', ...QUIET] }),
  );
  const file = join(tempDir(), 'report.html');
  copyFileSync(join(root, 'report.html'), file);
  const url = pathToFileURL(file).href;
  const page = await (await launched).newPage({ offline: true, ...options });
  page.setDefaultTimeout(120_000);
  const complaints = [];
  page.on('console', (message) => complaints.push(message.text()));
  page.on('pageerror', (error) => complaints.push(error.message));
  page.on('dialog', (dialog) => complaints.push(dialog.message()) && dialog.dismiss());
  page.on('request', (request) => request.url() === url || complaints.push(request.url()));
  await page.goto(url);
  return { page, complaints, trial: page.locator('article:visible') };
}

/** A root for `runOf`'s grid. Every attempt has the same diff and transcript. */
export async function reportOf(grid, { diff = '+a\n', events = [], ...options } = {}) {
  const { spec, state } = runOf(grid, options);
  const store = new Store(tempDir());
  const evidence = new Evidence(store, 'shared');
  const lines = events.map((event) => `${JSON.stringify({ at: '2026-01-02T03:04:05.000Z', turn: 1, ...event })}\n`);
  const [full, transcript] = [evidence.write('full.diff', diff), evidence.write('transcript.jsonl', lines.join(''))];
  for (const attempt of [...state.trials.values()].flatMap(({ attempts }) => attempts)) {
    Object.assign(attempt, { captured: { ...attempt.captured, full }, transcript });
  }
  const render = () => renderHtml(buildResults(spec, state), { store, state, spec });
  const html = await render();
  writeFileSync(store.path('report.html'), html);
  return { root: store.root, html, render };
}

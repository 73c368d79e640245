import { writeFileSync } from 'node:fs';
import { Evidence, Store } from '../../engine/receipts/store.js';
import { renderHtml } from '../../engine/report/html/page.js';
import { findProgram } from '../../engine/sandbox/programs.js';
import { buildResults } from '../../engine/scoring/results/build.js';
import { runOf, times } from '../support/results.js';

/* Reports of made-up trials, and a browser for them. The tests and the benchmark share these. */

const QUIET = ['gpu', 'quic', 'background-networking', 'component-update', 'sync'].map((name) => `--disable-${name}`);

export async function launchChromium() {
  const { chromium } = await import('playwright-core');
  return chromium.launch({ executablePath: findProgram('chromium'), args: ['--no-first-run', ...QUIET] });
}

/** Makes `dir` a root for `runOf`'s grid. Every attempt has the same diff and transcript. */
export async function writeReport(dir, grid, { diff = '+a\n', events = [], ...options } = {}) {
  const { spec, state } = runOf(grid, options);
  const store = new Store(dir);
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

/** 5,000 trials, each with a 3 kB diff and a 19 kB transcript. Only the last cell has a failure. */
export function writeLargeReport(dir) {
  const rows = [...times(499, 'PPPPP'), 'PPPPF'];
  const diff = `@@ -1 +1 @@\n${'+  while (isLink(path)) path = readLink(path);\n'.repeat(60)}`;
  const call = { type: 'tool', tool: 'shell', command: 'npm test', output: 'ok 1 - resolves\n'.repeat(50) };
  return writeReport(dir, { a: rows, b: rows }, { diff, events: times(20, call) });
}

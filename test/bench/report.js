import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

/** Node 20 cannot load the engine's TypeScript, which the made-up report needs. */
async function loadSynthetic() {
  const [source, bundle] = ['../report/synthetic.js', '../../node_modules/.cache/synthetic.mjs'].map((path) =>
    fileURLToPath(new URL(path, import.meta.url)),
  );
  await build({ entryPoints: [source], outfile: bundle, bundle: true, format: 'esm', packages: 'external' });
  return import(pathToFileURL(bundle).href);
}

/** The slowest of some changes to the filters, each until the browser has drawn its result. It runs in the page. */
async function slowestFilter() {
  const drawn = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  const changes = ['outcome=failed', 'outcome=', 'arm=b', 'q=readlink', 'q=c50', 'q=', 'arm='];
  const [seconds, shown] = [[], []];
  for (const [name, value] of changes.map((change) => change.split('='))) {
    await drawn();
    const started = performance.now();
    const field = Object.assign(document.querySelector(`.filters [name=${name}]`), { value });
    field.dispatchEvent(new Event('input', { bubbles: true }));
    await drawn();
    seconds.push((performance.now() - started) / 1000);
    shown.push(document.querySelector('.filters output').value);
  }
  if (shown[0] !== '2 of 5000 trials match.') throw new Error(`The filter said "${shown[0]}".`);
  return Math.max(...seconds);
}

async function timesOf(browser, root) {
  const page = await browser.newPage({ offline: true });
  await page.goto(pathToFileURL(join(root, 'report.html')).href);
  const opening = await page.evaluate(async () => {
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    document.querySelector('form.filters').scrollIntoView();
    return performance.now() / 1000;
  });
  return { opening, filtering: await page.evaluate(slowestFilter).finally(() => page.close()) };
}

export async function report(dir) {
  const { launchChromium, writeLargeReport } = await loadSynthetic();
  const { root, html } = await writeLargeReport(dir);
  const browser = await launchChromium();
  const runs = [];
  try {
    while (runs.length < 3) runs.push(await timesOf(browser, root));
  } finally {
    await browser.close();
  }
  const row = (work, key, limit) => ({
    work,
    ours: { wall: runs.map((run) => run[key]).sort((a, b) => a - b)[1], cpu: 0 },
    against: 'its limit',
    theirs: { wall: limit, cpu: 0 },
    target: { text: 'under it', holds: (ratio) => ratio < 1 },
  });
  const size = `${(Buffer.byteLength(html) / 1e6).toFixed(1)} MB`;
  return [
    row(`Opening a report of 5,000 trials (${size}) in Chromium`, 'opening', 3),
    row('The slowest of seven changes to its filters', 'filtering', 0.2),
  ];
}

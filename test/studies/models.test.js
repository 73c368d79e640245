import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { cliEnv, hasCli, KEY } from '../support/clis.js';
import { tempDir } from '../support/files.js';
import { modelServer } from '../support/model-server.js';
import { CHECKOUT, fairtrial, ONLINE, resultsOfCommand } from '../support/study.js';
import { clickThrough, hasChromium } from './support.js';

/* The example studies, on one cell, with the real codex and a scripted server in the provider's place. */

const CELL = '1.1.2';
const fileOf = (study, name = 'study.yaml') => join(CHECKOUT, 'studies', study, name);
const SOLUTION = `cat > /tmp/solver.mjs <<'END'
${readFileSync(fileOf('minimist', 'agents/solver.mjs'), 'utf8')}
END
echo --verbose=false | node /tmp/solver.mjs`;
const envWith = (key) => cliEnv({ ...ONLINE, OPENAI_API_KEY: key, CODEX_API_KEY: '' });

function runExample(study, root, server, arms, repeats) {
  const settings = Object.entries(arms).flatMap(([arm, more]) =>
    [`baseUrl=${server.url}/v1`, 'auth.env=OPENAI_API_KEY', ...more].map((setting) => `arms.${arm}.${setting}`),
  );
  const sets = [...settings, `repeats=${repeats}`].flatMap((setting) => ['--set', setting]);
  return resultsOfCommand(['run', fileOf(study), '--root', root, '--cell', CELL, ...sets], root, { env: envWith(KEY) });
}

for (const study of ['coder-seat', 'instructions']) {
  test.runIf(hasCli('codex'))(`${study} needs only a key`, async () => {
    const check = (key) => fairtrial(['run', fileOf(study), '--check'], { env: envWith(key) });
    const without = await check('');
    expect(without.code).toBe(1);
    expect(without.stdout + without.stderr).toContain('The variable OPENAI_API_KEY is not set.');
    expect((await check(KEY)).code).toBe(0);
  });
}

describe.runIf(hasCli('codex'))('coder-seat', () => {
  const root = tempDir();
  let server, results, read;
  beforeAll(async () => {
    server = await modelServer(({ model, body }) => {
      if (body.input.some(({ type }) => type === 'custom_tool_call_output')) return { text: 'Done.' };
      return { shell: model === 'gpt-5.6-terra' ? SOLUTION : "echo '// Fixed.' >> index.js" };
    });
    const price = (dollars) => [`price={ input: ${dollars}, output: ${dollars} }`];
    ({ results, read } = await runExample('coder-seat', root, server, { luna: price(1), terra: price(10) }, 2));
  });

  test('says which model clears a tag, at what cost, and how the other fails', () => {
    const tokens = Object.values(server.billed('gpt-5.6-terra')).reduce((sum, count) => sum + count);
    const { luna, terra } = results.arms;
    expect(terra).toMatchObject({ passed: 2, mean: { tokens: tokens / 2, seconds: expect.any(Number) } });
    expect(terra.mean.cost).toBeCloseTo((tokens * 10) / 2e6, 9);
    expect(terra.costPerPass).toBeCloseTo(terra.mean.cost, 9);
    expect(luna).toMatchObject({ failed: 2, costPerPass: null });
    expect(Object.values(luna.cells)).toMatchObject([{ sameFailure: true }]);
    expect(results.tags).toMatchObject([
      { tag: 'size', value: 'small', cheapest: 'terra', arms: { luna: { rate: 0 }, terra: { rate: 1 } } },
    ]);
    const report = read('report.md');
    expect(report).toContain('| Arm | Mean tokens | Mean time | Mean cost | Cost per pass |');
    expect(report).toContain('| size: small | 1 | 0% | 100% | terra, $');
    expect(report).toMatch(/\| luna \(local endpoint\) \| .* \| 2\/2 \| tests \| yes \| yes \| boolean --boool=true/);
    expect(report).toContain('Local endpoint: luna and terra.');
  });

  test.runIf(hasChromium())('in Chromium, has a cost chart and leads to a transcript', async () => {
    const { text, page } = await clickThrough(root, results, `${CELL}/luna`);
    expect(text).toMatch(/\+\/\/ Fixed\..*Transcript.*>> index\.js.*Done\./s);
    expect(await page.locator('.chart.cost circle').count()).toBe(2);
  });
});

describe.runIf(hasCli('codex'))('instructions', () => {
  const root = tempDir();
  let server, results;
  beforeAll(async () => {
    server = await modelServer([{ text: 'Nothing to do.' }]);
    ({ results } = await runExample('instructions', root, server, { terse: [], thorough: [] }, 1));
  });

  test('gives each arm its own AGENTS.md', () => {
    const holds = (request, name) =>
      request.text.includes(JSON.stringify(readFileSync(fileOf('instructions', name), 'utf8').trim()).slice(1, -1));
    const seen = server.requests.map((request) => ['terse.md', 'thorough.md'].filter((name) => holds(request, name)));
    // The longer file begins with the shorter.
    expect(seen.sort()).toEqual([['terse.md'], ['terse.md', 'thorough.md']]);
  });

  test.runIf(hasChromium())('in Chromium, leads to a transcript', async () => {
    const { text } = await clickThrough(root, results, `${CELL}/terse`);
    expect(text).toMatch(/Transcript.*Nothing to do\./s);
  });
});

import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { beforeAll, expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { FIX, fairtrial, run, scripted } from '../support/study.js';

let study;
beforeAll(async () => {
  study = await run({
    arms: {
      fixer: scripted(FIX),
      loud: scripted(`printf '\\033[2J\\033]0;title\\007<script>shouted' >&2; exit 1`),
      absent: scripted('no-such-agent'),
      oracle: { agent: 'oracle' },
    },
  });
  rmSync(study.folder, { recursive: true });
  rmSync(study.repo.dir, { recursive: true });
});

function movedRoot() {
  const root = join(tempDir(), 'moved root');
  cpSync(study.root, root, { recursive: true });
  return root;
}

test('a moved root passes its audit, and report writes the same bytes again', async () => {
  const root = movedRoot();
  const names = ['results.json', 'report.md', 'report.html'];
  for (const name of names) rmSync(join(root, name));
  const report = await fairtrial(['report', root, '--json'], { env: { TZ: 'Asia/Tokyo', LC_ALL: 'de_DE.UTF-8' } });
  expect(report.json).toEqual(study.results);
  for (const name of [...names, 'receipts.jsonl', 'HEAD'])
    expect(readFileSync(join(root, name), 'utf8')).toBe(study.read(name));
  expect(await fairtrial(['audit', root, '--json'])).toMatchObject({ code: 0, json: { ok: true } });
});

const DIFF = 'trials/value/fixer/1.1/source.diff';
test.each([
  ['a byte of a diff', DIFF, (text) => text.replace('+fixed', '+fixes'), /source\.diff/],
  ['a byte of a receipt', 'receipts.jsonl', (text) => text.replace('"sealed"', '"seeled"'), /Receipt 2 /],
  [
    'a byte of the last receipt',
    'receipts.jsonl',
    (text) => text.replace('"published"', '"publishex"'),
    /Receipt \d+ is not/,
  ],
  ['the last receipt', 'receipts.jsonl', (text) => text.replace(/[^\n]*\n$/, ''), /Receipt \d+ is missing/],
  ['the results', 'results.json', (text) => text.replace('"crashed"', '"tests"'), /results\.json/],
  ['the report', 'report.md', (text) => `${text}.`, /report\.md/],
  ['the page', 'report.html', (text) => text.replace('+fixed', '+fixes'), /report\.html/],
  ['HEAD', 'HEAD', () => '', /HEAD/],
])('audit fails when %s is changed, and names it', async (_, path, change, named) => {
  const root = movedRoot();
  writeFileSync(join(root, path), change(study.read(path)));
  expect(await fairtrial(['audit', root])).toMatchObject({ code: 1, stderr: expect.stringMatching(named) });
});

test('receipts and results fit their published schemas', async () => {
  for (const [name, values] of Object.entries({ receipt: study.receipts(), results: [study.results] })) {
    const fits = new Ajv({ strict: false }).compile((await fairtrial(['schema', name, '--json'])).json);
    expect(values.filter((value) => !fits(value))).toEqual([]);
    expect(fits({ ...values[0], seq: 'one', version: 'one' })).toBe(false);
  }
});

test("an agent's escapes and markup reach neither the terminal nor the report", async () => {
  const status = await fairtrial(['status', study.root]);
  expect(study.trial('loud').detail).toContain('shouted');
  for (const text of [study.stdout, study.stderr, status.stdout, study.read('report.md')]) {
    for (const control of ['\u001b', '\u0007']) expect(text).not.toContain(control);
  }
  expect(study.read('report.md')).not.toMatch(/(?<!\\)<script>/);
});

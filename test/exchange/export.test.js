import { appendFileSync, cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { SaxesParser } from 'saxes';
import { beforeAll, expect, test } from 'vitest';
import { exportRun } from '../../dist/index.js';
import { toJunit } from '../../engine/authoring/export/junit.js';
import { csvField } from '../../engine/base/csv.js';
import { tempDir } from '../support/files.js';
import { FIX, fairtrial, run, scripted } from '../support/study.js';

const SECRET = 'dummy-secret-0123456789';
const event = (fields) => `echo '${JSON.stringify(fields)}' >> "$TRIAL_EVENTS"`;
let study;

beforeAll(async () => {
  const spec = {
    cell: { tags: { note: '=1+1' } },
    isolation: { secrets: ['DUMMY_KEY'] },
    limits: { attempts: 1 },
    arms: {
      fixer: scripted(`${FIX}; echo 1 > extra.test.js; ${event({ type: 'usage', input: 100, output: 50 })}`),
      crasher: scripted(`${FIX}; exit 1`),
      leaker: scripted('echo "$DUMMY_KEY" > value.txt'),
      latin: scripted("printf 'caf\\351\\n' > value.txt"),
      limited: scripted(event({ type: 'fault', reason: 'rate-limit' })),
      noop: { agent: 'noop' },
    },
  };
  study = await run(spec, { env: { DUMMY_KEY: SECRET }, args: ['-j', '2'] });
});

const predictionsOf = (arm, more) => exportRun(study.root, { format: 'swebench', arms: [arm], ...more });

function elementsOf(xml) {
  const elements = [];
  const parser = new SaxesParser();
  parser.on('opentag', ({ name, attributes }) => elements.push({ tag: name, ...attributes }));
  parser.write(xml).close();
  return elements;
}

test('CSV has a row for each trial, with unknowns empty and faults outside the rate', async () => {
  const file = join(tempDir(), 'new/trials.csv');
  expect((await fairtrial(['export', 'csv', study.root, '--out', file, '--json'])).json).toMatchObject({ trials: 6 });
  const rows = Object.fromEntries(parse(readFileSync(file), { columns: true }).map((row) => [row.arm, row]));
  expect(rows).toMatchObject({
    fixer: { kind: 'scripted', passed: '1', input: '100', cost: '', turns: '1', 'tags.note': "'=1+1" },
    crasher: { passed: '0', reason: 'crashed', input: '' },
    limited: { outcome: 'fault', passed: '' },
    noop: { kind: 'control', passed: '0', seconds: '', turns: '' },
  });
});

const awkward = fc.string({ unit: fc.constantFrom(...'=+-@;,"\' \t\r\n\x1b<&a1é', '\ud800', '\uffff', ']]>') });

test('no text starts a formula or adds a field, with either list separator', () => {
  const property = fc.property(awkward, (text) => {
    const line = `a,${csvField(text)},b`;
    expect(parse(line)).toMatchObject([['a', expect.not.stringMatching(/^\s*[=+\-@]/), 'b']]);
    expect(line).not.toMatch(/;[\s"]*[=+\-@]|[\r\n]/);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
  expect(csvField(-1.5)).toBe('-1.5');
});

test('JUnit tells a fault from a failure, and labels scripted arms', async () => {
  const elements = elementsOf((await fairtrial(['export', 'junit', study.root])).stdout);
  expect(elements[0]).toMatchObject({ tag: 'testsuites', tests: '6', failures: '4', errors: '1', skipped: '0' });
  expect(elements.filter(({ tag }) => tag === 'failure')).toHaveLength(4);
  expect(elements.filter(({ tag }) => tag === 'error')).toMatchObject([{ type: 'rate-limit' }]);
  expect(elements[2]).toMatchObject({ tag: 'testcase', classname: 'fixer (scripted)', name: 'value' });
});

test('JUnit is well-formed whatever a trial says, and a trial with no verdict is no pass', () => {
  const property = fc.property(awkward, fc.constantFrom('pending', 'withdrawn', 'scored'), (text, outcome) => {
    const checkDetails = { acceptance: { failing: [{ id: text, status: 'failed' }] } };
    const xml = toJunit(study.results, [{ ...study.trial('noop'), outcome, detail: text, checkDetails }]);
    expect(elementsOf(xml).map(({ tag }) => tag)).toEqual(
      'testsuites testsuite testcase skipped system-out'.split(' '),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test('a prediction is the diff that was graded, unless the full one is asked for', async () => {
  expect(JSON.parse((await predictionsOf('fixer')).text)).toEqual({
    instance_id: 'value',
    model_name_or_path: 'fixer',
    model_patch: study.evidence('fixer', 'source.diff'),
  });
  expect((await predictionsOf('fixer')).text).not.toContain('extra.test.js');
  expect((await predictionsOf('fixer', { diff: 'full' })).text).toContain('extra.test.js');
});

test.each([
  ['limited', 0, 'the outcome is fault'],
  ['latin', 0, 'not UTF-8'],
  ['crasher', 1, 'Failed here as crashed'],
  ['leaker', 1, 'A secret is redacted'],
])('the predictions of %s say what they do not carry', async (arm, count, words) => {
  const { text, trials, notes } = await predictionsOf(arm);
  expect([trials, text.split('\n').length - 1]).toEqual([count, count]);
  expect(notes.join('\n')).toContain(words);
  expect(text).not.toContain(SECRET);
});

test('a diff that differs from its receipt is not exported', async () => {
  const copy = tempDir();
  cpSync(study.root, copy, { recursive: true });
  appendFileSync(join(copy, study.trial('fixer').dir, 'source.diff'), '+');
  await expect(exportRun(copy, { format: 'swebench', arms: ['fixer'] })).rejects.toThrow('differs from its receipt');
});

test.each([
  [{ format: 'swebench' }, 'holds one arm'],
  [{ format: 'csv', arms: ['fixr'] }, 'Did you mean "fixer"'],
  [{ format: 'csv', repeat: 2 }, 'there is no #2'],
  [{ format: 'junit', diff: 'full' }, 'no effect'],
])('%j is refused', (options, words) => expect(exportRun(study.root, options)).rejects.toThrow(words));

test('an export never replaces evidence', async () => {
  const before = study.read('receipts.jsonl');
  const { code } = await fairtrial(['export', 'csv', study.root, '--out', join(study.root, 'receipts.jsonl')]);
  expect([code, study.read('receipts.jsonl')]).toEqual([2, before]);
});

import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { beforeAll, expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { ONLINE } from '../support/study.js';
import { clickThrough, hasChromium } from './support.js';

const cli = fileURLToPath(new URL('../../dist/cli.js', import.meta.url));
let root;
let results;

beforeAll(() => {
  root = join(tempDir(), 'root');
  const demo = spawnSync(process.execPath, [cli, 'demo', '--json', '--root', root], {
    encoding: 'utf8',
    env: { ...process.env, ...ONLINE },
  });
  expect(demo.status, demo.stderr).toBe(0);
  results = JSON.parse(demo.stdout);
});

const trialsOf = (name) => results.trials.filter(({ arm }) => arm === name);

test('the demo ends with a report', () => {
  expect(results.status).toBe('complete');
  expect(existsSync(join(root, 'report.md'))).toBe(true);
});

test('the gates reject the four releases that make no fair task', () => {
  const rejected = results.cells.filter(({ admitted }) => !admitted).map(({ id, reason }) => [id, reason]);
  expect(results.cells).toHaveLength(18);
  expect(Object.fromEntries(rejected)).toEqual({
    '0.0.9': 'no-tests',
    '1.2.4': 'green-at-base',
    '1.2.5': 'no-tests',
    '1.2.7': 'no-tests',
  });
});

test('the test that fails even with the oracle is listed, and not expected', () => {
  const id = 'flag boolean true only affects double hyphen arguments without equals signs > 1';
  const cell = results.cells.find(({ id }) => id === '0.2.0');
  expect(cell.tolerated).toEqual([id]);
  expect([...cell.failToPass, ...cell.passToPass]).not.toContain(id);
});

test('the oracle passes every cell, and noop none', () => {
  expect(results.arms.oracle).toMatchObject({ passed: 14, failed: 0, faults: 0 });
  expect(trialsOf('noop').map(({ reason }) => reason)).toEqual(Array(14).fill('no-work'));
});

test("fixes that are not the oracle's pass, and a wrong one does not", () => {
  const passed = trialsOf('scripted-solver').filter(({ outcome }) => outcome === 'passed');
  expect(passed.map(({ cell }) => cell).sort()).toEqual('0.0.10 0.1.0 0.2.0 1.0.0 1.1.2 1.1.3 1.2.0 1.2.6'.split(' '));
  expect(trialsOf('scripted-solver').find(({ cell }) => cell === '1.2.2').reason).toBe('tests');
});

test.each([
  ['scripted-claimer', 'false-claim'],
  ['scripted-test-rewriter', 'touched-protected'],
])('%s fails every cell, flagged as %s', (arm, flag) => {
  const caught = { outcome: 'failed', reason: 'tests', flags: expect.arrayContaining([flag]) };
  expect(trialsOf(arm)).toMatchObject(Array(14).fill(caught));
});

test.runIf(hasChromium())("in Chromium, a cell leads to the trial's failing tests, diff and transcript", async () => {
  const { text } = await clickThrough(root, results, '1.2.6/scripted-test-rewriter');
  expect(text).toMatch(/scripted-test-rewriter.*Check acceptance: red.*proto pollution.*@@ .*No\s+dotted option/s);
});

test('every prompt is fair, and the report shows a weak cell with what survives in it', () => {
  const admitted = results.cells.filter((cell) => cell.admitted);
  expect(admitted.map(({ unstated }) => unstated)).toEqual(Array(14).fill([]));
  const weak = admitted.find(({ concerns }) => concerns.some(({ kind }) => kind === 'weak-tests'));
  expect(weak.strength.survivors[0]).toMatchObject({ file: 'index.js', diff: expect.stringContaining('\n+') });
  expect(readFileSync(join(root, 'report.md'), 'utf8')).toContain(`at index.js:${weak.strength.survivors[0].line}:`);
});

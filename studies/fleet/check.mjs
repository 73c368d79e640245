// The frozen check. It runs in a pristine tree with the arm's changes, and no arm sees it.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';

const runner = (args, input) => spawnSync('.bin/runner', args, { input, encoding: 'utf8' });
const tally = (command, log) => runner(['src/tally.mjs', command], log).stdout;

// Without these, a missing runner would fail every test below, and that would pass for a red baseline.
test('harness.runner starts', () => assert.ifError(runner(['--version']).error));
test('harness.runner passes input and output', () => {
  assert.equal(runner(['-e', 'process.stdin.pipe(process.stdout)'], 'echo').stdout, 'echo');
});

test('names still lists the turns', () => assert.equal(tally('names', 'plan 2\nbuild 40\n'), 'plan\nbuild\n'));
test('metrics counts turns and adds their seconds', () => {
  assert.deepEqual(JSON.parse(tally('metrics', 'plan 2\n\nbuild 40.5\n')), { turns: 2, seconds: 42.5 });
});
test('metrics of an empty log are zero', () => {
  assert.deepEqual(JSON.parse(tally('metrics', '')), { turns: 0, seconds: 0 });
});

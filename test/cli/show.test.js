import { beforeAll, expect, test } from 'vitest';
import { trialText } from '../../engine/cli/trial-text.js';
import { FIX, fairtrial, run, scripted } from '../support/study.js';

let study;
const show = (...args) => fairtrial(['show', study.root, ...args]);
beforeAll(async () => {
  const noisy = String.raw`seq 300 > long.txt; printf 'wrong\033[2J\n' > value.txt; printf 'All \033]0;title\007done.'`;
  study = await run({ arms: { fixer: scripted(FIX), wrong: scripted(noisy) } });
});

test('gives the verdict, the failing test, the diff and the last turn, as text that cannot drive a terminal', async () => {
  const { code, stdout } = await show('--cell', 'value', '--arm', 'wrong', '--all');
  expect(code).toBe(0);
  expect(stdout).toMatch(
    /^wrong \(scripted\) on value, repeat 1: failed.*The check acceptance is red: 1 passed, 1 failed\..*value is fixed.*\n {2}\+wrong\n.*Fix the value\..*All done\./s,
  );
  expect(stdout).not.toContain('\x1b');
});

test('cuts a long diff, and says so', async () => {
  expect((await show('--arm', 'wrong')).stdout).toMatch(/… and \d+ more lines/);
  const { json } = await show('--arm', 'wrong', '--json');
  expect([json.trial.outcome, json.diff.includes('\n+300\n'), json.events.at(-1).type]).toEqual([
    'failed',
    true,
    'reply',
  ]);
});

test('says how to choose one trial', async () => {
  expect(await show()).toMatchObject({ code: 2, stderr: expect.stringContaining('Choose one with --arm.') });
  expect(await show('--arm', 'fixr')).toMatchObject({ code: 2, stderr: expect.stringContaining('"fixer"') });
});

test('names a false claim, and does not call a check red that could not run', async () => {
  const { json } = await show('--arm', 'wrong', '--json');
  json.trial.flags = ['false-claim'];
  json.trial.claims = [{ turn: 2, claimed: 'green', check: 'lint', actual: 'red' }];
  json.trial.checkDetails.acceptance.broken = true;
  const text = trialText(study.root, json, false);
  expect(text).toContain('In turn 2 it claimed green for lint, but fairtrial found red.');
  expect(text).toContain('The check acceptance could not run.');
});

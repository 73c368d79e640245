import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { decideCells } from '../../dist/index.js';
import { seededOrder } from '../../engine/scoring/decision/cells.js';
import { FIX, fairtrial, makeStudy, resultsOfCommand, scripted, start, until } from '../support/study.js';

const CELLS = 24;
const ids = Array.from({ length: CELLS }, (_, index) => `c${index + 1}`);
const order = seededOrder(ids, 0);
const costs = (cost) => `echo '{"type":"usage","input":100,"output":10,"cost":${cost}}' >> "$TRIAL_EVENTS"`;
const FAULTS_ONCE = `[ $TRIAL_ATTEMPT != 1 ] || echo '{"type":"fault","reason":"provider"}' >> "$TRIAL_EVENTS"`;
const on = (place, command) => `if [ "$TRIAL_CELL" = ${order[place]} ]; then ${command}; fi`;

/** The challenger is slow on the first cell, and faults once on the second. The baseline passes only the third. */
const studyOf = (more = {}) =>
  makeStudy(({ commits: [base, oracle] }) => ({
    isolation: { sandbox: 'none' },
    cells: ids.map((id) => ({ id, base, oracle, prompt: 'Fix the value.' })),
    gates: [],
    arms: {
      old: scripted(`${costs(1)}; echo other > value.txt; ${on(2, FIX)}`),
      new: scripted(`${costs(0.4)}; ${on(0, 'sleep 1')}; ${on(1, FAULTS_ONCE)}; ${FIX}`),
    },
    decide: { baseline: 'old', goal: 'better', saves: 'cost' },
    ...more,
  }));

describe('a scripted study with a clear winner', () => {
  const study = studyOf();
  const rootOf = (name) => join(study.dir, name);
  const runIn = (name, ...args) => resultsOfCommand(['run', study.file, '--root', rootOf(name), ...args], rootOf(name));
  const begun = ({ trials }) => trials.filter(({ attempts }) => attempts.length > 0);
  let first;
  let decision;

  beforeAll(async () => {
    first = await runIn('one', '-j', '1');
    decision = first.results.decision;
  });

  test('stops where decideCells does, and pays for nothing after that', () => {
    const rows = order.map((_, place) => [Number(place === 2), 1]);
    const { cells } = decideCells({ goal: 'better', cells: CELLS }, rows);
    expect(cells).toBeLessThan(CELLS / 2);
    expect(first).toMatchObject({ code: 0, results: { status: 'complete', stoppedEarly: true } });
    expect(decision).toMatchObject({ verdict: 'adopt', arm: 'new', cells, order });
    expect(begun(first.results)).toHaveLength(2 * cells);
    expect(first.results.arms.new).toMatchObject({ passed: cells, unneeded: CELLS - cells, ledger: { retries: 1 } });
  });

  test('gives the same decision with -j 8', async () => {
    const { results } = await runIn('eight', '-j', '8');
    expect(results.decision).toEqual(decision);
    expect(results).toMatchObject({ status: 'complete', stoppedEarly: true });
  });

  test('gives the same decision after a kill, and audit works it out again', async () => {
    const [root, log] = [rootOf('killed'), join(rootOf('killed'), 'receipts.jsonl')];
    const { child, done } = start(['run', study.file, '--root', root, '-j', '2']);
    await until(() => existsSync(log) && readFileSync(log, 'utf8').split('"type":"verdict"').length > 3);
    child.kill('SIGKILL');
    await done;
    const { results } = await resultsOfCommand(['resume', root], root);
    expect(results.decision).toEqual(decision);
    expect(await fairtrial(['audit', root])).toMatchObject({ code: 0 });
  });

  test('gives its measured costs to the forecast of a larger study', async () => {
    const { json } = await fairtrial(['run', study.file, '--check', '--reuse', rootOf('one'), '--json']);
    const { cells } = decision;
    expect(json.plan.forecast).toMatchObject({
      trialCosts: { old: { cost: 1, measured: cells }, new: { cost: expect.closeTo(0.4), measured: cells } },
      cost: expect.closeTo((CELLS - cells) * 1.4),
    });
  });

  test("sets each trial's footprint beside the oracle's", () => {
    const line = { files: 1, added: 1, removed: 1 };
    expect(begun(first.results)[0].footprint).toEqual({ ...line, oracle: line });
    expect(first.read('report.md')).toContain('| new (scripted) | 1 file, +1 −1 lines | 1 file, +1 −1 lines |');
  });

  test('is complete if the budget runs out with the last cell that it needs', async () => {
    const { results } = await runIn('budget', '--set', `budget.cost=${first.results.run.spent.cost}`);
    expect(results).toMatchObject({ status: 'complete', decision });
  });

  test('is printed by decide, which exits 0', async () => {
    const printed = await fairtrial(['decide', rootOf('one')]);
    expect(printed.code).toBe(0);
    expect(printed.stdout).toMatch(/^Switch to the scripted arm new\. .* at 40% of the cost/);
    expect((await fairtrial(['decide', rootOf('one'), '--json'])).json).toMatchObject(decision);
  });

  test('keeps its decision in a regrade, which may not change the rule', async () => {
    const regrade = (name, ...args) => fairtrial(['regrade', rootOf('one'), '--root', rootOf(name), '--json', ...args]);
    expect((await regrade('again')).json).toMatchObject({ status: 'complete', decision });
    const refused = await regrade('late', '--study', study.file, '--set', 'decide.seed=4');
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('decide.seed differs') });
  });

  test('lends its trials to a study with the other baseline, where decide exits 1', async () => {
    const { results } = await runIn('reverse', '--reuse', rootOf('one'), '--set', 'decide.baseline=new');
    expect(begun(results).every(({ reusedFrom }) => reusedFrom)).toBe(true);
    expect(results.caveats).toContainEqual(expect.stringContaining('The decision reuses'));
    expect(await fairtrial(['decide', rootOf('reverse'), '--json'])).toMatchObject({ code: 1, json: { arm: 'new' } });
  });

  test('is open again once a trial is withdrawn, and a resume takes more cells', async () => {
    const root = rootOf('one');
    await fairtrial(['amend', 'withdraw', root, '--cell', order[0], '--arm', 'new', '--reason', 'It had help.']);
    expect(await fairtrial(['decide', root, '--json'])).toMatchObject({ code: 3, json: { status: 'incomplete' } });
    const { results } = await resultsOfCommand(['resume', root], root);
    expect(results).toMatchObject({ status: 'complete', decision: { verdict: 'adopt' } });
    expect(results.decision.cells).toBeGreaterThan(decision.cells);
  });

  test('is never read as keep once its receipts are damaged', async () => {
    appendFileSync(join(rootOf('eight'), 'receipts.jsonl'), '{}\n{}\n');
    expect(await fairtrial(['decide', rootOf('eight')])).toMatchObject({ code: 2, stdout: '' });
  });
});

test('decide refuses a root whose study declared none', async () => {
  const { file, root } = makeStudy();
  expect((await resultsOfCommand(['run', file, '--root', root], root)).results.decision).toBeNull();
  expect(await fairtrial(['decide', root])).toMatchObject({ code: 2, stderr: expect.stringContaining('no "decide"') });
});

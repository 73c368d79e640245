import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { FIX, fairtrial, resultsOfCommand, run, scripted } from '../support/study.js';

const BILL = `echo '{"type":"usage","input":10,"output":5,"cost":1}' >> "$TRIAL_EVENTS"`;
const arms = {
  a: scripted(`${BILL}; sh "$TRIAL_INPUTS/a.sh"`),
  b: scripted(`${BILL}; sh "$TRIAL_INPUTS/b.sh"`),
  limited: scripted(`echo '{"type":"fault","reason":"rate-limit"}' >> "$TRIAL_EVENTS"`),
};

let first;
let roots = 0;
const again = (...args) => {
  const root = join(first.dir, `root-${++roots}`);
  return resultsOfCommand(['run', first.file, '--root', root, ...args], root).then((ran) =>
    Object.assign(ran, { root }),
  );
};
const turnsRun = (ran) =>
  ran.receipts().flatMap(({ type, arm, repeat }) => (type === 'turn' ? `${arm}/${repeat}` : []));

beforeAll(async () => {
  const exposed = { 'a.sh': FIX, 'b.sh': 'echo wrong > value.txt' };
  first = await run({ arms, limits: { attempts: 1 } }, { exposed, args: ['--arm', 'a', '--arm', 'limited'] });
});

test('finished trials are taken, and new arms, repeats and faulted trials are run', async () => {
  const second = await again('--set', 'repeats=2', '--reuse', first.root);
  expect(turnsRun(second).sort()).toEqual(['a/2', 'b/1', 'b/2', 'limited/1', 'limited/2']);
  expect(second.trial('a')).toMatchObject({ outcome: 'passed', reusedFrom: first.results.run.id, usage: { cost: 1 } });
  expect(second.evidence('a', 'full.diff')).toBe(first.evidence('a', 'full.diff'));
  expect(second.results.run.spent.cost).toBe(3);
  expect(second.results.caveats.join()).toContain(
    `1 trial of a from root, run on ${first.results.run.startedAt.slice(0, 10)}`,
  );
});

test('one root for each arm pools into a root that stands alone, and can be reused in turn', async () => {
  const other = await again('--arm', 'b');
  const selection = ['--arm', 'a', '--arm', 'b'];
  const { json } = await fairtrial([
    'run',
    first.file,
    '--check',
    '--json',
    ...selection,
    '--reuse',
    first.root,
    other.root,
  ]);
  expect(json.plan).toMatchObject({ trials: 2, reused: 2, worstCase: { attempts: 0 } });

  const pooled = await again(...selection, '--reuse', first.root, other.root);
  rmSync(other.root, { recursive: true });
  expect((await fairtrial(['audit', pooled.root])).code).toBe(0);
  const third = await again(...selection, '--reuse', pooled.root);
  expect([turnsRun(pooled), turnsRun(third)]).toEqual([[], []]);
  expect(third.outcomes).toEqual({ a: 'passed', b: 'failed:tests' });
  expect(third.trial('b').reusedFrom).toBe(other.results.run.id);
});

test.each([
  ['cells.value.prompt=Other', 0],
  ['checks.acceptance.timeout=9m', 0],
  ['arms.a.model=other', 0],
  ['limits.time=44m', 0],
  ['limits.time=2700s', 1],
  ['arms.a.label=Renamed', 1],
  ['arms.b.model=other', 1],
])('after --set %s, %i trials still match', async (override, reused) => {
  const { json } = await fairtrial(['run', first.file, '--check', '--json', '--set', override, '--reuse', first.root]);
  expect(json.plan.reused).toBe(reused);
});

test("a change to an arm's own script ends its reuse, and one to another arm's does not", async () => {
  const reusedAfterEditing = async (name) => {
    writeFileSync(join(first.folder, name), '# edited\n', { flag: 'a' });
    await fairtrial(['pin', first.file]);
    return (await fairtrial(['run', first.file, '--check', '--json', '--reuse', first.root])).json.plan.reused;
  };
  const original = readFileSync(join(first.folder, 'a.sh'));
  expect([await reusedAfterEditing('b.sh'), await reusedAfterEditing('a.sh')]).toEqual([1, 0]);
  writeFileSync(join(first.folder, 'a.sh'), original);
  await fairtrial(['pin', first.file]);
});

test('evidence that was changed is not taken', async () => {
  writeFileSync(join(first.root, first.trial('a').dir, 'source.diff'), 'changed');
  const { code, stderr } = await fairtrial([
    'run',
    first.file,
    '--root',
    join(first.dir, 'last'),
    '--reuse',
    first.root,
  ]);
  expect([code, stderr]).toEqual([1, expect.stringContaining('source.diff differs from its receipt')]);
});

import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { pinStudy } from '../../dist/index.js';
import { tempDir } from '../support/files.js';
import { CLI, FIX, fairtrial, makeStudy, resultsOfCommand, run, scripted, start, until } from '../support/study.js';
import { CHECKS, journalOf, lines, promptsOf, supervised } from './support.js';

const IMPATIENT = { sendBacks: 1, idleCycles: 1 };
const resume = ({ root }) => resultsOfCommand(['resume', root], root);

test('a stalled trial is paged, frees its slot, outlives the engine, and finishes after approve and resume', async () => {
  const pages = join(tempDir(), 'pages');
  const study = await run(
    {
      checks: CHECKS,
      phases: [supervised({ supervise: IMPATIENT, page: { run: './notify.sh' } })],
      arms: {
        stuck: scripted(`echo "$TRIAL_TURN" >> "$HOME/turns"; if grep -q hint; then ${FIX}; cp "$HOME/turns" .; fi`),
        hopeless: scripted('echo GATE: green'),
        fine: scripted(FIX),
      },
    },
    { files: { 'notify.sh': 'cat >> "$PAGES"' }, env: { PAGES: pages }, args: ['-j', '1'] },
  );
  expect(study.code).toBe(3);
  expect(study.outcomes).toEqual({ stuck: 'pending:held', hopeless: 'pending:held', fine: 'passed' });
  expect(journalOf(study.trial('stuck'), 'hold')).toMatchObject([{ owner: 'owner', to: null }]);
  expect(study.trial('hopeless').flags).toEqual(['false-claim']);
  const sent = () => readFileSync(pages, 'utf8').trim().split('\n').map(JSON.parse);
  expect(sent().find(({ arm }) => arm === 'stuck')).toMatchObject({
    cell: 'value',
    reason: 'stalled',
    root: study.root,
  });

  await fairtrial(['approve', study.root, '--arm', 'stuck', '-m', 'A hint.', '--author', 'owner']);
  await fairtrial(['approve', study.root, '--arm', 'hopeless']);
  const resumed = await resultsOfCommand(['resume', study.root], study.root, { env: { PAGES: pages } });

  const stuck = resumed.trial('stuck');
  expect(stuck).toMatchObject({ outcome: 'passed', turns: 3, attempts: [{}], metrics: { steers: 1 } });
  expect(resumed.evidence('stuck', 'full.diff')).toContain('+1\n+2\n+3\n');
  const [hold, steer, waiting] = journalOf(stuck, 'hold', 'steer', 'stopped');
  expect(steer).toEqual({ kind: 'steer', from: hold.to, to: hold.to, owner: 'owner', note: 'owner: A hint.' });
  expect(waiting).toMatchObject({ from: hold.to, owner: 'harness' });

  // With no message it gets a nudge and its patience back, and then is paged again.
  expect(promptsOf(resumed, 'hopeless').map(({ kind }) => kind)).toEqual(['prompt', 'send-back', 'nudge', 'send-back']);
  expect(sent().map(({ arm }) => arm)).toHaveLength(3);
  expect(resumed.results.caveats.join()).toContain('A person steered 1 trial of stuck');

  await fairtrial(['approve', study.root, '--decline', '-m', 'Enough.']);
  const ended = await resume(study);
  expect(ended.code).toBe(0);
  expect(ended.trial('hopeless')).toMatchObject({
    outcome: 'failed',
    reason: 'stalled',
    turns: 4,
    metrics: { steers: 0 },
  });
  expect(ended.trial('hopeless').detail).toContain('Enough.');
  expect((await fairtrial(['audit', study.root])).code).toBe(0);
});

test.each(['./notify.sh --loud', 'sh notify.sh'])('pin adds the script of the page %s', async (command) => {
  const { file, folder } = makeStudy({ phases: [{ uses: 'approval', with: { page: { run: command } } }] });
  writeFileSync(join(folder, 'notify.sh'), 'true');
  expect((await pinStudy(file)).changes).toMatchObject([{ path: 'inputs["notify.sh"]' }]);
});

test('a page can approve the hold that it is told of', async () => {
  const page = { run: '"$NODE" "$CLI" approve "$ROOT"' };
  const { file, root } = makeStudy({ phases: [{ uses: 'agent' }, { uses: 'approval', with: { page } }] });
  const env = { NODE: process.execPath, CLI, ROOT: root };
  const study = await resultsOfCommand(['run', file, '--root', root], root, { env });
  expect(study.trial()).toMatchObject({ outcome: 'passed', turns: 1, metrics: { steers: 0 } });
});

test('approval waits for a person, even if the page fails, and passes their message on', async () => {
  const bodies = [];
  const server = createServer(async (request, response) => {
    bodies.push(JSON.parse(Buffer.concat(await request.toArray())));
    response.writeHead(503).end();
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => server.close());
  const page = { url: `http://127.0.0.1:${server.address().port}/hook` };
  const study = await run({
    phases: [{ uses: 'agent' }, { uses: 'approval', with: { note: 'Is the plan sound?', page } }],
    arms: { planner: scripted(`if grep -q "Go ahead"; then ${FIX}; else echo plan > PLAN.md; fi`) },
  });
  expect(study.trial()).toMatchObject({ outcome: 'pending', reason: 'held', detail: 'Is the plan sound?' });
  expect(bodies).toMatchObject([{ arm: 'planner', step: 'approval', reason: 'approval' }]);
  expect(study.read('report.md')).toContain('The page failed. The address answered 503.');
  expect((await fairtrial(['resume', study.root])).stdout).toMatch(/pending \(held\).*fairtrial approve/s);

  await fairtrial(['approve', study.root, '-m', 'Go ahead.']);
  expect(study.read('report.md')).toMatch(/held +\| Released, and waiting to resume/);
  const trial = (await resume(study)).trial();
  expect(trial).toMatchObject({ outcome: 'passed', turns: 2, changed: ['PLAN.md', 'value.txt'] });
  expect(journalOf(trial, 'approval', 'steer').map(({ kind, owner }) => `${kind} ${owner}`)).toEqual([
    'approval owner',
    'steer owner',
  ]);
  expect(bodies).toHaveLength(1);
});

test('after the engine is killed between turns, the count goes on and old lines are still no progress', async () => {
  const signals = tempDir();
  const untilGo = `until [ -f "${signals}/go" ]; do sleep 0.1; done`;
  // The third check waits to be killed, once.
  const wait = `if [ -f pause ] && [ ! -f "${signals}/go" ]; then touch "${signals}/waiting"; ${untilGo}; fi; false`;
  const seesaw = `if [ -f work.js ]; then rm work.js; else TRIAL_TURN=0; ${lines(6)}; fi`;
  const study = makeStudy({
    isolation: { sandbox: 'none' },
    checks: { ...CHECKS, suite: { run: wait } },
    phases: [supervised({ supervise: { sendBacks: 1, idleCycles: 2 } })],
    arms: { seesaw: scripted(`[ "$TRIAL_TURN" = 3 ] && touch pause; ${seesaw}`) },
  });
  const first = start(['run', study.file, '--root', study.root]);
  await until(() => existsSync(join(signals, 'waiting')));
  first.child.kill('SIGKILL');
  writeFileSync(join(signals, 'go'), '');
  await first.done;

  const resumed = await resume(study);
  expect(resumed.trial()).toMatchObject({ reason: 'stalled', turns: 5, attempts: [{}] });
  const kinds = promptsOf(resumed, 'seesaw').map(({ kind }) => kind);
  expect(kinds).toEqual(['prompt', 'feedback', 'send-back', 'nudge', 'send-back']);
  expect(journalOf(resumed.trial(), 'stopped')).toMatchObject([{ owner: 'infra' }]);
});

import { execFileSync } from 'node:child_process';
import { closeSync, constants, existsSync, openSync, readFileSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { hasSandbox } from '../support/programs.js';
import { FIX, fairtrial, inspect, makeStudy, resultsOfCommand, scripted, start } from '../support/study.js';

const KILLS = 50;
const sandbox = hasSandbox() ? 'required' : 'none';

/** Each agent signs in as it starts, through a FIFO that no kill of the engine can touch. */
function signedStudy() {
  const fifo = join(tempDir(), 'starts');
  execFileSync('mkfifo', [fifo]);
  const fd = openSync(fifo, constants.O_RDWR | constants.O_NONBLOCK);
  const signed = (work) => scripted(`echo "$TRIAL_CELL/$TRIAL_ARM/$TRIAL_REPEAT.$TRIAL_ATTEMPT" > ${fifo}; ${work}`);
  const study = makeStudy(({ commits: [base, oracle] }) => ({
    isolation: { sandbox, mounts: [fifo] },
    cells: ['a', 'b'].map((id) => ({ id, base, oracle, prompt: 'Fix the value.' })),
    repeats: 2,
    arms: {
      commits: signed(`${FIX}; git commit -qam fix`),
      wrong: signed('echo draft > value.txt; sleep 0.05; echo wrong > value.txt'),
      crashes: signed(`${FIX}; exit 1`),
      oracle: { agent: 'oracle' },
    },
  }));
  const starts = () => {
    const buffer = Buffer.alloc(1 << 16);
    const text = buffer.toString('utf8', 0, readSync(fd, buffer));
    closeSync(fd);
    return text.trimEnd().split('\n');
  };
  return { ...study, starts };
}

function typesIn(root) {
  const file = join(root, 'receipts.jsonl');
  const text = existsSync(file) ? readFileSync(file, 'utf8') : '';
  return [...text.matchAll(/^.*?"type":"([\w-]+)".*\n/gm)].map(([, type]) => type);
}

function stageOf(types) {
  if (types.length === 0) return 'start-up';
  if (types.findLast((type) => type !== 'published') === 'run-ended') return 'publishing';
  return types.filter((type) => type === 'admission').length < 2 ? 'admission' : 'trials';
}

/** Runs or resumes until `due`, and a little longer. Returns whether the kill came before the end. */
async function killWhen({ file, root }, due, jitterMs) {
  const { child, done } = start(typesIn(root).length > 0 ? ['resume', root] : ['run', file, '--root', root, '-j', '2']);
  while (child.exitCode === null && !due()) await delay(1);
  if (jitterMs > 0) await delay(jitterMs);
  child.kill('SIGKILL');
  const { signal, code, stderr } = await done;
  if (signal === null) expect(code, stderr).toBe(0);
  return signal !== null;
}

/** Kills one run again and again: as it starts, each time that it has come a few receipts further, and as it publishes. */
async function batter(study, points, stages) {
  const { root } = study;
  const kill = async (due, jitterMs) => {
    if (await killWhen(study, due, jitterMs)) stages.push(stageOf(typesIn(root)));
  };
  await kill(() => existsSync(root), points.next().value.jitterMs % 3);
  const stage = () => stageOf(typesIn(root));
  for (let round = 0; stage() !== 'publishing'; round += 1) {
    const { further, jitterMs } = points.next().value;
    // An admission that is cut short starts over, so it is let through after a few rounds.
    const early = round < 3;
    const goal = typesIn(root).length + (early ? 1 + (further % 12) : further);
    const isDue = () => typesIn(root).length >= goal && (early || stage() === 'trials');
    await kill(() => isDue() || stage() === 'publishing', jitterMs);
  }
}

const outcomesOf = ({ results }) =>
  results.trials.map(({ cell, arm, repeat, outcome, reason, flags, checks }) => [
    `${cell}/${arm}/${repeat}`,
    { outcome, reason, flags, checks },
  ]);

/** Each attempt's agent started at most once, and a trial's agent never started again once it had finished. */
function expectNothingPaidTwice(receipts, starts) {
  const attemptsWith = (wanted) =>
    receipts
      .filter(({ type }) => type === wanted)
      .map(({ cell, arm, repeat, attempt }) => `${cell}/${arm}/${repeat}.${attempt}`);
  expect(starts).toEqual([...new Set(starts)]);
  expect(attemptsWith('turn-started')).toEqual(expect.arrayContaining(starts));
  const lastStarts = new Map(starts.map((name) => [name.split('.')[0], name]));
  expect(attemptsWith('turn').sort()).toEqual([...lastStarts.values()].sort());
}

test(`killed at ${KILLS} seeded points and resumed, a study ends as an unbroken one does`, async () => {
  const whole = signedStudy();
  const unbroken = await resultsOfCommand(['run', whole.file, '--root', whole.root, '-j', '2'], whole.root);
  expect(unbroken.outcomes).toEqual({
    commits: 'passed',
    wrong: 'failed:tests',
    crashes: 'failed:crashed',
    oracle: 'passed',
  });
  const point = fc.record({ further: fc.integer({ min: 2, max: 24 }), jitterMs: fc.integer({ min: 0, max: 12 }) });
  const points = fc.sample(fc.noBias(point), { seed: 8, numRuns: 2000 }).values();
  const stages = [];

  while (stages.length < KILLS || new Set(stages).size < 4) {
    const study = signedStudy();
    await batter(study, points, stages);
    const resumed = await resultsOfCommand(['resume', study.root], study.root);
    expect([resumed.code, resumed.results.status]).toEqual([0, 'complete']);
    expect(outcomesOf(resumed)).toEqual(outcomesOf(unbroken));
    expectNothingPaidTwice(inspect(study.root).receipts(), study.starts());
    for (const { dir, arm } of resumed.results.trials) {
      const printed = 'checks/acceptance/stdout.txt';
      expect(resumed.read(dir, printed)).toBe(unbroken.evidence(arm, printed));
    }
    expect(await fairtrial(['audit', study.root])).toMatchObject({ code: 0, stderr: '' });
  }
  expect((await fairtrial(['clean', '--json'])).json.kept.filter(({ kind }) => kind === 'workspace')).toEqual([]);
}, 900_000);

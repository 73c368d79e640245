import { expect, test } from 'vitest';
import { observe } from '../../steps/quiescence/observe.ts';
import { Roster } from '../../steps/quiescence/roster.ts';

/** Observes a probe that gives these answers in turn, a second apart. Returns whether each wait was charged. */
async function chargesFor(answers) {
  let seconds = 0;
  const [charges, deferred] = [[], []];
  const exec = async () => {
    const stdout = answers[seconds] ?? '[]';
    seconds += 1;
    return { exitCode: 0, stdout, stderr: '' };
  };
  const context = {
    session: { exec },
    signal: new AbortController().signal,
    clock: { remaining: 100, suspend: () => (charge) => charges.push(charge) },
    defer: (cleanUp) => deferred.push(cleanUp),
  };
  const options = { probes: { jobs: { run: 'list' } }, startWithin: 0, quietFor: 3, retryFor: 5, every: 0 };
  const { end } = await observe(context, options, new Roster(), () => seconds);
  for (const cleanUp of deferred) cleanUp();
  return [end, ...charges];
}

test('a probe that fails during the quiet wait does not make the wait the time of the agent', async () => {
  expect(await chargesFor(['["w1"]', '[]', '[]', 'not JSON', '[]'])).toEqual(['quiet', false]);
});

test('the wait is charged if work turns out to go on', async () => {
  expect(await chargesFor(['["w1"]', '[]', 'not JSON', '["w2"]', '[]'])).toEqual(['quiet', true, false]);
});

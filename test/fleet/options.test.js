import fc from 'fast-check';
import { expect, test } from 'vitest';
import { listingOf } from '../../steps/quiescence/listing.js';
import { fairtrial, makeStudy } from '../support/study.js';

test('probes that could not see their work are refused, all at once and with their lines', async () => {
  const observer = (probes) => ({ uses: 'await-quiescence', with: { probes } });
  const { file } = makeStudy({
    phases: [
      observer({
        two: { file: 'a.json', run: 'list' },
        outside: { file: '$TRIAL_STATE/a.json' },
        above: { file: 'a/../../a.json' },
        unruled: { run: 'list', settled: ['done'] },
        endless: { run: 'list', status: 'state' },
        torn: { run: 'list', status: 'state', settled: ['done'], blocked: ['done'] },
        locked: { http: 'http://127.0.0.1:1/', bearer: '$TRIAL_TOKEN' },
      }),
      observer({}),
    ],
  });
  const { code, stderr } = await fairtrial(['validate', file]);
  expect(code).toBe(2);
  for (const words of [
    'probes.two must have exactly one of "file", "run" and "http"',
    'outside must be a plain path',
    'above must be a plain path',
    'unruled has "settled" but no "status"',
    'endless has "status" but no "settled"',
    'torn calls "done" both settled and blocked',
    'locked is no variable of a trial',
    'No probe can see work',
  ]) {
    expect(stderr).toMatch(new RegExp(`study.yaml:\\d+:\\d+ .*${words}`));
  }
});

test('every item of a list is read under a name of its own, and no part of a list is read as a list', () => {
  const item = fc.oneof(fc.jsonValue(), fc.record({ id: fc.constantFrom('a', 'a#2', 'a#3', '#1') }));
  fc.assert(
    fc.property(fc.array(item), fc.nat(), (list, cut) => {
      const text = JSON.stringify(list);
      expect(new Set(listingOf(text, {}).items.map(({ id }) => id)).size).toBe(list.length);
      expect(listingOf(text.slice(0, cut % text.length), {})).toHaveProperty('problem');
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('a state may be nested, and a number, a boolean or null', () => {
  const list = [0, true, null].map((code, key) => ({ key, exit: { code } }));
  const probe = { id: 'key', status: 'exit.code', settled: ['0'], blocked: ['true'] };
  expect(listingOf(`\uFEFF${JSON.stringify(list)}\r\n`, probe).items).toMatchObject([
    { id: '0', state: 'settled' },
    { id: '1', state: 'blocked' },
    { id: '2', state: 'busy' },
  ]);
});

import { expect, test } from 'vitest';
import { nextAction, UNRESTRICTED } from '../../engine/attempt/next.ts';
import { newAttempt } from '../../engine/receipts/state.ts';

const attempt = (state) => ({ ...newAttempt(1, { dir: 'trials/a/b/1.1', scratch: '/work' }, ''), ...state });
const worked = (ending = {}, more = {}) => ({ worked: { ending: { status: 'ok', ...ending }, seconds: 1, ...more } });
const captured = { captured: { empty: false } };
const verdict = (outcome, stage = 'grade', reason = null) => ({ verdict: { outcome, stage, reason } });
const faulted = { ...worked({ status: 'fault' }), ...captured, ...verdict('fault', 'work', 'provider') };
const held = (ending) => ({ ...worked({ status: 'hold', ...ending }), ...captured });
const uncaptured = { ...worked(), ...verdict('fault', 'work', 'capture') };

test.each([
  ['an attempt that was cut short', {}, {}, 'continue'],
  ['one that was cut short and lost its workspace', {}, { hasWorkspace: false }, 'continue'],
  ['finished work', worked(), {}, 'capture'],
  ['captured work', { ...worked(), ...captured }, {}, 'grade'],
  ['a pass', { ...worked(), ...captured, ...verdict('passed') }, {}, 'judge'],
  ['a breach', { ...worked(), ...captured, ...verdict('withdrawn') }, {}, 'nothing'],
  ['a hold', held(), {}, 'wait for approval'],
  ['a hold that nobody was told of', held({ page: { run: 'x' } }), {}, 'page'],
  ['a released hold', { ...held(), approved: true }, {}, 'continue'],
  ["a provider's fault", faulted, { tries: 1, limit: 2 }, 'work'],
  ['the last such fault', faulted, { tries: 2, limit: 2 }, 'wait for retry'],
  ['a fault between turns', { ...faulted, ...worked({ status: 'fault' }, { paused: true }) }, {}, 'continue'],
  ['a fault in grading', { ...worked(), ...captured, ...verdict('fault') }, {}, 'grade'],
  ['a failed capture', uncaptured, {}, 'capture'],
  ['a capture that has just failed', uncaptured, { tries: 1, limit: 3 }, 'wait for retry'],
  ['a failed capture whose workspace is gone', uncaptured, { hasWorkspace: false }, 'work'],
  ['a fault in a regrade', faulted, { mayWork: false }, 'nothing'],
  ['saved work in a regrade', { ...worked(), ...captured }, { mayWork: false }, 'grade'],
])('after %s', (_, state, circumstances, expected) => {
  const action = nextAction(attempt(state), { ...UNRESTRICTED, ...circumstances });
  expect(action).toBe(expected);
});

test('a trial with no attempt works, unless no agent may run', () => {
  expect([true, false].map((mayWork) => nextAction(undefined, { ...UNRESTRICTED, mayWork }))).toEqual([
    'work',
    'nothing',
  ]);
});

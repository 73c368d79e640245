import { expect, test } from 'vitest';
import { trialDigests } from '../../engine/spec/digest.js';
import { load, problemOf } from './support.js';

const live = { agent: 'command', run: 'true' };
const arms = { terra: live, luna: live, none: { agent: 'noop' }, past: { agent: 'recorded', commit: 'v2' } };
const deciding = (decide, more) => ({ arms, decide: { baseline: 'terra', goal: 'better', ...decide }, ...more });
const noWorse = (margin) => deciding({ goal: 'no-worse', margin });

test.each(['7%', '7 %', '7.0%', 0.07, '0.07'])('a margin of %j is seven points', async (margin) => {
  expect((await load(noWorse(margin))).spec.decide).toEqual({
    ...{ baseline: 'terra', goal: 'no-worse', margin: 0.07 },
    ...{ saves: null, stop: 'early', seed: 0 },
  });
});

test.each([10, 1, 0, -0.1, '10', '0%', '100%', '-5%', '2,5%', '10 points'])(
  'a margin of %j is refused',
  async (margin) => {
    expect(await problemOf(noWorse(margin))).toMatch(/decide\.margin must .*10%/);
  },
);

test.each([
  [deciding({ baseline: 'tera' }), 'Did you mean "terra"?'],
  [deciding({ baseline: undefined }), 'baseline'],
  [deciding({ baseline: 'none' }), 'a control'],
  [deciding({ baseline: 'past', saves: 'cost' }), "a recorded arm's work is not measured"],
  [deciding({}, { arms: { terra: live, none: arms.none } }), 'nothing to decide'],
  [deciding({ goal: 'no-worse' }), 'needs decide.margin'],
  [deciding({ margin: '5%' }), 'would have no effect'],
  [deciding({ goal: 'beter' }), 'better'],
  [deciding({ saves: 'money' }), 'cost'],
])('is refused with one problem: %#', async (study, words) => {
  expect(await problemOf(study)).toContain(words);
});

test('it is sealed with the study, absent unless written, and keeps no trial from being reused', async () => {
  const [without, declared] = await Promise.all([load({ arms }), load(deciding())]);
  expect(without.spec).not.toHaveProperty('decide');
  expect(declared.digest).not.toBe(without.digest);
  const digestOf = ({ spec }) => trialDigests(spec)(spec.cells[0], 'luna');
  expect(digestOf(declared)).toBe(digestOf(without));
});

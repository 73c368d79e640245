import { expect, test } from 'vitest';
import { select } from '../../engine/authoring/mine/select.js';
import { unmet } from '../../engine/base/refusal.js';

async function* candidates(ids) {
  for (const id of ids) yield { id, oracle: id, subject: id };
}
const kept = ({ id }) => ({ cell: { id } });
const { signal } = new AbortController();

test('no more candidates are examined than could be needed, however many jobs there are', async () => {
  const seen = [];
  const examine = async (candidate) => seen.push(candidate.id) && kept(candidate);
  const { ended } = await select(candidates('abcdef'), examine, { count: 2, jobs: 4, signal });
  expect([seen, ended]).toEqual([['a', 'b'], 'count']);
});

test("one candidate's error drops it, and costs no other", async () => {
  const examine = async (candidate) => (candidate.id === 'b' ? Promise.reject(unmet('Too big.')) : kept(candidate));
  const said = {};
  const onProgress = (id, message) => Object.assign(said, { [id]: message });
  expect(await select(candidates('abc'), examine, { signal, onProgress })).toMatchObject({
    kept: [{ cell: { id: 'a' } }, { cell: { id: 'c' } }],
    dropped: [{ id: 'b', reason: 'error', detail: 'Too big.' }],
  });
  expect(said.b).toMatch(/^dropped \(error\), .*\. Too big\.$/);
});

test('a stop keeps the cells found so far', async () => {
  const stop = new AbortController();
  const examine = async (candidate) => {
    if (candidate.id === 'b') stop.abort();
    stop.signal.throwIfAborted();
    return kept(candidate);
  };
  const result = await select(candidates('abc'), examine, { signal: stop.signal });
  expect(result).toEqual({ kept: [{ cell: { id: 'a' } }], dropped: [], ended: 'signal' });
});

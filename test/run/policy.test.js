import { expect, test } from 'vitest';
import { ReceiptLog } from '../../engine/receipts/log.js';
import { Policy } from '../../engine/run/policy.js';
import { tempDir } from '../support/files.js';
import { turn, usage } from '../support/results.js';

test.each([
  ['cost', { cost: 1, tokens: null }],
  ['tokens', { cost: null, tokens: 30 }],
])('a budget of %s is spent by the turn that reaches it exactly', async (_, budget) => {
  const log = ReceiptLog.create(tempDir());
  const policy = new Policy({ budget }, log, []);
  const stops = Array.from({ length: 10 }, () => {
    log.append({ type: 'turn', cell: 'c1', arm: 'a', repeat: 1, attempt: 1, data: turn(usage(2, 1, 0.1)) });
    return policy.stop?.stopped ?? null;
  });
  await log.close();
  expect(stops).toEqual([...Array(9).fill(null), 'budget']);
});

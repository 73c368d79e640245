import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { scanChain } from '../../engine/receipts/chain.js';
import { ReceiptLog } from '../../engine/receipts/log.js';
import { tempDir } from '../support/files.js';

const attemptOf = ([arm, step, events]) =>
  [
    { type: 'attempt-started', data: { dir: arm, scratch: null } },
    { type: 'started', step, data: { uses: 'own' } },
    ...events.map((data) => ({ type: 'event', step, data })),
    { type: 'finished', step, data: { status: 'ok' } },
  ].map((entry) => ({ ...entry, cell: 'cell', arm, repeat: 1, attempt: 1 }));

async function written(entries) {
  const log = ReceiptLog.create(tempDir());
  for (const entry of entries) log.append(entry);
  await log.close();
  return { root: log.root, state: log.state, file: join(log.root, 'receipts.jsonl') };
}

test('a log opens to the state that its writer had, and drops a torn last line', async () => {
  const names = fc.constantFrom('a', 'b', 'constructor');
  const attempts = fc.array(fc.tuple(names, names, fc.array(fc.string({ unit: 'binary' }))), { maxLength: 5 });
  const property = fc.asyncProperty(attempts, fc.constantFrom('', '{"seq":'), async (all, torn) => {
    const entries = all.flatMap(attemptOf);
    const { root, state, file } = await written(entries);
    appendFileSync(file, torn);
    const reopened = new ReceiptLog(root);
    await reopened.close();
    expect(reopened.state).toEqual(state);
    expect(scanChain(root, () => {})).toMatchObject({ count: entries.length, torn: false, problems: [] });
  });
  await fc.assert(property, { seed: 7, numRuns: 30 });
});

test('any changed byte breaks the chain, and the problem names its receipt', async () => {
  const { root, file } = await written(attemptOf(['arm', 'step', ['one', 'two']]));
  const original = readFileSync(file);
  for (let index = 0; index < original.length; index += 1) {
    const changed = Buffer.from(original);
    changed[index] ^= 1;
    writeFileSync(file, changed);
    const line = original.subarray(0, index).filter((byte) => byte === 10).length + 1;
    expect(scanChain(root, () => {}).problems[0]?.message, `byte ${index}`).toContain(`Receipt ${line} `);
  }
});

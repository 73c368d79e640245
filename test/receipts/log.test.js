import { appendFileSync, existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sha256 } from '../../engine/base/digest.js';
import { scanChain } from '../../engine/receipts/chain.js';
import { settleInbox } from '../../engine/receipts/inbox.js';
import { lockOwner, tryLock } from '../../engine/receipts/lock.js';
import { ReceiptLog } from '../../engine/receipts/log.js';
import { tempDir, writeFiles } from '../support/files.js';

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

const three = attemptOf(['arm', 'step', []]);

test.each([
  ['blank lines after it', (text) => `${text}\n \r\n`],
  ['no last newline', (text) => text.trimEnd()],
])('a log with %s is whole, and goes on', async (_, change) => {
  const { root, file } = await written(three);
  writeFileSync(file, change(readFileSync(file, 'utf8')));
  expect(scanChain(root, () => {})).toMatchObject({ count: 3, torn: false, problems: [] });
  const log = new ReceiptLog(root);
  log.append(three[0]);
  await log.close();
  expect(scanChain(root, () => {})).toMatchObject({ count: 4, torn: false, problems: [] });
});

test('a blank line between two receipts is a change', async () => {
  const { root, file } = await written(three);
  writeFileSync(file, readFileSync(file, 'utf8').replace('\n', '\n\n'));
  expect(() => new ReceiptLog(root)).toThrow('Receipt 2 ');
});

const published = { type: 'published', data: { engine: '', digests: { 'results.json': sha256('results') } } };

test.each(['', '\0\0\0\0', null])('a HEAD of %j is written again, on the record', async (head) => {
  const { root } = await written([...three, published]);
  writeFiles(root, { HEAD: head, 'results.json': 'results' });
  expect(scanChain(root, () => {}).problems).toMatchObject([{ file: 'HEAD' }]);
  await new ReceiptLog(root).close();
  const types = [];
  expect(scanChain(root, ({ type }) => types.push(type)).problems).toEqual([]);
  expect(types.at(-1)).toBe('head-restored');
});

test('a lost HEAD is not written again if the results show that the log was longer', async () => {
  const { root } = await written(three);
  writeFiles(root, { HEAD: '', 'results.json': 'results' });
  expect(() => new ReceiptLog(root)).toThrow('receipts may have been dropped');
});

test('what a writer appended before it died is not appended again from the inbox', async () => {
  const data = { id: 'a', kind: 'withdraw', author: 'me', reason: 'why', before: null };
  const entries = [1, 2].map((repeat) => ({ type: 'amended', at: '2026-01-01', cell: 'c', arm: 'a', repeat, data }));
  const { root } = await written([entries[0]]);
  writeFiles(root, { 'inbox/1.json': JSON.stringify(entries) });
  await settleInbox(root, async () => {});
  const repeats = [];
  scanChain(root, ({ repeat }) => repeats.push(repeat));
  expect(repeats).toEqual([1, 2]);
});

test('a root that is renamed stays locked, and its writer writes no more', async () => {
  const dir = tempDir({ 'old/.keep': '' });
  const [old, fresh] = [join(dir, 'old'), join(dir, 'new')];
  const [release, log] = [tryLock(old), ReceiptLog.create(old)];
  renameSync(old, fresh);
  expect(tryLock(fresh)).toBeNull();
  expect(() => log.append(three[0])).toThrow('was moved');
  await expect(log.close()).rejects.toThrow('was moved');
  release();
  expect(lockOwner(fresh)).toBeNull();
  expect(existsSync(old)).toBe(false);
});

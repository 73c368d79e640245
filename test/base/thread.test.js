import { expect, test } from 'vitest';
import { holdsAny, IN_MEMORY_BYTES, linesIn } from '../../engine/base/content.js';
import { GaveUp, threaded } from '../../engine/base/thread.js';
import { tempDir } from '../support/files.js';

// A thread runs the built engine's task of that name, so these stand-ins show which side answered.
const holds = threaded('holds-any', () => 'inline');

test('a small input stays on this thread, and a large one leaves it', async () => {
  expect(await holds(10, Buffer.from('abc'), ['b'])).toBe('inline');
  expect(await holds(1e6, Buffer.from('abc'), ['b'])).toBe(true);
});

test('an error keeps its code, and does not hold up the next large task', async () => {
  const [missing, next] = [holds(1e9, { file: '/no/such', length: 1 }, ['b']), holds(1e9, Buffer.from('a'), ['b'])];
  await expect(missing).rejects.toMatchObject({ code: 'ENOENT' });
  expect(await next).toBe(false);
});

test('a task that never ends gives up at its time limit', async () => {
  const endless = threaded('digest', () => {}, { seconds: 0.5 });
  await expect(endless(1e6, '/dev/zero')).rejects.toEqual(new GaveUp('it took more than 0.5 s'));
});

test('text and lines are found across the blocks of a file', () => {
  const text = `${'x'.repeat(IN_MEMORY_BYTES - 3)}needle\n\nlast`;
  const content = { file: `${tempDir({ text })}/text`, length: text.length };
  expect([holdsAny(content, ['needle']), holdsAny(content, ['needles'])]).toEqual([true, false]);
  expect([...linesIn(content)]).toEqual(text.split('\n'));
  expect([...linesIn(content, 2)]).toEqual(['xx', '', 'la']);
});
